import json
import pickle
import re
from pathlib import Path

import gymnasium as gym
import imageio.v3 as imageio
import numpy as np
import pytest
from PIL import Image

from af_envs.backgrounds import from_files

ROBOTS = ["Hopper", "HalfCheetah", "Walker2d", "Reacher", "Pusher"]
EVERYTHING = {"look": "textured", "ghosts": 4, "background": "procedural", "repaint": True}
RED, BLUE = (200, 30, 30), (30, 30, 200)


def make(name, **options):
    return gym.make(f"af_envs:AF/{name}Pixels-v0", **options)


def frames(env, count=4, seed=0, actions=0):
    env.action_space.seed(actions)
    first = env.reset(seed=seed)[0]
    return np.array([first, *(env.step(env.action_space.sample())[0] for _ in range(count))])


def drawn(pictures):
    return pictures.any(axis=-1)


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_world_is_the_same_and_a_replay_and_a_pickle_give_the_same_frames(robot):
    with gym.make(f"af_envs:AF/{robot}-v0") as plain, make(robot, distraction=0.2, **EVERYTHING) as env:
        seen, world = frames(env), env.unwrapped
        frames(plain)
        assert np.array_equal(world.get_state(), plain.unwrapped.get_state())
        assert env.np_random.bit_generator.state == plain.np_random.bit_generator.state
        assert world.horizon == env.spec.max_episode_steps

        assert not np.array_equal(frames(env, seed=1), seen)
        env.reset(seed=0)
        env.action_space.seed(0)
        world.set_state(world.get_state())
        assert np.array_equal([world.observe(), env.step(action := env.action_space.sample())[0]], seen[:2])

        with pickle.loads(pickle.dumps(env)) as twin:
            assert np.array_equal(twin.step(action)[0], env.step(action)[0])
            assert np.array_equal(twin.reset()[0], env.reset()[0])


def test_a_repainted_robot_has_new_hues_in_each_episode_and_keeps_them_within_it():
    with make("HalfCheetah", repaint=True) as env:
        world, pictures = env.unwrapped, []
        env.reset(seed=0)
        pose = world.get_state()
        for seed, steps in (1, 0), (1, 5), (2, 0):
            frames(env, steps, seed)
            world.set_state(pose)
            pictures.append(world._draw(64))
    first, later, other = pictures
    assert np.array_equal(first, later)
    assert np.array_equal(drawn(first), drawn(other))
    assert (first != other).any(axis=-1).sum() > 100


@pytest.mark.parametrize("robot", ROBOTS)
def test_ghosts_show_and_never_hide_the_agent(robot):
    with make(robot) as plain, make(robot, ghosts=4) as env:
        alone, haunted = frames(plain, 12).astype(int), frames(env, 12)
    # The ghosts' model spans more depth, which can flip a pixel where two of the agent's shapes meet.
    assert (np.abs(haunted - alone).max(axis=-1)[drawn(alone)] > 2).mean() < 0.01
    assert drawn(haunted)[~drawn(alone)].sum() > 0.5 * drawn(alone).sum()


@pytest.mark.parametrize("robot", ["Reacher", "HalfCheetah"])
def test_ghosts_ignore_the_agents_actions(robot):
    with make(robot) as plain, make(robot, ghosts=2) as env:
        first, second = (frames(env, 20, actions=actions) for actions in (0, 1))
        free = ~drawn(frames(plain, 20, actions=0)) & ~drawn(frames(plain, 20, actions=1))
    assert not np.array_equal(first, second)
    assert (first != second).any(axis=-1)[free].mean() < 0.001
    assert (first[0] != first[-1]).any(axis=-1)[free[0] & free[-1]].sum() > 30


def test_another_demonstrator_takes_a_ghost_over():
    world = gym.make("af_envs:AF/Reacher-v0", ghosts=1).unwrapped
    world.reset(seed=0)
    targets = [tuple(world._ghosts[0].pose(time)[2:]) for time in (0, 50, 51, 101, 102)]
    assert targets[0] == targets[1] != targets[2] == targets[3] != targets[4]


