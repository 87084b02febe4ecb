"""NPZ, HDF5, Minari and video."""

import json
import shutil
import tracemalloc
from pathlib import Path

import gymnasium as gym
import h5py
import imageio.v3 as imageio
import minari
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from minari.data_collector import EpisodeBuffer
from PIL import Image

import af_datasets
from af_datasets import DatasetError
from helpers import REPOSITORY
from importing_helpers import CAMERA, imported, write_lerobot

pytestmark = pytest.mark.usefixtures("root")

# Two episodes, 0-1-2 and 10-11-12-13.
WHOLE = np.array([0, 1, 2, 10, 11, 12, 13], dtype=np.float32)[:, None]
STEPS = [0, 1, 3, 4, 5]


def from_npz(**arrays):
    np.savez("log.npz", **arrays)
    return imported("log.npz")


def pairs(stored):
    data = stored.arrays().observed
    return list(zip(data.observations[data.rows, 0], data.observations[data.rows + 1, 0], strict=True))


class Bomb:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_imitation_and_its_pickled_infos():
    infos = np.array([Bomb()], dtype=object)
    stored = from_npz(
        obs=WHOLE, acts=np.arange(5), rews=np.ones(5), indices=[2], terminal=[True, False], infos=infos
    )
    assert pairs(stored) == [(0, 1), (1, 2), (10, 11), (11, 12), (12, 13)]
    assert stored.arrays().terminations.tolist() == [0, 1, 0, 0, 0]
    assert stored.ground_truth().actions.tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(DatasetError, match="obs is ragged, pickled"):
        from_npz(obs=infos, indices=[])
    assert not Path("unpickled").exists()


def test_imitation_flags_time_outs_as_terminal():
    stored = from_npz(obs=np.arange(8.0), indices=[1, 3], terminal=[True] * 3)
    assert stored.arrays().terminations.tolist() == [1, 0, 0, 0, 0]


def test_stable_baselines_has_no_final_observations():
    stored = from_npz(
        obs=WHOLE, actions=np.arange(7)[:, None], rewards=np.arange(7), episode_starts=[1, 0, 0, 1, 0, 0, 0]
    )
    assert stored.arrays().rewards.tolist() == stored.ground_truth().actions.ravel().tolist() == STEPS
    assert not stored.arrays().terminations.any()


def test_ogbench_marks_ends_and_has_no_rewards():
    stored = from_npz(observations=WHOLE, actions=np.ones((7, 2)), terminals=[0, 0, 1, 0, 0, 0, 1])
    data = stored.arrays()
    assert (len(data), data.has_rewards, data.terminations.any()) == (5, False, False)
    assert not any("dropped" in note for note in stored.manifest.notes)


def from_d4rl(**arrays):
    with h5py.File("log.hdf5", "w") as file:
        file.update(
            {"observations": WHOLE[STEPS], "actions": np.ones((5, 1)), "rewards": np.arange(5.0)} | arrays
        )
    return imported("log.hdf5")


@pytest.mark.parametrize("timeouts", [{"timeouts": [0, 1, 0, 0, 0]}, {}])
def test_d4rl_with_next_observations_loses_nothing(timeouts):
    stored = from_d4rl(next_observations=WHOLE[STEPS] + 1, terminals=[0, 0, 0, 0, 1], **timeouts)
    assert pairs(stored) == [(0, 1), (1, 2), (10, 11), (11, 12), (12, 13)]
    assert (stored.arrays().truncations.tolist(), stored.arrays().terminations.tolist()) == (
        [0, 1, 0, 0, 0],
        [0, 0, 0, 0, 1],
    )


def test_d4rl_without_them_drops_a_time_outs_last_step_and_keeps_a_terminal_one():
    stored = from_d4rl(terminals=[0, 0, 0, 0, 1], timeouts=[0, 1, 0, 0, 0])
    assert pairs(stored) == [(0, 1), (10, 11), (11, 12)]
    data = stored.arrays()
    assert (data.rewards.tolist(), data.terminations.tolist()) == ([0, 2, 3, 4], [0, 0, 0, 1])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"terminals": [0] * 5}, "nothing in it marks time-outs"),
        ({"timeouts": [0] * 4}, "timeouts has 4 rows where 5"),
        ({"timeouts": [0] * 5, "rewards": [0, 0, np.inf, 0, 0]}, "log.hdf5, row 2: the reward inf"),
        ({"timeouts": [0] * 5, "rewards": h5py.ExternalLink("other.hdf5", "/")}, "another file"),
    ],
)
def test_faults_in_arrays_are_named(arrays, message):
    with pytest.raises(DatasetError, match=message):
        from_d4rl(**arrays)


