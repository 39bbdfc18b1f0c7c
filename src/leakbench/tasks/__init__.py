"""One job each, for any front end. A task returns plain records, and prints nothing."""
