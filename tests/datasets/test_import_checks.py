"""What could be silently wrong in an import is put right, refused, or printed as a warning with its row."""

import shlex
import sys
from pathlib import Path

import minari
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import af_datasets
from af_datasets import DatasetError
from helpers import afbench
from importing_helpers import arrays, episodes, imported, on, table, warnings


def test_a_flag_that_stays_on_at_the_goal_keeps_its_reward():
    at_goal = on(14, 2, 3, 4, 10, 11, 12, 13)
    stored = arrays(
        observations=np.arange(14.0), rewards=1.0 * at_goal, terminals=at_goal, timeouts=on(14, 7, 13)
    )
    assert episodes(stored) == [[0, 1, 2, 3], [5, 6, 7], [8, 9, 10, 11]]
    data = stored.arrays()
    assert data.rewards.tolist() == data.terminations.tolist() == [0, 0, 1, 0, 0, 0, 0, 1]


def test_episodes_of_one_step_are_no_flag_that_stays_on():
    stored = arrays(
        observations=np.arange(8.0), rewards=np.ones(8), terminals=on(8, 1, 2, 3), timeouts=on(8, 7)
    )
    assert episodes(stored) == [[0, 1], [2], [3], [4, 5, 6, 7]]


def test_rewards_on_arrival_in_arrays_are_warned_of_or_moved():
    named = {"observations": np.arange(6.0), "rewards": 1.0 * on(6, 2, 5), "timeouts": on(6, 2, 5)}
    assert "dropped 2 rewards that no observation follows, first at row 2" in warnings(arrays(**named))
    moved = arrays({"reward_on_arrival": True}, **named)
    assert (moved.arrays().rewards.tolist(), warnings(moved)) == ([0, 1, 0, 1], "")


@pytest.mark.parametrize(("marker", "lengths"), [("terminated", [199, 199]), ("episode", [399])])
def test_the_time_limit_cuts_where_nothing_else_does_and_else_warns(marker, lengths):
    stored = table(f"obs0,obs1,obs2,reward,{marker}" + " | 1,0,0,0,0" * 400, env="Pendulum-v1")
    assert np.diff(stored.arrays().episode_bounds).tolist() == lengths
    assert ("time limit of 200, first at line 202" in warnings(stored)) == (marker == "episode")


WITH_NEXT = "obs,next_obs,reward,terminated"


@pytest.mark.parametrize(
    "text",
    [
        f"{WITH_NEXT} | 0,1,1,0 | 1,2,1,1 | 2,50,0,0 | 50,51,1,0 | 51,52,1,1",
        f"{WITH_NEXT} | 0,1,1,0 | 1,2,1,0 | 2,50,1,1 | 50,51,1,0 | 51,52,1,0",
        "obs,reward,terminated | 0,0,0 | 1,1,1 | 2,0,0 | 50,0,0 | 51,1,1 | 52,0,0",
        "obs,action,terminated | 0,1,0 | 1,1,1 | 2,,0 | 50,1,0 | 51,1,1 | 52,,0",
        "obs,next_obs | 0,1 | 1,2 | 2, | 50,51 | 51,52 | 52,",
        "episode,obs | 0,0 | 0,1 | 0,2 | 1,9 | 0,50 | 0,51 | 0,52",
        "episode,timestamp,obs | 1,5000,0 | 1,6000,1 | 1,7000,2 | 1,9000,50 | 1,10000,51 | 1,11000,52",
        "episode,timestamp,obs | 1,0.01,0 | 1,0.13,1 | 1,0.2,2 | 1,3600.02,50 | 1,3600.1,51 | 1,3600.24,52",
        "episode_start,obs | 1,0 | 0,1 | 0,2 | 1,50 | 0,51 | 0,52",
        "episode,name,obs,reward,action,note,done | 1,a,0,,,, | 1,a,1,5,1,,0 | 1,a,2,6,1,,1 | "
        "2,a,50,,,, | 2,a,51,7,1,,0 | 2,a,52,8,1,,1",
    ],
    ids=[
        "next-step autoreset",
        "same-step autoreset",
        "autoreset without next observations",
        "a blank action",
        "a blank next observation",
        "ids that restart",
        "a gap in milliseconds",
        "a pause of an uneven clock",
        "start flags",
        "mostly blank first rows",
    ],
)
def test_no_step_joins_two_episodes(text):
    assert episodes(table(text)) == [[0, 1, 2], [50, 51, 52]]


def test_a_small_jump_far_from_the_origin_is_one_and_rounding_is_none():
    starts = 5_400_000.0 + np.array([0, 1, 2, 30, 31, 32])
    assert len(episodes(arrays(observations=starts, next_observations=starts + 1))) == 2
    walk = 1000 + np.random.default_rng(0).normal(size=50).cumsum()
    assert len(episodes(arrays(observations=walk[:-1].astype(np.float32), next_observations=walk[1:]))) == 1


