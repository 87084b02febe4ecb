"""What docs/architecture.md and CONTRIBUTING.md promise of the tree, beyond import-linter's layers."""

import re
import shutil
from importlib.metadata import requires
from pathlib import Path

import grimp
import pytest

import af_agents
import af_bench
import af_datasets
import af_envs
import benchmarks
from af_datasets.types import atomic_write
from helpers import REPOSITORY, python, without

GRID = "af/grid-stitch/diverse-v0"
PACKAGES = af_envs, af_datasets, af_agents, af_bench, benchmarks


@pytest.mark.parametrize("agent", ["bc", "bco", "cql", "iql"])
def test_an_agent_without_a_graph_is_read_in_15_files(agent):
    graph = grimp.build_graph("af_agents", "af_datasets", "af_envs", cache_dir=None)
    own = f"af_agents.algorithms.{agent}"
    assert len(graph.find_upstream_modules(own) | {own}) <= 15


def test_the_baselines_need_no_stable_baselines3_and_the_model_free_ones_no_planner():
    code = """
        import af_agents
        from af_bench.evaluation.testbed import open_testbed
        from helpers import fitted

        testbed = open_testbed("af/point-maze/diverse-1000steps-v0")
        for name, settings in {"iql": {"critic_steps": 5}, "bco": {"inverse_steps": 5}}.items():
            fitted(name, testbed, policy_steps=5, **settings).save("agent")
            af_agents.load_agent("agent").act(testbed.data.observations[0])
        planners = "af_agents.planning", "af_agents.reachability"
        print([name for name in sys.modules if name.startswith(planners)])
        fitted("afscq", testbed)

        from af_bench.cli import main
        sys.argv[1:] = ["train-demonstrators"]
        main()
    """
    done = python(without("stable_baselines3"), code, check=False, PYTHONPATH=str(REPOSITORY / "tests"))
    assert done.stdout == "[]\n"
    assert "needs the `demonstrators` extra" in done.stderr
    assert not [line for line in requires("af-envs") if re.match("stable.baselines3.*'agents'", line)]


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_the_architecture_page_names_the_folders_that_there_are(package):
    page = (REPOSITORY / "docs" / "architecture.md").read_text(encoding="utf-8")
    (layers,) = re.findall(rf"^\| `{package.__name__}` \|(.*)", page, re.MULTILINE)
    named = set(re.findall(r"`(\w+)/`", layers))
    assert named == {path.parent.name for path in Path(package.__file__).parent.glob("*/__init__.py")}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_a_package_has_at_most_ten_loose_files(package):
    assert sum(path.is_file() for path in Path(package.__file__).parent.iterdir()) <= 10


def test_a_metric_and_a_track_take_one_place_each_and_spoil_no_verdict():
    shutil.copytree(REPOSITORY / "leaderboard" / "submissions" / "grid", "entries")
    code = f"""
        from af_bench.metrics.measure import metric
        from af_bench.records.tracks import TRACKS, Track

        @metric("episode_length", decimals=0, replayed=True, heading="length", on_site=True)
        def _episode_length(run):
            return float(len(run.rollouts[0].actions))

        TRACKS["few-labels"] = Track(4, "Saw four times the budget.")

        import json
        from pathlib import Path
        from af_bench import evaluate
        from af_bench.records.results import summarise
        from af_bench.reports.tables import comparison
        from af_bench.site.boards import task_board
        from af_bench.site.standings import standings_under
        from af_bench.submissions import verdicts
        from af_bench.submissions.checking import check
        from af_bench.submissions.entries import Entry, folders_under

        def verdict(folder):
            return next(check([Path(folder)], None, 0, False, False)).verdict

        result = evaluate("afscq", {GRID!r}, seeds=[0], labels=128, out="run", pictures=False)
        assert (result["track"], result["episode_length"]) == ("few-labels", 12), result
        sheet = comparison([result])
        assert sheet.rows[0][sheet.header.index("length")] == "12"
        assert verdict("run").status == verdict("entries/random").status == "replayed"

        assert all(verdicts.recorded(Entry.read(folder)) for folder in folders_under(Path("entries")))
        board = task_board({GRID!r}, standings_under(Path("entries")))
        assert {{row[board.header.index("length")].text for row in board.rows}} == {{"n/a"}}

        Path("run/result.json").write_text(json.dumps(result | {{"track": "action-free"}}))
        assert "Budget exceeded" in verdict("run").notes[0]
        result["seeds"][0]["episode_length"] = 3.0
        Path("run/result.json").write_text(json.dumps(result | summarise(result["seeds"])))
        print(verdict("run").notes[0])
    """
    assert "Edited figure: episode_length is 3.0, and its trace gives 12.0" in python(code).stdout


def test_a_kind_of_variant_takes_one_place(root):
    code = f"""
        import sys
        from dataclasses import replace
        from af_datasets.tasks.variants import VARIANTS, Variant

        VARIANTS["seed"] = Variant(int, lambda task, seed: replace(task, seed=seed), "seed{{}}", "[0-9]+", "")

        import af_datasets
        from af_bench.cli import main

        drawn = [af_datasets.load_arrays({GRID!r}, steps=50, seed=seed).observations for seed in (None, 7)]
        assert drawn[0].tolist() != drawn[1].tolist()
        print(af_datasets.load("af/grid-stitch/diverse-50steps-seed7-v0").id)
        sys.argv[1:] = ["data", "generate", {GRID!r}, "--seed", "8", "--steps", "50", "--diversity", "0.5"]
        main()
    """
    assert python(code).stdout.split() == [
        "af/grid-stitch/diverse-50steps-seed7-v0",
        str(root / "af/grid-stitch/diversity0_5-50steps-seed8-v0"),
    ]


def test_an_atomic_write_is_whole_or_leaves_the_old_file():
    path, plain = Path("file"), Path("plain")
    plain.write_bytes(b"")
    with atomic_write(path) as file:
        file.write(b"old")

    def interrupted():
        with atomic_write(path) as file:
            file.write(b"half of the n")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (path.read_bytes(), sorted(Path().iterdir())) == (b"old", [path, plain])
    assert path.stat().st_mode == plain.stat().st_mode
