"""Random episodes, written in every layout, come back as they were."""

import csv
import gzip
import json
import lzma
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from importing_helpers import imported, returns, write_lerobot


@dataclass
class Episode:
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool

    def flags(self, on=True):
        return (np.arange(len(self.rewards)) == len(self.rewards) - 1) & on

    def steps(self):
        """One row a step, with its next observation."""
        return {
            "observations": self.observations[:-1],
            "next_observations": self.observations[1:],
            "actions": self.actions,
            "rewards": self.rewards,
            "terminals": self.flags(self.terminated),
            "timeouts": self.flags(not self.terminated),
        }

    def padded(self):
        """One row an observation. The last row's step is made up, and leads nowhere."""
        return {
            "observations": self.observations,
            "actions": np.vstack([self.actions, [[9, 9]]]),
            "rewards": np.append(self.rewards, 9),
        }

    def ends(self):
        return np.arange(len(self.observations)) == len(self.rewards)

    def records(self, number):
        for t, observation in enumerate(self.observations.tolist()):
            is_step = t < len(self.rewards)
            yield {
                "episode": number,
                "t": t,
                "obs": observation,
                "action": self.actions[t].tolist() if is_step else None,
                "reward": float(self.rewards[t]) if is_step else None,
                "terminated": self.terminated and t == len(self.rewards) - 1,
            }


@st.composite
def episodes(draw):
    rng, size = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 3))
    return [
        Episode(
            rng.normal(size=(steps + 1, size)), rng.normal(size=(steps, 2)), rng.normal(size=steps), ended
        )
        for steps, ended in draw(
            st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=2, max_size=12)
        )
    ]


def joined(parts):
    parts = list(parts)
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def records(all_episodes):
    return [record for number, episode in enumerate(all_episodes) for record in episode.records(number)]


def hdf5(path, arrays):
    path.parent.mkdir(exist_ok=True, parents=True)
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def npz(path, arrays):
    path.parent.mkdir(exist_ok=True, parents=True)
    np.savez(path, **arrays)
    return path


def d4rl(folder, own):
    return hdf5(folder / "a.hdf5", joined(e.steps() for e in own))


def npy_files(folder, own):
    for key, array in joined(e.steps() for e in own).items():
        np.save(folder / key, array)
    return folder


def d3rlpy_1(folder, own):
    parts = (e.padded() | {"episode_terminals": e.ends(), "terminals": e.ends() & False} for e in own)
    return hdf5(folder / "a.h5", joined(parts))


def d3rlpy_2(folder, own):
    arrays = {
        f"{key}_{n}": array
        for n, e in enumerate(own)
        for key, array in (e.padded() | {"terminated": False}).items()
    }
    return hdf5(folder / "a.h5", arrays | {"num_episodes": len(own), "columns": [b"observations"]})


def stable_baselines(folder, own):
    return npz(folder / "a.npz", joined(e.padded() | {"episode_starts": e.ends()[::-1]} for e in own))


def imitation_npz(folder, own):
    arrays = joined({"obs": e.observations, "acts": e.actions, "rews": e.rewards} for e in own)
    return npz(folder / "a.npz", arrays | {"indices": np.cumsum([len(e.rewards) for e in own])[:-1]})


def imitation_arrow(folder, own):
    rows = [
        {
            "obs": e.observations.tolist(),
            "acts": e.actions.tolist(),
            "rews": e.rewards.tolist(),
            "terminal": False,
        }
        | {"infos": ["{}"] * len(e.rewards)}
        for e in own
    ]
    table = pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(str(folder / "data-00000-of-00001.arrow"), table.schema) as writer:
        writer.write_table(table)
    (folder / "state.json").write_text("{}")
    return folder


def robomimic(folder, own):
    names = {
        "observations": "obs/pos",
        "next_observations": "next_obs/pos",
        "actions": "actions",
        "rewards": "rewards",
    }
    arrays = {
        f"data/demo_{n}/{name}": e.steps()[key] for n, e in enumerate(own) for key, name in names.items()
    }
    return hdf5(folder / "a.hdf5", arrays | {f"data/demo_{n}/dones": e.flags() for n, e in enumerate(own)})


def with_final_observation(episode):
    flags = {
        "terminations": episode.flags(episode.terminated),
        "truncations": episode.flags(not episode.terminated),
    }
    return flags | {
        "observations": episode.observations,
        "actions": episode.actions,
        "rewards": episode.rewards,
    }


