"""Errors that a user can fix."""


class RenderingError(RuntimeError):
    """MuJoCo cannot draw on this machine. The message says what to install."""
