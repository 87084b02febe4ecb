"""One file for each planner of `afscq`, `afscq-diverse` and `scql`, with its settings."""
