"""The window of render_mode="human", and the options of reset."""

import os
import shutil
import subprocess
import sys
import warnings

import gymnasium as gym
import pytest

import af_envs
from af_envs.simulator import warn_of_reset_options
from helpers import python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


@pytest.fixture(scope="module")
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    pytest.importorskip("tkinter")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "640x640x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield {"DISPLAY": f":{int(server.stdout.readline())}", "MPLBACKEND": "tkagg"}
        finally:
            server.terminate()


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


SCREEN = """
    import pickle, time
    import gymnasium as gym, numpy as np
    from matplotlib import pyplot
    from PIL import Image, ImageGrab

    def shows(env, frame):
        window = env.unwrapped._window._manager.window
        window.winfo_pointerxy()  # a round trip, after which the server has drawn everything
        screen = ImageGrab.grab((0, 0, window.winfo_width(), window.winfo_height()))
        return np.array_equal(screen.resize(frame.shape[:2], Image.Resampling.NEAREST), frame)
"""


@pytest.mark.parametrize("name", ["GridStitch", "PointMazePixels"])
def test_the_window_follows_the_episode_and_changes_no_observation(display, name):
    code = f"""
        env, twin = (gym.make("af_envs:AF/{name}-v0", render_mode=mode) for mode in ("human", "rgb_array"))
        pauses, time.sleep, time.monotonic = [], lambda seconds: pauses.append(seconds), lambda: 0.0
        assert np.array_equal(env.reset(seed=0)[0], twin.reset(seed=0)[0])
        first = twin.render()
        assert shows(env, first)
        env.action_space.seed(0)
        for action in (env.action_space.sample() for _ in range(3)):
            assert np.array_equal(env.step(action)[0], twin.step(action)[0])
            assert shows(env, twin.render())
        assert not shows(env, first)
        assert pauses == [0] + [1 / env.metadata["render_fps"]] * 3
        assert env.render() is None and not pyplot.get_fignums()
        assert pickle.loads(pickle.dumps(env)).render_mode == "human"
        env.close()
        assert not np.any(ImageGrab.grab()), "close() left the window open"
    """
    python(SCREEN, code, **display)


def test_the_checker_passes_and_the_user_may_close_the_window(display):
    code = """
        from gymnasium.utils.env_checker import check_env

        env = gym.make("af_envs:AF/GridStitch-v0", render_mode="rgb_array")
        assert "human" in env.metadata["render_modes"]
        check_env(env.unwrapped)
        env = gym.make("af_envs:AF/GridStitch-v0", render_mode="human")
        env.reset(seed=0)
        window = env.unwrapped._window._manager.window
        window.after(0, window.tk.call, window.protocol("WM_DELETE_WINDOW"))
        for _ in range(3):
            env.step(0)
        assert not np.any(ImageGrab.grab())
        env.close()
    """
    assert not python(SCREEN, code, **display).stderr


@pytest.mark.usefixtures("no_display")
def test_without_a_display_the_mode_is_refused_and_not_declared():
    with pytest.raises(af_envs.RenderingError, match="needs a display"):
        gym.make("AF/GridStitch-v0", render_mode="human")
    assert gym.make("AF/GridStitch-v0").metadata["render_modes"] == ["rgb_array"]


def test_a_back_end_without_windows_is_named():
    code = "import gymnasium as gym; gym.make('af_envs:AF/GridStitch-v0', render_mode='human').reset()"
    # This back end never connects to the display.
    done = python(code, check=False, DISPLAY=os.devnull, MPLBACKEND="agg")
    assert "RenderingError: Matplotlib cannot open a window with its back end 'agg'" in done.stderr


def test_an_unknown_reset_option_is_named():
    env = gym.make("AF/GridStitch-v0")
    with pytest.warns(UserWarning, match=r"'goal', 'colour'.*gym\.make"):
        env.reset(options={"goal": (1, 1), "colour": 0})
    with warnings.catch_warnings(action="error"):
        env.reset(options={})
        warn_of_reset_options({"reset_mask": None}, understood=["reset_mask"])
