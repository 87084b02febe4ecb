"""A suite of instances and budgets, through submit, sweep, verify, compare and the site."""

import csv
import io
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from af_bench import BenchError, evaluate, suite_runs, suite_tasks
from af_bench.comparing import paper
from af_bench.comparing.exports import as_csv
from af_bench.comparing.sources import gather
from af_bench.errors import RejectedError
from af_bench.site import questions
from af_bench.site.boards import rankings
from af_bench.site.building import build
from af_bench.site.standings import standings_under
from af_bench.submissions.checking import check
from af_bench.submissions.entries import Entry
from af_bench.submissions.rerunning import _lower_score
from af_bench.submissions.submitting import Request, submit
from af_bench.suites import SUITES
from af_bench.sweeps.plan import read_jobs
from af_datasets.tasks.entries import TASKS
from helpers import afbench

BUDGETS, INSTANCES = (4, 16, 64), 2
SMALL = {"steps": 1500, "evaluation_episodes": 5, "label_budget": 16, "label_budgets": BUDGETS}
ENTRIES = [
    replace(TASKS["af/chance/easy-v0"], mix="tiny", **SMALL),
    replace(TASKS["af/chance/easy-v0"], mix="episodic", labels_in="episodes", seed=9, **SMALL),
]
FIRST, SECOND = (task.id for task in ENTRIES)


@pytest.fixture(autouse=True)
def tiny_suite(monkeypatch):
    for task in ENTRIES:
        monkeypatch.setitem(TASKS, task.id, task)
    monkeypatch.setattr("af_bench.evaluation.testbed.TRIES", 1)  # no precision is read here
    monkeypatch.setattr("af_bench.metrics.reachability.EDGES", 30)
    monkeypatch.setitem(SUITES, "tiny", dict.fromkeys([FIRST, SECOND], INSTANCES))
    monkeypatch.setitem(questions.OF_SUITES, "tiny", "")


@pytest.fixture
def entered(tmp_path_factory):
    """Copies an entry into the working folder. Each is made once."""
    root = tmp_path_factory.getbasetemp() / "tiny-entries"

    def copy(agent, labels=None):
        if not (root / "tiny" / agent).exists():
            submit(Request(agent, "tiny", agent, "", None, labels, None, {}), None, "cpu", root)
        return shutil.copytree(root / "tiny" / agent, Path("entries/tiny", agent))

    return copy


def finding(folder, rerun=False):
    return next(check([folder], None, 0, rerun, False))


def test_instance_k_is_run_with_seed_k_at_every_budget():
    runs = [run for run in suite_runs("tiny", instances=[0, 100]) if run.task == FIRST]
    assert {(run.dataset, run.seed) for run in runs} == {(FIRST, 0), ("af/chance/tiny-instance100-v0", 100)}
    assert sorted(run.labels for run in runs) == sorted(BUDGETS * 2)
    assert {run.seed for run in suite_runs("tiny")} == {0, 1}


def test_a_suite_of_one_instance_is_a_list_of_runs_too():
    assert suite_runs("grid") == [(task, task, seed, 64) for task in suite_tasks("grid") for seed in range(5)]
    others = suite_runs("challenge", instances=[100, 101])
    assert (len(others), others[5].dataset, others[5].seed) == (80, "af/chance/easy-instance101-v0", 0)


@pytest.mark.parametrize(
    ("suite", "instances"), [("grid", [100]), ("tiny", []), ("tiny", [3, 3]), ("tiny", [-1]), ("tiny", 100)]
)
def test_bad_instances_are_refused(suite, instances):
    with pytest.raises(BenchError, match="instances"):
        suite_runs(suite, instances)