def test_the_state_form_renders_what_the_pixel_form_observes():
    with (
        gym.make("af_envs:AF/Hopper-v0", render_mode="rgb_array", **EVERYTHING) as env,
        make("Hopper", image_size=256, **EVERYTHING) as pixels,
    ):
        frames(env)
        assert np.array_equal(env.render(), frames(pixels)[-1])


def test_the_textured_ground_shows_the_way_run_and_has_no_seam():
    with make("HalfCheetah", look="textured") as env:
        world, seen = env.unwrapped, {}
        env.reset(seed=0)
        state = world.get_state()
        for way in (0, 0.25, 1, 1.9999):
            state[1] = way
            world.set_state(state)
            seen[way] = world.observe()[-8:].astype(int)
    changes = {way: np.abs(ground - seen[0]).mean() for way, ground in seen.items()}
    assert min(changes[0.25], changes[1]) > 10
    assert changes[1.9999] < 1


def test_reachers_target_stays_in_sight():
    with make("Reacher", **EVERYTHING) as env:
        seen = np.array([env.reset(seed=seed)[0] for seed in range(8)])
    assert ((seen[..., 0] > 220) & (seen[..., 1:] < 80).all(axis=-1)).sum(axis=(1, 2)).min() >= 12


@pytest.mark.parametrize("robot", ["Hopper", "Pusher"])
def test_distraction_moves_the_textured_backdrop(robot):
    with make(robot, look="textured") as calm, make(robot, look="textured", distraction=0.1) as env:
        still, moving = (frames(each, 1)[:, :6, :20].astype(int) for each in (calm, env))
    assert np.array_equal(*still)
    assert (moving[1] - moving[0]).std(axis=(0, 1)).min() > 0.5


@pytest.mark.parametrize("name", ["GridStitch", "GridSlip", "PointMaze", "Walker2d"])
def test_a_background_replaces_the_backdrop_alone(name):
    with make(name) as plain, make(name, background="procedural") as env:
        before, after, other = frames(plain), frames(env), frames(env, seed=1)
    backdrop = np.any([(before == colour).all(axis=-1) for colour in env.unwrapped.backdrop], axis=0)
    assert backdrop.mean() > 0.25
    assert np.array_equal((before != after).any(axis=-1), backdrop)
    always = backdrop.all(axis=0)
    assert 0.25 < np.abs(after[1].astype(int) - after[0])[always].mean() < 15
    assert np.abs(after[0].astype(int) - other[0])[always].mean() > 10


@pytest.mark.parametrize("name", ["Chance", "Rover", "DecoyMaze"])
def test_the_challenge_worlds_show_a_background(name):
    with make(name) as plain, make(name, background="procedural") as env:
        assert (frames(plain) != frames(env)).any(axis=-1).mean() > 0.1


def test_each_option_is_the_same_whichever_others_are_on():
    with make("Reacher", ghosts=2) as ghosts, make("Reacher", background="procedural") as background:
        bodies, behind = frames(ghosts), frames(background)
    with make("Reacher", ghosts=2, background="procedural", frame_stack=2, distraction=1e-9) as env:
        both = frames(env)[..., 3:].astype(int)
    assert np.abs(both - np.where(drawn(bodies)[..., None], bodies, behind)).max() <= 1


