"""Where a background folder is found, which of its files an episode may show, and videos with sound."""

import shutil
import subprocess
from pathlib import Path

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from PIL import Image

import af_datasets
from af_bench.evaluation.rollouts import evaluation_seed
from af_envs.backgrounds import decoding, folders
from af_envs.simulator import FIRST_EVALUATION_SEED
from helpers import python

DATA_SEEDS = [*range(40), FIRST_EVALUATION_SEED - 1]
EVALUATION_SEEDS = [evaluation_seed(seed, episode) for seed in range(2) for episode in range(20)]


def make(background, name="GridStitch"):
    return gym.make(f"AF/{name}Pixels-v0", background=background, image_size=32)


def fill(folder, count):
    """Plain pictures, each with a red of its own, and a green and a blue that nothing else has."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        Image.new("RGB", (8, 8), (10 * number + 5, 5, 255)).save(Path(folder, f"{number}.png"))


def shown(frames):
    frames = np.asarray(frames)
    return set((frames[..., 0][(frames[..., 1] <= 5) & (frames[..., 2] >= 254)] // 10).tolist())


def shown_at(env, seeds):
    return shown([env.reset(seed=seed)[0] for seed in seeds])


@pytest.mark.parametrize("name", ["GridStitch", "PointMaze", "Reacher"])
@pytest.mark.parametrize("folder", ["clips", Path("clips"), "../work/clips", "./procedural"])
def test_a_stored_spec_finds_the_folder_from_anywhere(name, folder, monkeypatch):
    fill(folder, 3)
    with make(folder, name) as env:
        monkeypatch.chdir("/")
        with gym.make(EnvSpec.from_json(env.spec.to_json())) as again:
            assert np.array_equal(again.reset(seed=0)[0], env.reset(seed=0)[0])


def test_a_spec_keeps_the_options_that_mean_the_same_everywhere(monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path.cwd()))
    fill("clips", 1)
    stored = [make(given).spec.kwargs["background"] for given in (Path("~/clips"), "procedural", None)]
    assert stored == [str(Path("~/clips")), "procedural", None]


@pytest.mark.usefixtures("root", "rough_references")
def test_a_recorded_dataset_is_evaluated_elsewhere_on_backgrounds_that_it_does_not_show(monkeypatch):
    fill("clips", 4)
    env = make("clips")
    dataset = af_datasets.record("lab/clips-v0", env, env.unwrapped.demonstrators(), steps=300)
    recorded = set().union(*(shown(episode.observations) for episode in dataset))
    monkeypatch.chdir("..")
    python(
        "import af_envs, minari, numpy\n"
        "env = minari.load_dataset('lab/clips-v0').recover_environment()\n"
        f"numpy.save('frames.npy', [env.reset(seed=seed)[0] for seed in {EVALUATION_SEEDS}])"
    )
    assert len(recorded) == 3
    assert shown(np.load("frames.npy")) == {0, 1, 2, 3} - recorded


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("count", "held_out"), [(2, 1), (3, 1), (5, 2), (8, 2)])
def test_a_quarter_of_the_files_is_kept_for_evaluation(count, held_out):
    fill("clips", count)
    env = make("clips")
    never_seeded = shown_at(env, [None] * 10)
    data, evaluation = shown_at(env, DATA_SEEDS), shown_at(env, EVALUATION_SEEDS)
    assert (len(evaluation), data) == (held_out, set(range(count)) - evaluation)
    assert never_seeded <= data
    assert shown_at(env, [EVALUATION_SEEDS[0], *[None] * 10]) <= evaluation
    assert shown_at(env, [0, *[None] * 10]) <= data
    assert shown_at(make(shutil.copytree("clips", "moved/copy")), EVALUATION_SEEDS) == evaluation


def test_a_new_file_moves_at_most_one_other_to_the_other_side():
    fill("clips", 2)
    for count in range(3, 20):
        before = set(folders.split("clips")[1])
        fill("clips", count)
        moved = before ^ set(folders.split("clips")[1])
        assert len({path.stem for path in moved} - {str(count - 1)}) <= 1


def test_a_single_file_serves_evaluation_too_with_a_warning():
    fill("clips", 1)
    env = make("clips")
    assert shown_at(env, [0]) == {0}
    with pytest.warns(UserWarning, match=r"0\.png is the only background"):
        assert shown_at(env, EVALUATION_SEEDS[:1]) == {0}


def test_links_are_followed_and_no_file_is_found_twice():
    for folder in (".", "clips", "clips/sub", "far/linked"):
        fill(folder, 1)
    fill("far", 1)
    links = {
        "clips/here": ".",
        "clips/again": ".",
        "clips/up": "..",
        "clips/sub/back": "..",
        "clips/sub/twin.png": "../0.png",
        "clips/itself.png": "itself.png",
        "clips/gone.png": "nothing.png",
        "clips/linked": "../far/linked",
        "far/linked/back": "../../clips",
        "far/linked/up": "..",
    }
    for name, target in links.items():
        Path(name).symlink_to(target)
    data, evaluation = folders.split("clips")
    found = sorted(path.relative_to(Path.cwd()).as_posix() for path in data + evaluation)
    assert found == ["clips/0.png", "clips/linked/0.png", "clips/sub/0.png"]
    assert shown_at(make("clips"), [0]) == {0}


def film(name, picture, sound, *options):
    """So many seconds of each."""
    inputs = [f"testsrc=size=32x32:rate=25:duration={picture}", f"anullsrc=r=16000:cl=mono:duration={sound}"]
    sources = [part for source in inputs for part in ("-f", "lavfi", "-i", source)]
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *sources, *options, name], check=True)
    return Path(name)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "mpg", "wmv"])
@pytest.mark.parametrize(("picture", "clips"), [(5, 1), (21, 2)])
def test_a_video_whose_sound_outlasts_its_picture_plays(suffix, picture, clips):
    path = film(f"a.{suffix}", picture, 45)
    assert decoding.clip_count(path, 10) == clips
    env = make(".")
    for seed in range(6):
        assert not np.array_equal(env.reset(seed=seed)[0], env.step(0)[0])


def test_no_clip_begins_while_the_last_frame_is_held():
    path = film("a.mp4", 1, 1, "-bf", "0", "-bsf:v", r"setts=duration=if(eq(N\,24)\,30/TB\,DURATION)")
    assert decoding.clip_count(path, 10) == 1


def test_a_file_with_sound_alone_is_named():
    film("a.mp4", 1, 1, "-vn")
    with pytest.raises(ValueError, match=r"a\.mp4 cannot be read"):
        make(".").reset(seed=0)
