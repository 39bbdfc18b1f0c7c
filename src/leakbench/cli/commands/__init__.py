"""One module per subcommand; its `command` returns the exit code."""