def minari_0_4(folder, own):
    arrays = {
        f"episode_{n}/{key}": a for n, e in enumerate(own) for key, a in with_final_observation(e).items()
    }
    return hdf5(folder / "data/main_data.hdf5", arrays).parents[1]


def a_folder_an_episode(folder, own):
    for number, episode in enumerate(own):
        npz(folder / f"episode_{number}/trajectory.npz", with_final_observation(episode))
        (folder / f"episode_{number}/preview.png").touch()
    return folder


def aloha(folder, own):
    for number, episode in enumerate(own):
        arrays = episode.padded()
        hdf5(folder / f"episode_{number}.hdf5", {"observations/qpos": arrays.pop("observations")} | arrays)
    return folder


def dreamer(folder, own):
    for number, e in enumerate(own):
        arrays = {"action": np.vstack([[[0, 0]], e.actions]), "reward": np.append(0, e.rewards)}
        flags = {"is_first": e.ends()[::-1], "is_last": e.ends(), "is_terminal": e.ends() & e.terminated}
        npz(folder / f"{number}.npz", {"observation": e.observations} | arrays | flags)
    return folder


def rlds(folder, own):
    parts = []
    for e in own:
        flags = {"is_first": e.ends()[::-1], "is_last": e.ends(), "is_terminal": e.ends() & e.terminated}
        parts.append({key[:-1]: array for key, array in e.padded().items()} | flags)
    return hdf5(folder / "a.h5", joined(parts))


def lerobot(version):
    def write(folder, own):
        names = {"observations": "observation.state", "actions": "action", "rewards": "next.reward"}
        return write_lerobot(folder, version, [{names[key]: a for key, a in e.padded().items()} for e in own])

    return write


def parquet(folder, own):
    pq.write_table(pa.Table.from_pylist(records(own)[::-1]), folder / "a.parquet")
    return folder / "a.parquet"


def json_lines(folder, own):
    with lzma.open(folder / "a.jsonl.xz", "wt") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records(own))
    return folder / "a.jsonl.xz"


def json_episodes(folder, own):
    lists = [{key: array.tolist() for key, array in with_final_observation(e).items()} for e in own]
    (folder / "a.json").write_text(json.dumps(lists, indent=1))
    return folder / "a.json"


def rllib(folder, own):
    names = ["obs", "new_obs", "actions", "rewards", "terminateds", "truncateds"]
    columns = joined(
        dict(zip(names, e.steps().values(), strict=True))
        | {"eps_id": np.full(len(e.rewards), n), "t": np.arange(len(e.rewards)), "action_prob": e.rewards}
        for n, e in enumerate(own)
    )
    with (folder / "a.json").open("w") as file:
        for start in range(0, len(columns["t"]), 4):
            batch = {key: array[start : start + 4].tolist() for key, array in columns.items()}
            print(json.dumps({"type": "SampleBatch"} | batch), file=file)
    return folder / "a.json"


def vectors_in_cells(folder, own):
    with gzip.open(folder / "a.csv.gz", "wt", newline="") as file:
        writer = csv.DictWriter(file, records(own)[0])
        writer.writeheader()
        writer.writerows(sorted(records(own), key=lambda record: record["t"]))
    return folder / "a.csv.gz"


def a_column_a_coordinate(folder, own):
    columns = {key: np.reshape(a, (len(a), -1)) for key, a in joined(e.steps() for e in own).items()}
    names = {"observations": "obs_{}", "next_observations": "next_obs_{}", "actions": "action_{}"}
    header = [names.get(key, key).format(at) for key, a in columns.items() for at in range(a.shape[1])]
    np.savetxt(folder / "a.tsv", np.hstack(list(columns.values())), delimiter="\t", header="\t".join(header))
    return folder / "a.tsv"