def test_submit_resumes_and_says_what_is_left_and_verify_what_is_missing(capsys):
    request = Request("random", "tiny", "dice", "", None, None, None, {})
    folder = submit(request, ["chance-tiny"], "cpu", Path("entries"))
    told = capsys.readouterr().err
    assert re.search(r"5 of 6 runs are left, which will take about \d+ seconds", told)
    assert "lacks 6 of the 12 runs of tiny, on chance-episodic" in finding(folder).incomplete
    assert finding(folder).incomplete in told
    assert [row[0].text for row in rankings(standings_under(folder))[0].rows] == ["unranked"]

    submit(request, None, "cpu", Path("entries"))
    told = capsys.readouterr().err
    assert (told.count("Fitting"), "incomplete" in told, finding(folder).incomplete) == (6, False, None)


def test_each_run_is_what_afbench_run_gives_and_is_action_free(entered):
    results = Entry.read(entered("nn")).runs
    assert [(own.dataset, own.seeds[0].seed, own.labels_used) for own in results] == [
        run[1:] for run in suite_runs("tiny")
    ]
    run = suite_runs("tiny")[-1]
    again = evaluate("nn", run.dataset, seeds=[run.seed], labels=run.labels)
    assert (again["return"], again["labels_in"]) == (results[-1].return_, "episodes")
    assert {own.track for own in results} == {"action-free"} == {again["track"]}


def test_the_site_and_compare_rank_by_the_mean_over_instances_and_budgets(entered, monkeypatch):
    folders = [entered("nn"), entered("afscq"), entered("random", labels=0), entered("scql")]
    assert [len(Entry.read(folder).runs) for folder in folders] == [12, 12, 4, 4]
    nn, afscq = (np.array([run.score for run in Entry.read(folder).runs]) for folder in folders[:2])

    free, ceiling = rankings(standings_under(Path("entries")))
    means = {row[1].text: row[free.header.index("mean")].value for row in free.rows}
    assert (means["nn"], ceiling.rows[0][0].text) == (pytest.approx(nn.mean()), "1")
    assert list(means.values()) == sorted(means.values(), reverse=True)

    methods, tasks, _ = gather(list(map(str, folders[:2])), None)
    rows = list(csv.DictReader(io.StringIO(as_csv([paper.comparison(methods, tasks, "")]))))
    assert [row["labels"] for row in rows[::2]] == ["mean of 4, 16, 64", "4", "16", "64"]
    gaps = (nn - afscq).reshape(2, len(BUDGETS), INSTANCES)
    differences = [float(row["paired difference (nn - row)"]) for row in rows[1::2]]
    assert differences == pytest.approx([gaps.mean(), *gaps.mean(axis=(0, 2))])
    assert "warning" not in rows[0]

    monkeypatch.setattr("af_bench.site.building.worlds", lambda _: {})
    pages = build(Path("entries"), Path("pages")).parent
    pictures = re.findall(r'src="(plots/[^"]+)"', (pages / "index.html").read_text(encoding="utf-8"))
    assert pictures == [f"plots/{name}-curve.svg" for name in ("tiny", "chance-tiny", "chance-episodic")]
    for picture in ((pages / own).read_text(encoding="utf-8") for own in pictures):
        assert [f">{name}" in picture for name in ("nn<", "ceiling: ", "gap<", "random<")] == [True] * 3 + [
            False
        ]


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (lambda runs: runs[0].update(labels_allowed=5), "Wrong budget"),
        (lambda runs: [run.update(labels_allowed=None) for run in runs], "Wrong budget"),
        (lambda runs: runs[0].update(labels_allowed=0), "One configuration"),
        (lambda runs: runs[1].update(source_sha256="0" * 64), "One configuration"),
        (lambda runs: runs[1].update(dataset="af/chance/tiny-instance7-v0"), "not in the suite"),
        (lambda runs: runs[1]["seeds"][0].update(seed=0), "hand-picked seeds"),
        (lambda runs: runs[-1].update(labels_in="steps"), "Wrong labels"),
        (lambda runs: runs.append(runs[0]), "more than one result"),
    ],
)
def test_an_entry_is_held_to_the_suites_runs(entered, tamper, reason):
    path = entered("nn") / "submission.json"
    entry = json.loads(path.read_text())
    tamper(entry["results"])
    path.write_text(json.dumps(entry))
    with pytest.raises(RejectedError, match=reason):
        Entry.read(path.parent)


