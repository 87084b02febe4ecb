"""The admission test of the core suites."""