def test_an_id_that_comes_back_where_it_left_off_goes_on():
    stored = table("episode,obs | 0,0 | 0,1 | 0,2 | 1,50 | 1,51 | 1,52 | 0,3 | 0,4")
    assert (episodes(stored), "line 8" in warnings(stored)) == ([[0, 1, 2, 3, 4], [50, 51, 52]], True)


def test_a_jump_is_named_and_a_switch_is_none():
    steps = np.column_stack([np.arange(400.0), np.arange(400) > 300])
    assert warnings(arrays(observations=steps)) == ""
    steps[250:, 0] += 40
    assert "1 step jumps far beyond any ordinary one, first into row 250" in warnings(
        arrays(observations=steps)
    )


def test_terminations_at_one_length_come_with_the_option_that_mends_them():
    named = {
        "observations": np.arange(9.0),
        "next_observations": np.arange(9.0) + 1,
        "terminals": on(9, 2, 5, 8),
    }
    assert "after 3 steps, first at row 2. If that is a time-out, pass --truncated terminals" in warnings(
        arrays(**named)
    )
    assert arrays({"truncated": "terminals"}, **named).arrays().truncations.sum() == 3


@pytest.mark.parametrize(
    ("column", "values", "finding"),
    [
        ("reset", "001000", "reset was not used, and is set inside an episode 1 time, first at line 4"),
        ("is_terminal", "000001", "pass --terminated is_terminal"),
        (
            "run_id",
            "111222",
            "changes inside an episode 1 time, first at line 4. To use it, pass --episode run_id",
        ),
    ],
)
def test_a_flag_that_was_not_used(column, values, finding):
    rows = " | ".join(f"{row},{value}" for row, value in enumerate(values))
    assert finding in warnings(table(f"obs,{column} | {rows}"))


def test_calling_terminals_time_outs_keeps_the_others():
    stored = arrays(
        {"truncated": "terminals"}, observations=np.arange(6.0), terminals=on(6, 1), timeouts=on(6, 3)
    )
    assert episodes(stored) == [[0, 1], [2, 3], [4, 5]]


def test_options_without_an_effect():
    found = warnings(arrays({"reward_on_arrival": True, "decimal": ","}, obs=np.arange(3.0)))
    assert ("--reward-on-arrival had no effect" in found, "--decimal had no effect" in found) == (True, True)
    with pytest.raises(DatasetError, match="--image-size is for frames"):
        arrays({"image_size": 8}, obs=np.arange(3.0))


def test_columns_are_matched_by_name_across_files_and_to_their_next_ones():
    Path("a.csv").write_text("obs_x,obs_y,obs_next_y,obs_next_x\n1,100,200,2\n")
    Path("b.csv").write_text("obs_y,obs_x,obs_next_x,obs_next_y\n100,1,2,200\n")
    assert imported(["a.csv", "b.csv"], obs="obs*").arrays().observations.tolist() == [[1, 100], [2, 200]] * 2


def test_options_for_a_table_leave_a_known_layout_beside_it_alone():
    Path("a.csv").write_text("x\n0\n1\n")
    np.savez("b.npz", obs=[[5.0], [6.0]], episode_starts=[1, 0])
    assert episodes(imported(["a.csv", "b.npz"], obs="x")) == [[0, 1], [5, 6]]


@pytest.mark.parametrize(
    ("text", "obs", "first"),
    [
        ("obs_x,obstacle_hit,observer | 3,0,7 | 4,1,7", None, [3]),
        ("obsPos,obs1,obsolete | 3,0,7 | 4,1,7", None, [3, 0]),
        ("0,1 | 0.5,1.5 | 2.5,3.5", "0,1", [0.5, 1.5]),
        (",0,1,2 | 0,0.5,1.5,9.0 | 1,2.5,3.5,9.0", "0,1,2", [0.5, 1.5, 9]),
        (",0,1,2 | 0,0.5,1.5,9.0 | 1,2.5,3.5,9.0", "1-3", [0.5, 1.5, 9]),
        ("# x y z | 1 10 100 | 2 20 200", "x,y,z", [1, 10, 100]),
        ("obs_x,obs_grip | 0.5,False | 1.5,True", None, [0.5, 0]),
        ('t,obs | 0,"[ 0.5 10.\n  2. ]" | 1,[1. 2. 3.]', None, [0.5, 10, 2]),
        ('t,obs | 0,"[np.float32(0.5), np.float32(1)]" | 1,"array([1., 2.], dtype=float32)"', None, [0.5, 1]),
    ],
)
def test_the_first_observation(text, obs, first):
    assert table(text, obs=obs).arrays().observations[0].tolist() == first


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("t,obs | 0,[1. 2. ... 9.] | 1,[1. 2. ... 9.]", "log.csv", "no row of numbers|tolist"),
        ("t,obs | 0,[1 2] | 1,[1 2 3]", "log.csv", "line 3: obs is ragged"),
        ('{"t": 0, "obs": [1]} | {"t": 1, "obs": [', "log.jsonl", "not JSON"),
        ('{"type": "SampleBatch", "eps_id": [0], "obs": "BCJNGGhA"}', "log.json", "pickled"),
        ("[" * 100_000, "log.json", "nested"),
        ('{"obs": ' + "[" * 40 + "1" + "]" * 40 + "}", "log.jsonl", "nested more than 32 deep"),
        ('obs,reward | "{""x"": [1]}",0 | "{""x"": [2]}",0', "log.csv", "line 2: column obs holds objects"),
    ],
    ids=range(7),
)
def test_a_refusal_names_its_cause(text, name, message):
    with pytest.raises(DatasetError, match=message):
        table(text, name)