@pytest.mark.parametrize(
    "name",
    [
        "log.npz",
        "log.hdf5",
        "log.mp4",
        "log.gif",
        "log.pkl",
        "log.parquet",
        "log.arrow",
        "log.jsonl",
        "log.csv.gz",
        "log.npy",
    ],
)
def test_a_file_that_is_not_what_its_name_says(name):
    Path(name).write_bytes(b"\x80\x04 not that")
    with pytest.raises(DatasetError, match=name):
        imported(name)


@pytest.mark.parametrize(
    ("name", "env", "counts"),
    [
        ("imitation_pendulum", "Pendulum-v1", (56, 11_200)),
        ("stable_baselines_cartpole", "CartPole-v1", (100, 49_427)),
    ],
)
def test_other_peoples_files(name, env, counts):
    path = REPOSITORY.parent / "shared" / "data" / f"{name}.npz"
    if not path.exists():
        pytest.skip("the public sample files are not beside this checkout")
    for options in ({"env": env}, {}):
        stored = imported(path, **options)
        assert (stored.manifest.episodes, stored.manifest.steps) == counts
        assert not stored.arrays().terminations.any()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_dataset_has_its_actions_withheld(root):
    observations = np.random.default_rng(0).uniform(-0.1, 0.1, (4, 4)).astype(np.float32)
    episode = EpisodeBuffer(
        observations=observations,
        actions=np.array([1, 0, 1]),
        rewards=[1.0] * 3,
        terminations=[0, 0, 1],
        truncations=[0] * 3,
    )
    minari.create_dataset_from_buffers("theirs/pole-v0", [episode], env=gym.make("CartPole-v1"))
    with pytest.raises(DatasetError, match="not action-free"):
        af_datasets.load("theirs/pole-v0")
    stored = imported("theirs/pole-v0")
    assert np.array_equal(stored.arrays().observations, observations)
    assert (stored.ground_truth().actions.tolist(), stored.manifest.env_id) == ([1, 0, 1], "CartPole-v1")
    assert not stored.minari()[0].actions.any()

    metadata = root / "theirs/pole-v0/data/metadata.json"
    metadata.write_text(
        metadata.read_text().replace("gymnasium.envs.classic_control.cartpole:CartPoleEnv", "os:abort")
    )
    assert "os:abort" in json.loads(metadata.read_text())["env_spec"]
    assert imported(root / "theirs/pole-v0").manifest.env_id is None


def frames(count, size=32):
    return np.broadcast_to(
        (20 * np.arange(count, dtype=np.uint8))[:, None, None, None], (count, size, size, 3)
    ).copy()


def write_folder(name, images):
    Path(name).mkdir(parents=True)
    for number, image in enumerate(images):
        imageio.imwrite(f"{name}/frame{number}.png", image)


def test_folders_of_frames_keep_their_order_their_bits_and_their_rewards():
    for episode in ("ann/1", "ann/2"):
        write_folder(episode, frames(12))
        Path(episode, "rewards.txt").write_text("reward\n" + "0,5\n" * 11)
    data = imported("ann").arrays()
    assert np.array_equal(data.observations, np.concatenate([frames(12)] * 2))
    assert (data.rewards.tolist(), data.episode_bounds.tolist()) == ([0.5] * 22, [0, 11, 22])


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif"])
def test_video_files(name):
    imageio.imwrite(name, frames(10))
    data = imported(name, image_size=16).arrays()
    assert data.observations.shape == (10, 16, 16, 3)
    assert np.asarray(data.observations).mean(axis=(1, 2, 3)) == pytest.approx(20 * np.arange(10), abs=3)
    assert not data.has_rewards


def test_video_is_streamed():
    imageio.imwrite("long.mp4", np.tile(frames(10, 128), (100, 1, 1, 1)))
    imported("long.mp4")  # so that what it imports on first use is not counted
    tracemalloc.start()
    assert imported("long.mp4").manifest.steps == 999
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 128 * 128 * 3 / 5


def test_mixed_image_sizes_are_named():
    write_folder("clip", [*frames(2), *frames(1, size=48)])
    with pytest.raises(
        DatasetError, match=r"frame2.png: it is 48×48 pixels, and earlier frames 32×32.*--image-size"
    ):
        imported("clip")


def test_frames_are_stacked_for_an_environment_that_stacks():
    write_folder("clip", frames(5, size=64))
    assert imported("clip", env="AF/MomentumMazePixels-v0").arrays().observations.shape == (5, 64, 64, 12)