@pytest.mark.parametrize(("losses", "status"), [([40, -40], "reproduced"), ([9, 8], "replayed")])
def test_a_rerun_judges_a_tasks_runs_together(entered, losses, status, monkeypatch):
    def rerun(run, seeds):
        result = run.model_dump()
        result["seeds"][0]["score"] -= losses[run.seeds[0].seed]
        return result

    monkeypatch.setattr("af_bench.submissions.rerunning._rerun", rerun)
    assert finding(entered("nn"), rerun=True).verdict.status == status


@pytest.mark.parametrize(("fresh", "is_lower"), [([0, 40, 80], False), ([-90, -80, -70], True)])
def test_the_seeds_of_a_rerun_are_not_paired_with_the_entrys(fresh, is_lower):
    stated, again = (
        {"score": np.mean(scores), "seeds": [{"score": score} for score in scores]}
        for scores in ([10, 50, 90], fresh)
    )
    assert bool(_lower_score([(stated, again)])) == is_lower


def test_a_sweep_takes_a_suite_on_other_instances():
    Path("sweep.toml").write_text('agents = ["nn", "scql"]\nsuite = "tiny"\ninstances = [100, 101]')
    jobs = read_jobs(Path("sweep.toml"))
    runs = {
        agent: [(j.dataset, j.seed, j.labels) for j in jobs if j.agent == agent] for agent in ("nn", "scql")
    }
    assert sorted(runs["nn"]) == sorted(run[1:] for run in suite_runs("tiny", [100, 101]))
    assert sorted(runs["scql"]) == sorted({(dataset, seed, None) for dataset, seed, _ in runs["nn"]})
    assert len({job.file(Path()) for job in jobs}) == len(jobs)


@pytest.mark.parametrize(
    "text", ["", 'suite = "grid"\ndatasets = ["af/grid-*"]', 'suite = "grid"\nseeds = [1]', 'suite = "grids"']
)
def test_a_sweep_names_a_suite_or_datasets(text):
    Path("sweep.toml").write_text(f'agents = ["random"]\n{text}')
    with pytest.raises(BenchError, match="suite"):
        read_jobs(Path("sweep.toml"))


STEADY = """
import choice

class Steady:
    def fit(self, data, grounding, seed): ...
    def act(self, observation):
        return choice.ACTION
"""


@pytest.mark.parametrize(
    "command",
    [
        ("sweep", "sweep.toml", "--out", "kept"),
        pytest.param(
            (
                "submit",
                "steady:Steady",
                "grid",
                "--task=grid-stitch",
                "--code=https://example.org",
                "--out=kept",
            ),
            marks=pytest.mark.slow,
        ),
    ],
    ids=["sweep", "submit"],
)
def test_an_edited_agent_keeps_no_old_score(command):
    Path("steady.py").write_text(STEADY)
    Path("sweep.toml").write_text(
        'agents = ["steady:Steady"]\ndatasets = ["af/grid-stitch/diverse-v0"]\nseeds = [0]\n'
        'hide_ids = true\nlabels_in = "episodes"\noutside_data = "--help"'
    )
    seen = []
    for text in ("ACTION = 0", "ACTION = 1  # edited"):
        Path("choice.py").write_text(text)
        assert afbench(*command).returncode == 0
        (folder,) = {
            path.parent for name in ("result", "submission") for path in Path("kept").rglob(f"{name}.json")
        }
        entry = Entry.read(folder)
        seen.append((entry.runs[0].source_sha256, entry.trace(entry.runs[0], 0).actions[0]))
    assert ([action for _, action in seen], len({digest for digest, _ in seen})) == ([0, 1], 2)
    assert entry.submission or (entry.runs[0].hide_ids, entry.runs[0].outside_data) == (True, "--help")