def dreamer_3(folder, own):
    """Two workers' chunks of three rows. A row holds the reward into it and the action out of it."""
    for worker, share in enumerate((own[: len(own) // 2], own[len(own) // 2 :])):
        steps = joined(
            {"vector": e.observations, "action": np.vstack([e.actions, [[0, 0]]])}
            | {"reward": np.append(0, e.rewards), "stepid": np.zeros((len(e.observations), 20), np.uint8)}
            | {"is_first": e.ends()[::-1], "is_last": e.ends(), "is_terminal": e.ends() & e.terminated}
            for e in share
        )
        for start in range(0, len(steps["reward"]), 3):
            chunk = {key: array[start : start + 3] for key, array in steps.items()}
            name = f"2026T{start:06}-w{worker}c{start}-w{worker}c{start + 3}-{len(chunk['reward'])}.npz"
            npz(folder / name, chunk)
    return folder


def v_d4rl(folder, own):
    parts = (
        {"observation": e.observations, "action": np.vstack([[[0, 0]], e.actions])}
        | {"reward": np.append(0, e.rewards), "discount": 1.0 - (e.ends() & e.terminated)}
        | {"step_type": 1.0 + e.ends() - e.ends()[::-1]}
        for e in own
    )
    return hdf5(folder / "a.hdf5", joined(parts))


def d3rlpy_0(folder, own):
    parts = (
        e.padded()
        | {"rewards": np.append(0, e.rewards), "episode_terminals": e.ends()}
        | {"terminals": e.ends() & e.terminated}
        for e in own
    )
    return hdf5(folder / "a.h5", joined(parts) | {"create_mask": False})


def libero(folder, own):
    """Its observations follow the row's action."""
    arrays = {
        f"data/demo_{n}/{key}": array
        for n, e in enumerate(own)
        for key, array in {
            "obs/pos": e.observations,
            "robot_states": e.observations,
            "actions": np.vstack([[[9, 9]], e.actions]),
            "rewards": np.append(0, e.rewards),
            "dones": e.ends() & e.terminated,
        }.items()
    }
    return hdf5(folder / "a.hdf5", arrays)


def pusht_for_lerobot(folder, own):
    """Its last frame is the final observation, with a copy of the last reward and flag."""
    episodes = [
        {"observation.state": e.observations, "action": e.padded()["actions"]}
        | {"next.reward": np.append(e.rewards, e.rewards[-1]), "next.done": np.append(e.flags(), True)}
        for e in own
    ]
    return write_lerobot(folder, 2, episodes)


def diffusion_policy(version):
    def write(folder, own):
        arrays = joined(e.padded() for e in own)
        root = zarr.open_group(folder / "replay.zarr", mode="w", zarr_format=version)
        for name, key in {"state": "observations", "action": "actions", "reward": "rewards"}.items():
            root[f"data/{name}"] = arrays[key]
        root["meta/episode_ends"] = np.cumsum([len(e.observations) for e in own])
        return folder / "replay.zarr"

    return write


def final_rows_among_the_steps(folder, own):
    return npz(folder / "a.npz", joined(map(with_final_observation, own)))


def step_records(episode):
    columns = {key: array.tolist() for key, array in episode.steps().items()}
    return [dict(zip(columns, step, strict=True)) for step in zip(*columns.values(), strict=True)]


def json_steps(folder, own):
    whole = {"name": "a", "episodes": [{"id": n, "steps": step_records(e)} for n, e in enumerate(own)]}
    (folder / "a.json").write_text(json.dumps(whole))
    return folder / "a.json"


def json_lists_of_steps(folder, own):
    (folder / "a.json").write_text(json.dumps([step_records(e) for e in own]))
    return folder / "a.json"


def parquet_steps(folder, own):
    pq.write_table(pa.Table.from_pylist([{"steps": step_records(e)} for e in own]), folder / "a.parquet")
    return folder / "a.parquet"


def shards_of(rows, folder):
    for start in range(0, len(rows), 3):
        (folder / f"{start}.jsonl").write_text("\n".join(map(json.dumps, rows[start : start + 3])))
    return folder


def shards_with_next_observations(folder, own):
    return shards_of([{"episode": n} | step for n, e in enumerate(own) for step in step_records(e)], folder)


def shards_with_a_clock(folder, own):
    return shards_of(sorted(records(own), key=lambda record: record["t"]), folder)


TELL_TERMINATIONS = [d4rl, npy_files, minari_0_4, a_folder_an_episode, dreamer, rlds, parquet, json_lines]
TELL_TERMINATIONS += [json_episodes, rllib, vectors_in_cells, a_column_a_coordinate]
TELL_TERMINATIONS += [dreamer_3, v_d4rl, d3rlpy_0, libero, final_rows_among_the_steps, json_steps]
TELL_TERMINATIONS += [json_lists_of_steps, parquet_steps, shards_with_next_observations, shards_with_a_clock]
OTHERS = [d3rlpy_1, d3rlpy_2, stable_baselines, imitation_npz, imitation_arrow, robomimic, aloha]
LAYOUTS = {write.__name__: write for write in [*TELL_TERMINATIONS, *OTHERS, pusht_for_lerobot]}
LAYOUTS |= {f"{write.__name__}_{v}": write(v) for write in (lerobot, diffusion_policy) for v in (2, 3)}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=8)
@given(own=episodes())
def test_the_same_episodes_come_back(layout, own):
    with tempfile.TemporaryDirectory() as folder:
        stored = imported(LAYOUTS[layout](Path(folder), own))
    data = stored.arrays()
    assert np.diff(data.episode_bounds).tolist() == [len(episode.rewards) for episode in own]
    assert np.array_equal(data.observations, np.concatenate([episode.observations for episode in own]))
    assert np.array_equal(data.rewards, np.concatenate([episode.rewards for episode in own]))
    assert np.array_equal(stored.ground_truth().actions, np.concatenate([episode.actions for episode in own]))
    ended = [episode.terminated and LAYOUTS[layout] in TELL_TERMINATIONS for episode in own]
    assert data.terminations[data.episode_bounds[1:] - 1].tolist() == ended


class Unfinished(Episode):
    """As most libraries log it: a row a step, and no observation after the last."""

    def steps(self):
        return {key: array for key, array in super().steps().items() if key != "next_observations"}

    def records(self, number):
        return list(super().records(number))[:-1]


def renamed(episode, **names):
    return {name: episode.steps()[key] for key, name in names.items()}


def unfinished_d3rlpy_1(folder, own):
    parts = (e.steps() | {"episode_terminals": e.flags()} for e in own)
    return hdf5(folder / "a.h5", joined(parts) | {"version": "1.0"})


def unfinished_d3rlpy_2(folder, own):
    arrays = {
        f"{key}_{n}": e.steps()[key]
        for n, e in enumerate(own)
        for key in ("observations", "actions", "rewards")
    }
    flags = {f"terminated_{n}": True for n in range(len(own))}
    return hdf5(folder / "a.h5", arrays | flags | {"num_episodes": len(own), "columns": [b"observations"]})


def unfinished_lerobot(flag):
    names = {"observations": "observation.state", "actions": "action", "rewards": "next.reward"}
    return lambda folder, own: write_lerobot(folder, 3, [renamed(e, **names, terminals=flag) for e in own])


def unfinished_robomimic(folder, own):
    arrays = {
        f"data/demo_{n}/{key}": array
        for n, e in enumerate(own)
        for key, array in renamed(e, observations="obs/pos", actions="actions", rewards="rewards").items()
    }
    passing = {f"data/demo_{n}/dones": (e.rewards > 0) | e.flags() for n, e in enumerate(own)}
    return hdf5(folder / "a.hdf5", arrays | passing)


def unfinished_zarr(folder, own):
    root = zarr.open_group(folder / "a.zarr", mode="w")
    for key, array in joined(e.steps() for e in own).items():
        root[key] = array
    return folder / "a.zarr"


def unfinished_success(folder, own):
    rows = [row | {"success": row.pop("terminated")} for row in records(own)]
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "a.jsonl"


def unfinished_with_null(folder, own):
    rows = [
        step | {"next_observations": None if step["terminals"] else following.tolist()}
        for e in own
        for step, following in zip(step_records(e), e.observations[1:], strict=True)
    ]
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "a.jsonl"


UNFINISHED = [d4rl, npy_files, parquet, json_lines, vectors_in_cells, a_column_a_coordinate, json_steps]
UNFINISHED += [json_lists_of_steps, parquet_steps, shards_with_a_clock, unfinished_d3rlpy_1, unfinished_zarr]
UNFINISHED += [unfinished_d3rlpy_2, unfinished_robomimic, unfinished_success, unfinished_with_null]
WITH_TERMINAL_FLAGS = {write.__name__: write for write in UNFINISHED}
WITH_TERMINAL_FLAGS |= {flag: unfinished_lerobot(flag) for flag in ("next.done", "next.success")}


@pytest.mark.parametrize("layout", WITH_TERMINAL_FLAGS)
@settings(max_examples=8)
@given(own=episodes().filter(lambda own: len(own[0].rewards) > 1))
def test_each_return_is_the_logs_without_final_observations(layout, own):
    own = [Unfinished(e.observations, e.actions, e.rewards, terminated=True) for e in own]
    with tempfile.TemporaryDirectory() as folder:
        stored = imported(WITH_TERMINAL_FLAGS[layout](Path(folder), own))
    data, ends = stored.arrays(), np.concatenate([episode.flags() for episode in own])
    assert returns(stored) == pytest.approx([episode.rewards.sum() for episode in own])
    assert data.terminations.tolist() == (~data.has_next).tolist() == ends.tolist()
    assert np.array_equal(data.observations[data.rows], np.concatenate([e.observations[:-1] for e in own]))
    assert np.array_equal(stored.ground_truth().actions, np.concatenate([episode.actions for episode in own]))
