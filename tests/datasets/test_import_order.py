"""An import never chooses in silence between two readings of the order of rows, axes or keys."""

import json
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from af_datasets import DatasetError
from importing_helpers import arrays, episodes, imported, returns, table


def clocked(times, observations, ids=""):
    rows = (f"{'7,' * bool(ids)}{time},{seen}" for time, seen in zip(times, observations, strict=True))
    return table(" | ".join([f"{ids}time,obs", *rows]))


@pytest.mark.parametrize(
    ("times", "ids"),
    [
        ([0.1, 0.2, 0.3, 0.15, 0.25, 0.35], ""),
        ([2, 4, 6, 3, 5, 7], ""),
        ([0, 1, 2, 0, 1, 2], ""),
        ([0.4, 0.5, 0.6, 0.1, 0.2, 0.3], ""),
        ([0, 1, 2, 0, 1, 2], "episode,"),
        ([0.101, 0.2, 0.302, 0.12, 0.223, 0.32], "episode,"),
    ],
)
def test_a_clock_that_starts_again_starts_an_episode(times, ids):
    stored = clocked(times, [0, 1, 2, 10, 11, 12], ids)
    assert episodes(stored) == [[0, 1, 2], [10, 11, 12]]
    assert "The clock starts again 1 time, first at line 5" in " ".join(stored.manifest.notes)


@given(lengths=st.lists(st.integers(3, 9), min_size=2, max_size=8), seed=st.integers(0, 99))
def test_a_jittering_clock_never_interleaves_episodes(lengths, seed):
    rng = np.random.default_rng(seed)
    own = [list(range(100 * number, 100 * number + length)) for number, length in enumerate(lengths)]
    times = np.concatenate([rng.uniform(0.018, 0.022, length).cumsum() for length in lengths])
    assert episodes(clocked(times, np.concatenate(own))) == own


@pytest.mark.parametrize(
    "times", [[0.52, 0.4, 0.33, 0.2, 0.1], [3, 0, 2, 4, 1]], ids=["reversed", "shuffled"]
)
def test_times_that_settle_the_order_sort_the_rows(times):
    assert episodes(clocked(times, times)) == [sorted(times)]


def test_times_that_do_not_settle_it_are_refused():
    with pytest.raises(DatasetError, match=r"line 6: the time goes back here.*--episode"):
        clocked([0.1, 0.2, 0.3, 0.4, 0.37, 0.5], range(6))


@pytest.mark.parametrize(("rate", "rows"), [(90, 13), (90, 400), (75, 50), (98, 300), (60, 50)])
def test_a_rounded_clock_cuts_nothing(rate, rows):
    assert len(episodes(clocked([f"{row / rate:.2f}" for row in range(rows)], range(rows), "episode,"))) == 1


def test_a_missing_row_of_a_decimal_clock_still_cuts():
    kept = np.delete(np.arange(13), 5)
    assert episodes(clocked(kept / 100, kept, "episode,")) == [list(range(5)), list(range(6, 13))]


def shards(*files):
    Path("shards").mkdir()
    for number, rows in enumerate(files):
        Path(f"shards/{number}.csv").write_text("episode,obs,next_obs,reward\n" + rows.replace(" | ", "\n"))
    return imported("shards")


def test_files_that_reuse_an_id_are_not_joined():
    stored = shards("0,0,1,0 | 1,5,6,0", "0,20,21,0 | 1,6,7,0", "0,21,22,0")
    assert episodes(stored) == [[0, 1], [5, 6, 7], [20, 21, 22]]


def test_a_fault_in_joined_files_names_its_own_file():
    with pytest.raises(DatasetError, match=r"1\.csv, line 3: the reward nan"):
        shards("0,0,1,0", "0,1,2,0 | 0,2,3,")


def test_dreamers_padding_copies_and_missing_chunks():
    def chunk(name, *rows):
        rows = np.array(rows, dtype=float)
        flags = {"is_first": rows == 0, "is_last": rows == 9, "is_terminal": rows == 9}
        np.savez(f"replay/2026T0000{name}.npz", vector=rows, reward=1.0 * (rows == 9), **flags)

    Path("replay").mkdir()
    chunk("00-a-0-2", 0, 1, 77, 77)
    chunk("00-a-b-4", 0, 1, 2, 3)
    chunk("01-b-c-2", 4, 5, 77, 77)
    chunk("03-d-0-2", 8, 9, 77, 77)
    stored = imported("replay")
    assert (episodes(stored), returns(stored)) == ([[0, 1, 2, 3, 4, 5], [8, 9]], [0, 1])


BY_EPISODE = np.add.outer([0.0, 10, 20], np.arange(5))
STACKED = np.dstack([BY_EPISODE, -BY_EPISODE])


@pytest.mark.parametrize(
    "beside",
    [
        {"rewards": np.ones((3, 4))},
        {"actions": np.ones((3, 4, 2))},
        {"rewards": np.ones((3, 5))},
        {"rewards": np.ones((3, 5, 1)), "terminated": np.ones(3, bool)},
    ],
)
def test_an_axis_of_episodes_is_no_list_of_steps(beside):
    assert episodes(arrays(obs=STACKED, **beside)) == BY_EPISODE.tolist()


