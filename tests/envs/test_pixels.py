import gc
import sys

import gymnasium as gym
import numpy as np
import pytest

import af_envs
from helpers import python, slow_except

PIXEL_IDS = [env_id for env_id in af_envs.env_ids() if "Pixels" in env_id]
DRAW = "import gymnasium as gym; print(gym.make('af_envs:AF/PointMazePixels-v0').reset(seed=0)[0].std() > 5)"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems have one back end")


def frames(env, count=4):
    env.action_space.seed(0)
    return [env.reset(seed=0)[0], *(env.step(env.action_space.sample())[0] for _ in range(count))]


def test_creating_closing_and_interleaving_never_changes_a_frame():
    alone = {}
    for env_id in PIXEL_IDS:
        with gym.make(env_id) as env:
            alone[env_id] = env.reset(seed=0)[0]
    living = {env_id: gym.make(env_id, render_mode="rgb_array") for env_id in PIXEL_IDS}
    while living:
        for env_id, env in living.items():
            assert np.array_equal(env.reset(seed=0)[0], alone[env_id])
            env.render()
        _, leaving = living.popitem()
        if len(living) % 2:
            leaving.close()
        del leaving, env
        gc.collect()


@pytest.mark.parametrize("env_id", PIXEL_IDS)
def test_size_and_stack_are_options(env_id):
    with (
        gym.make(env_id, image_size=48, frame_stack=1) as single,
        gym.make(env_id, image_size=48, frame_stack=3) as env,
    ):
        each, stacks = frames(single), frames(env)
        assert env.observation_space.shape == stacks[0].shape == (48, 48, 9)
    assert np.array_equal(stacks[0], np.concatenate([each[0]] * 3, axis=2))
    assert np.array_equal(stacks[4], np.concatenate(each[2:], axis=2))


@pytest.mark.parametrize("env_id", slow_except(PIXEL_IDS, "AF/GridSlipPixels-v0", "AF/ReacherPixels-v0"))
def test_distractors_grow_with_their_dial_and_leave_the_world_alone(env_id):
    envs = [gym.make(env_id, distraction=strength) for strength in (0, 0.3, 1, 1)]
    clean, mild, strong, again = (np.array(frames(env), dtype=float) for env in envs)
    assert 3 < np.abs(mild - clean).mean() < np.abs(strong - clean).mean()
    assert np.array_equal(strong, again)
    assert np.array_equal(envs[0].unwrapped.get_state(), envs[2].unwrapped.get_state())
    assert not np.array_equal(envs[2].reset(seed=1)[0], envs[2].reset()[0])


def test_the_background_moves_while_the_agent_stands_still():
    env = gym.make("AF/PointMazePixels-v0", distraction=0.1)  # too weak to shake
    env.reset(seed=0)
    first, second = (env.step(np.zeros(2))[0].astype(int) for _ in range(2))
    floor = (second - first)[25:38, 5:60]
    assert floor.std(axis=(0, 1)).min() > 0.5


def test_reachers_target_covers_more_than_a_few_pixels():
    frame = gym.make("AF/ReacherPixels-v0").reset(seed=0)[0].astype(int)
    assert ((frame[..., 0] > 150) & (frame[..., 1] < 80)).sum() >= 15


@pytest.mark.parametrize("option", [{"image_size": 3}, {"frame_stack": 0}, {"distraction": 2}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        gym.make("AF/GridSlipPixels-v0", **option)


@linux_only
@pytest.mark.parametrize("first", ["", "import mujoco"])
def test_a_back_end_is_found_without_a_display(first):
    done = python(first, DRAW, MUJOCO_GL=None, DISPLAY=None, PYOPENGL_PLATFORM=None)
    assert (done.stdout, done.stderr) == ("True\n", "")


@linux_only
@pytest.mark.parametrize(("backend", "remedy"), [("glfw", "display"), ("nonsense", "egl, osmesa")])
def test_mujoco_gl_is_respected_even_when_it_cannot_work(backend, remedy):
    done = python(DRAW, check=False, MUJOCO_GL=backend, DISPLAY=None, WAYLAND_DISPLAY=None)
    assert f"RenderingError: MuJoCo cannot draw with MUJOCO_GL={backend}" in done.stderr
    assert remedy in done.stderr.splitlines()[-1]


@linux_only
def test_without_any_back_end_the_package_is_named_and_states_still_work():
    # PyOpenGL held to a platform that needs a display is as good as no library at all.
    states = "import gymnasium as gym; print(gym.make('af_envs:AF/Hopper-v0').reset()[0].shape)"
    done = python(
        states, DRAW, check=False, MUJOCO_GL=None, DISPLAY=None, WAYLAND_DISPLAY=None, PYOPENGL_PLATFORM="glx"
    )
    assert done.stdout == "(11,)\n"
    assert "apt-get install libegl1" in done.stderr.splitlines()[-1]
