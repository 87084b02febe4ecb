"""The window of `render_mode="human"`.

Matplotlib draws it without OpenGL, so it cannot disturb the context in which MuJoCo draws the frames.
"""

import os
import sys
import time
from typing import Any

import numpy as np

from af_envs.arrays import Array
from af_envs.errors import RenderingError

_INCHES = 5.12
_INSTEAD = "Use render_mode='rgb_array' to get frames without a window."


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class Window:
    """It opens at the first frame. If the user closes it, the environment runs on without it."""

    def __init__(self, title: str) -> None:
        if not has_display():
            raise RenderingError(f"render_mode='human' needs a display, and DISPLAY is not set. {_INSTEAD}")
        self._title = title
        self._manager: Any = None
        self._shown_at = -np.inf
        self._dismissed = False

    def show(self, frame: Array, after: float = 0.0) -> None:
        """Show the frame, no sooner than `after` seconds after the last one."""
        if self._dismissed:
            return
        self._frame = frame
        if self._manager is None:
            self._open()
        time.sleep(max(0.0, self._shown_at + after - time.monotonic()))
        self._shown_at = time.monotonic()
        self._manager.canvas.draw()
        self._manager.canvas.flush_events()

    def _open(self) -> None:
        from matplotlib import pyplot

        # Not pyplot.figure(), whose figure would catch the user's own plots.
        with pyplot.rc_context({"toolbar": "none"}):
            manager = pyplot.new_figure_manager(0, figsize=(_INCHES, _INCHES))  # type: ignore[no-untyped-call]
        if manager.canvas.required_interactive_framework is None:
            raise RenderingError(
                f"Matplotlib cannot open a window with its back end {pyplot.get_backend()!r}. It needs a "
                "display that answers, and Tk or Qt (Debian and Ubuntu: apt-get install python3-tk). "
                + _INSTEAD
            )
        self._manager = manager
        manager.set_window_title(self._title)
        manager.canvas.mpl_connect("draw_event", self._paint)
        manager.canvas.mpl_connect("close_event", self._dismiss)
        manager.show()

    def _paint(self, event: Any) -> None:
        """Straight onto the canvas, since imshow takes longer over a frame than a robot's step lasts."""
        from PIL import Image

        width, height = map(int, event.canvas.figure.bbox.size)
        side, pen = max(1, min(width, height)), event.renderer.new_gc()
        image = Image.fromarray(self._frame[::-1]).convert("RGBA")  # a canvas counts rows from the bottom
        pixels = np.array(image.resize((side, side), Image.Resampling.NEAREST))
        event.renderer.draw_image(pen, (width - side) // 2, (height - side) // 2, pixels)
        pen.restore()

    def _dismiss(self, event: Any) -> None:
        self._dismissed = self._manager is not None

    def close(self) -> None:
        manager, self._manager = self._manager, None
        if manager is not None and not self._dismissed:
            manager.destroy()
        self._dismissed = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_manager": None, "_shown_at": -np.inf}
