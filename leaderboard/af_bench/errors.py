"""Errors that a user can fix."""

import warnings


class BenchError(Exception):
    """A run cannot go ahead as asked. The message says what to do."""


class RejectedError(BenchError):
    """A result or a submission does not hold up. The message gives the reason."""


class BenchWarning(UserWarning):
    """A run goes on, but without a metric, a file or isolation."""


def warn(message: str) -> None:
    warnings.warn(message, BenchWarning, stacklevel=2)