def test_an_axis_that_nothing_settles_is_asked_about():
    across = STACKED.swapaxes(0, 1)
    for named in ({"obs": STACKED}, {"obs": across, "rewards": np.ones((5, 3))}):
        with pytest.raises(DatasetError, match="first axis count episodes or steps"):
            arrays(**named)
    assert episodes(arrays({"episode_axis": 0}, obs=STACKED)) == BY_EPISODE.tolist()
    assert episodes(arrays({"episode_axis": 1}, obs=across)) == BY_EPISODE.tolist()
    assert episodes(arrays(obs=across, rewards=np.ones((4, 3)))) == BY_EPISODE.tolist()
    assert episodes(arrays({"episode_axis": "none"}, obs=STACKED)) == [[0, 10, 20]]
    assert episodes(arrays(obs=STACKED, rewards=np.ones(3))) == [[0, 10, 20]]


def test_padding_is_no_part_of_an_episode():
    padded = STACKED.copy()
    padded[1, 3:], padded[2, 4:] = 0, np.nan
    stored = arrays(obs=padded, rewards=np.ones((3, 4)))
    assert (episodes(stored)[1:], returns(stored)) == ([[10, 11, 12], [20, 21, 22, 23]], [4, 2, 3])
    assert returns(arrays(obs=STACKED, rewards=np.ones((3, 4)), lengths=[4, 2, 3])) == [4, 2, 3]


def test_a_line_that_is_a_list_of_steps_is_an_episode():
    Path("log.jsonl").write_text('[{"obs": [0]}, {"obs": [1]}]\n[{"obs": [5]}, {"obs": [6]}]\n')
    assert episodes(imported("log.jsonl")) == [[0, 1], [5, 6]]


def test_what_stands_beside_a_list_of_steps_holds_for_all_of_them():
    steps = [{"obs": [0], "reward": 0}, {"obs": [1], "reward": 1}]
    Path("log.json").write_text(
        json.dumps([{"demonstrator": who, "success": True, "steps": steps} for who in "ab"])
    )
    stored = imported("log.json")
    assert (stored.manifest.demonstrators, returns(stored)) == (["a", "b"], [1, 1])


@pytest.mark.parametrize("options", [{}, {"env": "AF/HalfCheetah-v0"}, {"obs": "obs_*"}])
def test_numbered_keys_stand_in_the_order_of_their_numbers(options):
    record = {f"obs_{n}": n for n in range(17)}
    Path("log.jsonl").write_text((json.dumps(record, sort_keys=True) + "\n") * 2)
    assert imported("log.jsonl", **options).arrays().observations[0].tolist() == list(range(17))


class Walk(gym.Env):
    """Its keys are not in alphabetical order."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(
        where=gym.spaces.Box(-99, 99, (2,)), side=gym.spaces.Discrete(3), aim=gym.spaces.Box(-99, 99, (1,))
    )

    def reset(self, seed=None, options=None):
        return {"where": np.float32([1, 2]), "side": 2, "aim": np.float32([50])}, {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


@pytest.fixture(params=[(), (gym.wrappers.FlattenObservation.wrapper_spec(),)], ids=["Dict", "flattened"])
def walk(request, monkeypatch):
    monkeypatch.setattr("importing_helpers.Walk", Walk, raising=False)
    spec = gym.envs.registration.EnvSpec(
        "Walk-v0", "importing_helpers:Walk", max_episode_steps=4, additional_wrappers=request.param
    )
    monkeypatch.setitem(gym.registry, "Walk-v0", spec)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("source", ["minari", "hdf5", "csv"])
def test_dict_keys_stand_in_the_environments_order(walk, root, source):
    seen = {"aim": np.full((3, 1), 50, "f"), "side": np.full(3, 2), "where": np.float32([[1, 2]] * 3)}
    if source == "hdf5":
        stored = arrays({"env": "Walk-v0"}, **{f"obs/{key}": values for key, values in seen.items()})
    elif source == "csv":
        stored = table("aim,side,where_1,where_0 | 50,2,2,1 | 50,2,2,1", env="Walk-v0")
    else:
        steps = {"actions": [0, 1], "rewards": [0, 0], "terminations": [0, 1], "truncations": [0, 0]}
        buffer = minari.data_collector.EpisodeBuffer(observations=seen, **steps)
        minari.create_dataset_from_buffers(
            "theirs/walk-v0",
            [buffer],
            observation_space=Walk.observation_space,
            action_space=Walk.action_space,
        )
        stored = imported("theirs/walk-v0", env="Walk-v0")
    evaluated = stored.make_env().reset()[0]
    assert stored.arrays().observations[0].tolist() == evaluated.tolist() == [1, 2, 0, 0, 1, 50]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_environment_whose_statistics_are_lost_does_not_carry_over(root):
    steps = {"actions": [0], "rewards": [0], "terminations": [1], "truncations": [0]}
    buffer = minari.data_collector.EpisodeBuffer(observations=np.eye(2, 4, dtype="f"), **steps)
    env = gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))
    minari.create_dataset_from_buffers("theirs/scaled-v0", [buffer], env=env)
    assert imported("theirs/scaled-v0").manifest.env_id is None