@pytest.mark.parametrize("version", [2, 3])
def test_lerobots_cameras_and_its_state_without_them(version):
    films = [frames(12, 16)[start:end] for start, end in ((0, 4), (4, 7), (7, 12))]
    episodes = [
        {"observation.state": np.ones((len(film), 2)), "action": np.ones((len(film), 1))} for film in films
    ]
    write_lerobot(Path("robot"), version, episodes, films)
    data = imported("robot", obs=CAMERA).arrays()
    assert data.episode_bounds.tolist() == [0, 3, 5, 9]
    assert np.asarray(data.observations).mean(axis=(1, 2, 3)) == pytest.approx(20 * np.arange(12), abs=3)
    if version == 3:
        with pytest.raises(DatasetError, match=f"many episodes.*robot --obs {CAMERA}"):
            imported(next(Path("robot").rglob("*.mp4")))
    shutil.rmtree("robot/videos")
    assert imported("robot").arrays().observations.shape == (12, 2)
    with pytest.raises(DatasetError, match="the video is missing"):
        imported("robot", obs=CAMERA)


def test_pictures_in_a_parquet_file():
    cells = [
        {"bytes": imageio.imwrite("<bytes>", frame, extension=".png"), "path": "a.png"} for frame in frames(3)
    ]
    pq.write_table(pa.table({"observation.image": cells, "t": [0, 1, 2]}), "log.parquet")
    assert np.array_equal(imported("log.parquet").arrays().observations, frames(3))


@pytest.mark.parametrize("shape", [(3, 16, 20), (4, 16, 20), (2, 16, 20, 3), (2, 3, 16, 20)])
def test_channels_and_stacks_come_last(shape):
    observations = np.random.default_rng(0).integers(0, 256, (3, *shape), dtype=np.uint8)
    planes = np.moveaxis(observations, -1, 2) if shape[-1] == 3 else observations
    stored = from_npz(obs=observations, episode_starts=[1, 0, 0])
    assert np.array_equal(stored.arrays().observations, planes.reshape(3, -1, 16, 20).transpose(0, 2, 3, 1))


@pytest.mark.parametrize("damage", ["cut", "hole"])
def test_a_damaged_video_is_refused(damage):
    noise = np.random.default_rng(0).integers(0, 256, (60, 32, 32, 3), dtype=np.uint8)
    imageio.imwrite("whole.mp4", noise, output_params=["-movflags", "faststart", "-g", "5"])
    content = Path("whole.mp4").read_bytes()
    start, end = len(content) // 2, len(content) * 3 // 4
    Path("clip.m4v").write_bytes(content)
    assert imported("clip.m4v").manifest.steps == 59
    Path("clip.mp4").write_bytes(content[:start] + (bytes(end - start) + content[end:]) * (damage == "hole"))
    with pytest.raises(DatasetError, match="damaged or cut short after"):
        imported("clip.mp4")


def test_photographs_are_upright_and_one_frame_each():
    Path("shots").mkdir()
    lying, turn = (
        Image.fromarray(np.repeat(np.uint8([[0] * 16 + [200] * 16]), 16, axis=0)).convert("RGB"),
        Image.Exif(),
    )
    turn[0x0112] = 6
    lying.save("shots/1.jpg", exif=turn)
    lying.save("shots/2.jpg", "MPO", exif=turn, save_all=True, append_images=[lying])
    observations = np.asarray(imported("shots").arrays().observations)
    assert observations.shape == (2, 32, 16, 3)
    assert observations[:, [0, -1], 0, 0] == pytest.approx(np.array([[0, 200]] * 2), abs=3)


def test_a_gif_gets_its_repeats_back():
    shown = frames(3)[[0, 1, 1, 1, 2]]
    first, *rest = map(Image.fromarray, shown)
    first.save("clip.gif", save_all=True, append_images=rest, duration=50)
    assert Image.open("clip.gif").n_frames == 3
    assert np.array_equal(imported("clip.gif").arrays().observations, shown)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minaris_text_is_left_out_and_a_missing_final_observation_costs_no_step():
    space = gym.spaces.Dict(place=gym.spaces.Box(-9, 9, (1,)), mission=gym.spaces.Text(5))
    buffers = [
        EpisodeBuffer(
            observations={"place": WHOLE[:count], "mission": ["go"] * count},
            actions=np.zeros(2, int),
            rewards=[1.0, 2.0],
            terminations=[0, 1],
            truncations=[0, 0],
        )
        for count in (3, 2)
    ]
    minari.create_dataset_from_buffers(
        "theirs/text-v0", buffers, observation_space=space, action_space=gym.spaces.Discrete(2)
    )
    stored = imported("theirs/text-v0")
    assert (pairs(stored), stored.arrays().terminations.tolist()) == ([(0, 1), (1, 2), (0, 1)], [0, 1, 0, 1])
    assert "Left out observations/mission" in stored.manifest.notes[0]
