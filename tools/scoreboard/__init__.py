"""leakbench check beside its peers. docs/scoreboard.md has the method and the results."""