def test_a_refusal_suggests_no_command_that_fails():
    pq.write_table(pa.table({"item": [b"\x81abc"] * 3}), "episodes.parquet")
    pq.write_table(pa.table({"eps_id": [0, 0], "obs": ["BCJN"] * 2}), "packed.parquet")
    pq.write_table(pa.table({"words": ["a", "b"]}), "words.parquet")
    Path("robot/meta").mkdir(parents=True)
    Path("robot/meta/info.json").touch()
    Path("log.csv").write_text("x,y\n0,0\n1,1\n")
    causes = {"episodes.parquet": "msgpack", "packed.parquet": "pickled", "robot": "info.json: it is empty"}
    for name, cause in (causes | {"words.parquet": "--obs", "log.csv": "--obs"}).items():
        with pytest.raises(DatasetError, match=cause) as refusal:
            imported(name)
        assert "Try:" not in str(refusal.value)


def test_a_terminal_flag_does_not_hide_that_time_outs_are_unmarked():
    assert "nothing marks time-outs" in warnings(table("obs,reward,terminated | 0,0,0 | 1,0,0 | 2,0,0"))


def test_a_dry_run_prints_no_terminal_escape(capsys):
    Path("log.csv").write_text("demonstrator,obs\n\x1b[2Jann,0\n\x1b[2Jann,1\n")
    af_datasets.import_logs("log.csv", "", dry_run=True)
    assert r"demonstrators: \x1b[2Jann" in capsys.readouterr().out


def test_each_episode_may_be_its_own_demonstrator():
    stored = table("who,obs | a,0 | a,1 | b,5 | b,6", episode="who", demonstrator="who")
    assert (stored.manifest.demonstrators, episodes(stored)) == (["a", "b"], [[0, 1], [5, 6]])


def test_masks_name_demonstrators():
    named = {f"data/demo_{n}/obs/x": [n, n + 0.5] for n in (0, 2, 10)}
    named |= {"mask/better": [b"demo_0", b"demo_10"], "mask/worse": [b"demo_2"], "mask/train": [b"demo_2"]}
    stored = arrays({"demonstrator": "mask/better,mask/worse"}, **named)
    assert (stored.manifest.demonstrators, stored.arrays().demonstrator_ids.tolist()) == (
        ["better", "worse"],
        [0, 1, 0],
    )
    with pytest.raises(DatasetError, match="demo_2, row 0: it is in mask/train and mask/worse"):
        arrays({"demonstrator": "mask"}, **named)


def test_an_array_a_channel():
    np.savez("log.npz", q=[0.0, 1], dq=[5.0, 6])
    assert imported("log.npz").arrays().observations.tolist() == [[0, 5], [1, 6]]


def test_an_unknown_layout_gives_a_command_that_runs_and_stores_nothing(root):
    np.savez("my log.npz", **{"joint's": np.arange(15.0).reshape(5, 3), "torque": np.zeros(5)})
    with pytest.raises(DatasetError, match=r"joint's \(5, 3\), torque \(5,\)") as refusal:
        imported("my log.npz")
    printed = afbench(*shlex.split(str(refusal.value).partition("Try: ")[2])[1:]).stdout
    assert ("Would import 4 steps in 1 episode" in printed, "[0. 1. 2.]" in printed) == (True, True)
    assert not minari.list_local_datasets()


def test_a_heavy_reader_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(DatasetError, match=r"af-envs\[logs\]"):
        table("", "log.parquet")
    assert episodes(table("obs | 0 | 1")) == [[0, 1]]


def test_minari_knows_our_namespaces_and_can_list_them_all(root):
    Path("log.csv").write_text("obs\n0\n1\n")
    af_datasets.import_logs("log.csv", "lab/arm/log-v0")
    with pytest.raises(DatasetError, match="one letter"):
        af_datasets.import_logs("log.csv", "a/log-v0")
    assert minari.namespace.list_local_namespaces() == ["lab", "lab/arm"]
    assert list(minari.list_local_datasets()) == ["lab/arm/log-v0"]
