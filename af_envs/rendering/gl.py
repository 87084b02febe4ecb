"""Finds an OpenGL back end on which MuJoCo can draw, with or without a display."""

import functools
import importlib
import os
import subprocess
import sys
from typing import Any

from af_envs.errors import RenderingError

_REMEDIES = {
    "egl": "install EGL (Debian and Ubuntu: apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri)",
    "osmesa": "install OSMesa (Debian and Ubuntu: apt-get install libosmesa6)",
    "glfw": "give it a display",
}
_TRIAL = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).render()"


def import_mujoco() -> Any:
    """Import MuJoCo, which loads the back end that MUJOCO_GL names and fails obscurely without it."""
    try:
        import mujoco
    except (AttributeError, OSError, RuntimeError) as error:
        if not _requested():
            raise
        raise _unusable(_requested(), str(error)) from error
    return mujoco


@functools.cache
def activate_backend() -> str:
    """Make `mujoco.Renderer` use a back end that works, even if MuJoCo was imported before."""
    backend = _choose()
    # Mesa's helper threads gain nothing on small frames, and a forked worker would wait for them for ever.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
    if backend in _REMEDIES:
        contexts: Any = importlib.import_module("mujoco.rendering.classic.gl_context")
        contexts.GLContext = importlib.import_module(f"mujoco.{backend}").GLContext
    return backend


def _choose() -> str:
    if requested := _requested():
        if failure := _try(requested):
            raise _unusable(requested, failure)
        return requested
    if sys.platform != "linux":
        return "default"
    for backend in _REMEDIES:
        if not _try(backend):
            return backend
    raise RenderingError(
        f"MuJoCo found no OpenGL back end to draw with. Either {_REMEDIES['egl']} or {_REMEDIES['osmesa']}."
    )


def _requested() -> str:
    return os.environ.get("MUJOCO_GL", "").strip().lower()


def _try(backend: str) -> str | None:
    """Why drawing a frame fails, or None.

    The trial runs in a child, because PyOpenGL keeps the first back end that it loads and a broken
    driver can abort the process.
    """
    trial = subprocess.run(
        [sys.executable, "-P", "-c", _TRIAL],
        env=os.environ | {"MUJOCO_GL": backend},
        capture_output=True,
        text=True,
        check=False,
    )
    if trial.returncode == 0:
        return None
    return (trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"])[-1]


def _unusable(backend: str, reason: str) -> RenderingError:
    remedy = _REMEDIES.get(backend, f"set it to one of {', '.join(_REMEDIES)}")
    return RenderingError(
        f"MuJoCo cannot draw with MUJOCO_GL={backend} ({reason}). "
        f"Unset it to have a back end found for you, or {remedy}."
    )
