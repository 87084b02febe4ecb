"""The window of `render_mode="human"`.

Matplotlib draws it without OpenGL, so it cannot disturb the context in which MuJoCo draws the frames.
"""

import os
import sys
import time
from typing import Any

from af_envs.arrays import Array
from af_envs.errors import RenderingError

_ZOOM = 2
_INSTEAD = "Use render_mode='rgb_array' to get frames without a window."


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class Window:
    """It opens at the first frame."""

    def __init__(self, title: str) -> None:
        if not has_display():
            raise RenderingError(f"render_mode='human' needs a display, and DISPLAY is not set. {_INSTEAD}")
        self._title = title
        self._manager: Any = None
        self._image: Any = None
        self._shown_at = -float("inf")

    def show(self, frame: Array, after: float = 0.0) -> None:
        """Show the frame, no sooner than `after` seconds after the last one."""
        frame = frame.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)
        if self._manager is None:
            self._open(frame)
        time.sleep(max(0.0, self._shown_at + after - time.monotonic()))
        self._shown_at = time.monotonic()
        self._image.set_data(frame)
        self._manager.canvas.draw()
        self._manager.canvas.flush_events()

    def _open(self, frame: Array) -> None:
        from matplotlib import pyplot

        # Not pyplot.figure(), whose figure would catch the user's own plots.
        manager = pyplot.new_figure_manager(0)
        if manager.canvas.required_interactive_framework is None:
            raise RenderingError(
                f"Matplotlib cannot open a window with its back end {pyplot.get_backend()!r}. {_INSTEAD}"
            )
        self._manager, self._image = manager, manager.canvas.figure.figimage(frame, resize=True)
        manager.set_window_title(self._title)
        manager.show()

    def close(self) -> None:
        if self._manager is not None:
            self._manager.destroy()
        self._manager = self._image = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_manager": None, "_image": None, "_shown_at": -float("inf")}
