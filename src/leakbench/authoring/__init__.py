"""Starting a case and pinning its versions. Nothing is written outside ./cases/NAME."""
