"""Honest runs replay, and every kind of tampering is rejected with its reason."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from af_bench import evaluate
from af_bench.records import provenance
from af_bench.records.results import summarise
from af_bench.submissions import verifying
from af_bench.submissions.checking import check
from af_datasets.tasks.lookup import find_task

GRID, HOPPER = "af/grid-slip/diverse-v0", "af/hopper/diverse-2500steps-v0"
MAZE = "af/point-maze/diverse-2500steps-v0"
ON_THE_GRAPH = {"planner": "graph", "k": 8, "model_steps": 100}
RUNS = {
    "grid": {"agent": "afscq", "dataset": GRID, "seeds": [0, 1]},
    "hopper": {"agent": "afscq", "dataset": HOPPER, "seeds": [0], "settings": ON_THE_GRAPH},
    "maze": {"agent": "random", "dataset": MAZE, "seeds": [0]},
}


@pytest.fixture
def honest(tmp_path_factory):
    """Copies a run into the working folder. Each is made once, and only if a test asks for it."""
    folder = tmp_path_factory.getbasetemp() / "honest"

    def copy(name):
        if not (folder / name).exists():
            evaluate(**RUNS[name], out=folder / name, pictures=False)
        return shutil.copytree(folder / name, Path(name))

    return copy


@pytest.fixture(params=["hopper", "maze"])
def not_portable(honest, request):
    """One that balances, and one that does not."""
    return honest(request.param)


@pytest.fixture
def grid(honest):
    return honest("grid")


@pytest.fixture
def hopper(honest):
    return honest("hopper")


def verdict(folder):
    (finding,) = check([folder], None, 0, rerun=False, record=False)
    return finding.verdict.status, " ".join(finding.verdict.notes)


def rejection(folder):
    status, reason = verdict(folder)
    assert status == "rejected"
    return reason


def edit(folder, first_seed=None, **top):
    """Changes to the first seed are carried through to its score and the means, as a careful forger would."""
    result = json.loads((folder / "result.json").read_text())
    if first_seed:
        seed = result["seeds"][0]
        seed |= first_seed
        seed["score"] = find_task(result["dataset"]).score(seed["return"])
        result |= summarise(result["seeds"])
    (folder / "result.json").write_text(json.dumps(result | top))


def edit_trace(folder, **changes):
    with np.load(folder / "traces/0.npz") as stored:
        arrays = dict(stored)
    np.savez(
        folder / "traces/0.npz", **arrays | {key: change(arrays[key]) for key, change in changes.items()}
    )


def test_honest_runs_replay_exactly_without_their_agent(grid, hopper):
    edit(grid, agent="must_never_be_imported:Agent")
    assert verdict(grid) == verdict(hopper) == ("replayed", "")


@pytest.mark.parametrize("key", ["return", "success_rate", "violation_proxy", "reachability_precision"])
def test_an_edited_figure_is_caught_even_if_the_means_follow(grid, key):
    edit(grid, {key: 0.8123})
    assert f"Edited figure: {key} is 0.8123, and its trace gives" in rejection(grid)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"score": 99.0}, "the mean over its seeds"),
        ({"intervals": {}}, "the interval of return"),
        ({"first_seed": {"labels_used": 65}}, "Budget exceeded"),
        ({"first_seed": {"probes_used": 1}}, "Budget exceeded"),
        ({"first_seed": {"seed": 7}}, "hand-picked seeds"),
        ({"episodes_per_seed": 3}, "300 episodes"),
        ({"dataset_sha256": "0" * 64}, "Wrong dataset"),
        ({"dataset_sha256": "0" * 64, "dataset_origin": "local-regeneration"}, "Wrong dataset"),
        ({"dataset": "af/grid-slip/single-v0"}, "Wrong dataset"),
        ({"first_seed": {"earlier_tests": 2}}, "earlier_tests does not follow"),
        ({"return": float("nan")}, "malformed"),
        ({"agent": "a\nb"}, "printable"),
        ({"format_version": 4}, "newer af-envs"),
        ({"agent": "scql"}, "sees actions"),
        ({"agent": "af_agents.algorithms.iql:IQL"}, "sees actions"),
        ({"first_seed": {"adapts": True}}, "adapts does not follow"),
        ({"first_seed": {"edges_audited": 999}}, "edges_audited is 999"),
        ({"intervals": {str(key): [] for key in range(99_000)}}, "keys"),
        ({"settings": {"padding": "x" * 3_000_000}}, "larger than"),
    ],
)
def test_a_broken_rule_is_named(grid, changes, reason):
    edit(grid, **changes)
    assert reason in rejection(grid)


def test_a_run_that_cannot_be_replayed_is_unchecked(grid, hopper):
    edit(grid, dataset="af/hopper/diverse-999999999999steps-v0")
    shutil.rmtree(hopper / "traces")
    for folder, reason in [(grid, "neither in the catalog nor on this machine"), (hopper, "no traces")]:
        status, note = verdict(folder)
        assert (status, reason in note) == ("unchecked", True)
    edit(hopper, score=99.0)
    assert "Edited figure" in rejection(hopper)


def test_a_dropped_seed_leaves_its_trace_behind(grid):
    kept = json.loads((grid / "result.json").read_text())["seeds"][:1]
    edit(grid, **summarise(kept), seeds=kept)
    assert "hand-picked seeds" in rejection(grid)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"episode_seeds": lambda seeds: seeds + 1}, "hand-picked seeds"),
        ({"actions": lambda actions: (actions + 1) % 4}, "pisode"),
        ({"actions": lambda actions: actions + 4}, "action outside"),
        ({"actions": lambda actions: actions[:-1]}, "shape"),
        ({"lengths": lambda lengths: -lengths}, "impossible lengths"),
        ({"edges": lambda edges: edges[np.zeros(len(edges), dtype=int)]}, "repeated"),
        ({"edges": lambda edges: edges + 10**6}, "not in the dataset"),
        ({"edge_actions": lambda actions: (actions + 2) % 4}, "reachability_precision"),
        ({"actions": lambda actions: actions.astype(object)}, "not numbers"),
        ({"format_version": lambda version: version + 1}, "format version"),
    ],
)
def test_a_changed_trace_is_rejected(grid, changes, reason):
    edit_trace(grid, **changes)
    assert reason in rejection(grid)


def test_rounding_is_tolerated_and_mentioned(not_portable):
    edit_trace(not_portable, waypoints=lambda states: states * (1 + 1e-9))
    status, note = verdict(not_portable)
    assert (status, "rounding" in note) == ("replayed", True)


def test_divergence_is_drift_only_on_another_platform(not_portable):
    edit_trace(not_portable, waypoints=lambda states: np.vstack([states[:-1], states[-1] + 0.01]))
    assert "has left its traced state" in rejection(not_portable)
    edit(not_portable, hardware={"architecture": "arm64"})
    status, note = verdict(not_portable)
    assert (status, "no sign of cheating" in note) == ("drifted", True)


@pytest.mark.parametrize("part", ["dataset_sha256", "ground_truth_sha256"])
def test_other_bits_in_a_dataset_are_accepted_only_from_another_processor(hopper, part):
    edit(hopper, **{part: "0" * 64})
    assert "Wrong dataset" in rejection(hopper)
    edit(hopper, hardware=provenance.hardware() | {"rounding": "other"})
    status, note = verdict(hopper)
    assert (status, "came out otherwise" in note) == ("replayed", True)


@pytest.mark.parametrize(
    ("figures", "trace", "reason"),
    [
        ({"return": 3000.0}, {}, "Edited figure: return"),
        ({"violation_proxy": 0.0}, {}, "Edited figure: violation_proxy"),
        ({"reachability_precision": 0.5}, {}, "Edited figure: reachability_precision"),
        ({}, {"actions": lambda actions: -actions}, "No platform's rounding"),
        ({}, {"waypoints": lambda states: np.roll(states, 1, axis=0)}, "No platform's rounding"),
        ({}, {"edge_states": lambda states: states * 0}, "standing still"),
        ({}, {"edge_states": lambda states: states[1:]}, "shape"),
    ],
)
def test_claiming_another_machines_dataset_excuses_no_forgery(hopper, figures, trace, reason):
    edit(hopper, figures, ground_truth_sha256="0" * 64, hardware={"architecture": "arm64"})
    edit_trace(hopper, **trace)
    assert reason in rejection(hopper)


def test_another_platform_excuses_no_edited_figure(hopper):
    edit(hopper, {"return": 3000.0}, hardware={"architecture": "arm64"})
    assert "Edited figure: return" in rejection(hopper)


def test_drift_excuses_no_impossible_return(hopper):
    edit_trace(hopper, waypoints=lambda states: states * 1.001)
    edit(hopper, {"return": 1e6}, hardware={"architecture": "arm64"})
    assert "Impossible return" in rejection(hopper)


def test_one_edge_of_many_gives_no_precision(grid):
    edit_trace(grid, edges=lambda edges: edges[:1], edge_actions=lambda actions: actions[:1])
    edit(grid, {"reachability_precision": 1.0, "edges_audited": 1})
    assert "reachability_precision is 1.0, and its trace gives None" in rejection(grid)


def test_an_unforeseen_error_in_one_entry_stops_no_other(grid, hopper, monkeypatch):
    replay = verifying.replay_seed
    monkeypatch.setattr(
        verifying, "replay_seed", lambda on, *rest: 1 / (on.dataset_id != GRID) * replay(on, *rest)
    )
    findings = check([grid, Path("absent"), hopper], None, 0, rerun=False, record=True)
    assert {finding.folder.name: finding.verdict.status for finding in findings} == {
        "grid": "unchecked",
        "absent": "rejected",
        "hopper": "replayed",
    }
    assert [path.name for path in Path().glob("*.verdict.json")] == ["hopper.verdict.json"]
