"""The baselines, one algorithm a file: its settings, its losses and its policy."""
