"""Errors that a user can fix."""


class BenchError(Exception):
    """A run cannot go ahead as asked. The message says what to do."""