@pytest.mark.parametrize(
    "option",
    [
        {"look": "shiny"},
        {"ghosts": 5},
        {"ghosts": -1},
        {"ghosts": 1.5},
        {"background": 3},
        {"background": ""},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        make("Reacher", **option)


def test_only_a_robots_state_form_takes_a_background():
    with pytest.raises(TypeError, match=r"background.*Pixels"):
        gym.make("af_envs:AF/GridSlip-v0", background="procedural")


def halves(top=RED, bottom=BLUE):
    return Image.fromarray(np.array([top, bottom], np.uint8).repeat(48, axis=0)[:, None].repeat(96, axis=1))


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    halves().transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


def deep(path):
    Image.fromarray(np.array([[60000], [15000]], np.uint16).repeat(48, axis=0).repeat(96, axis=1)).save(path)


def background_of(folder, seed=0):
    return from_files.Album(folder)(np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("name", "save", "top", "bottom"),
    [
        ("holiday [2]/Überall/IMG_1.JPG", halves().save, RED, BLUE),
        ("palette.png", halves().quantize(2).save, RED, BLUE),
        ("still.gif", halves().save, RED, BLUE),
        ("print.jpeg", halves().convert("CMYK").save, RED, BLUE),
        ("grey.bmp", halves().convert("L").save, 81, 49),
        ("alpha.png", halves((*RED, 255), (*BLUE, 0)).save, RED, 128),
        ("deep.png", deep, 255, 64),
        ("deep.tif", deep, 255, 64),
        ("phone.jpg", turned, RED, BLUE),
        ("dot.webp", Image.new("RGB", (1, 1), RED).save, RED, RED),
        ("banner.png", halves().resize((4000, 96)).save, RED, BLUE),
    ],
)
def test_pictures_are_read_as_people_save_them(name, save, top, bottom):
    path = Path("mine [1]", name)
    path.parent.mkdir(parents=True)
    save(path)
    for litter in (".DS_Store", "._x.jpg", "notes.txt", "Thumbs.db", ".trash/x.png", "album.jpg/x.xmp"):
        Path("mine [1]", litter).parent.mkdir(exist_ok=True)
        Path("mine [1]", litter).write_text("no picture")
    for seed in range(4):
        picture = background_of("mine [1]", seed).picture(0, 64).astype(int)
        assert picture.shape == (64, 64, 3)
        assert max(np.abs(picture[0] - top).max(), np.abs(picture[-1] - bottom).max()) <= 4


def test_a_folders_pictures_pan_and_survive_json_and_a_pickle(monkeypatch):
    for number, picture in enumerate(np.random.default_rng(0).integers(0, 256, (3, 8, 12, 3), np.uint8)):
        Image.fromarray(picture).save(f"{number}.png")
    env = make("GridStitch", background=".")
    assert json.loads(env.spec.to_json())["kwargs"]["background"] == str(Path.cwd())
    seen = frames(env)
    assert np.array_equal(seen, frames(make("GridStitch", background=Path())))
    assert (seen[0] != seen[1]).any(axis=-1).mean() > 0.1
    monkeypatch.chdir("..")
    assert np.array_equal(pickle.loads(pickle.dumps(env)).step(0)[0], env.step(0)[0])


@pytest.mark.parametrize("name", ["clip.MP4", "clip.gif"])
def test_a_video_plays_to_and_fro(name):
    greys = np.arange(40, 240, 40, dtype=np.uint8)
    imageio.imwrite(name, np.broadcast_to(greys[:, None, None, None], (5, 32, 48, 3)).copy())
    background = background_of(".")
    shown = [round(background.picture(time, 64).mean() / 40) for time in range(12)]
    assert set(shown) == {1, 2, 3, 4, 5}
    assert set(np.abs(np.diff(shown))) == {1}
    assert background.picture(0, 300).shape == (300, 300, 3)


def test_all_of_a_long_video_is_used_within_the_memory_limit(monkeypatch):
    greys = np.repeat(np.array([50, 100, 150], np.uint8), 10)
    imageio.imwrite("long.mp4", np.broadcast_to(greys[:, None, None, None], (30, 16, 16, 3)).copy(), fps=1)
    monkeypatch.setattr(from_files, "MEMORY", limit := 40 * 16 * 16 * 3)
    source = from_files.Album(".")
    for seed in range(8):
        source(np.random.default_rng(seed)).picture(0, 16)
        assert sum(clip.nbytes for clip in source._decoded.values()) <= limit
    starts = [source.decoded(Path("long.mp4").absolute(), clip, 16)[0].mean() for clip in range(3)]
    assert starts == pytest.approx([50, 100, 150], abs=3)


def test_a_missing_or_empty_folder_is_named():
    Path("empty").mkdir()
    Path("empty/._x.jpg").touch()
    for folder in ("missing", "empty", "empty/._x.jpg"):
        with pytest.raises(ValueError, match=re.escape(str(Path(folder).absolute()))):
            make("GridSlip", background=folder)


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png", "cut.gif", "cut.mp4"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_file_is_named(name, kept):
    noise = np.random.default_rng(0).integers(0, 256, (4, 64, 64, 3), np.uint8)
    imageio.imwrite(name, noise if name.endswith("mp4") else noise[0])
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        make("GridSlip", background=".").reset(seed=0)
