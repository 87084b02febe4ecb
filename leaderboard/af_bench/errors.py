"""Errors that a user can fix."""


class BenchError(Exception):
    """A run cannot go ahead as asked. The message says what to do."""


class RejectedError(BenchError):
    """A result or a submission does not hold up. The message gives the reason."""
