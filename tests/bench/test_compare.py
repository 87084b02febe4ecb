"""`afbench compare`: its statistics, which runs make a row, and its exports."""

import csv
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import mannwhitneyu, trim_mean, ttest_1samp, ttest_ind, ttest_rel

from af_bench import BenchError, evaluate
from af_bench.comparing import paper
from af_bench.comparing.boards import Board, Cell
from af_bench.comparing.exports import as_csv, as_latex, as_markdown
from af_bench.comparing.figures import colours
from af_bench.comparing.sources import BASELINES_FILE, gather
from af_bench.comparing.statistics import (
    bootstrap_interval,
    interquartile_mean,
    mean_of_tasks,
    performance_profile,
    probability_of_improvement,
)
from af_bench.site.boards import rankings, task_board
from af_bench.site.standings import standings_under
from benchmarks.baselines.submit import shipped_figures
from helpers import REPOSITORY, afbench, slow_except

COMMITTED = REPOSITORY / "leaderboard" / "submissions"
STITCH, SLIP = (f"af/grid-{name}/diverse-v0" for name in ("stitch", "slip"))
HOSTILE = "=<img src=x onerror=document.title=1>$\\input{x}|"
SEEDS = st.lists(st.integers(0, 5), min_size=1, max_size=6).map(np.array)


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.floats(-100, 100)))
def test_the_interquartile_mean_is_rliables_trimmed_mean(scores):
    assert interquartile_mean(list(scores)) == pytest.approx(trim_mean(scores, 0.25, axis=None), abs=1e-6)


def test_the_interval_of_a_mean_is_students_on_one_task_and_welchs_on_two():
    first, second = np.array([1.0, 5, 2, 9, 4]), np.array([30.0, 10, 80])
    assert mean_of_tasks([first])[1] == pytest.approx(ttest_1samp(first, 0).confidence_interval())
    welch = ttest_ind(first / 2, -second / 2, equal_var=False).confidence_interval()
    assert mean_of_tasks([first, second])[1] == pytest.approx(welch)
    assert mean_of_tasks([first, second[:1]]) == (17.1, None)


def test_tasks_are_never_mixed_by_the_bootstrap():
    tasks = [np.zeros(4), np.full(4, 100.0)]
    assert [interquartile_mean(tasks), *bootstrap_interval(tasks)] == pytest.approx([50] * 3)
    low, high = bootstrap_interval([np.arange(5.0), np.arange(5.0)])
    assert 0 < low < 2 < high < 4


@given(st.lists(st.tuples(SEEDS, SEEDS), min_size=1, max_size=3))
def test_the_probability_of_improvement_is_mann_and_whitneys_averaged_over_tasks(pairs):
    chance, (low, high) = probability_of_improvement(*map(list, zip(*pairs, strict=True)))
    shares = [mannwhitneyu(ours, theirs).statistic / len(ours) / len(theirs) for ours, theirs in pairs]
    assert chance == pytest.approx(np.mean(shares))
    assert 0 <= low <= chance + 1e-9 <= high + 2e-9


def test_a_profile_weighs_tasks_alike():
    share, low, high = performance_profile([np.array([10, 90]), np.full(6, 50)], np.array([0, 30, 50, 90]))
    assert np.array([share, low, high]) == pytest.approx(
        np.array([[1, 0.75, 0.25, 0], [1, 0.5, 0, 0], [1, 1, 0.5, 0]])
    )


def test_the_shipped_figures_are_the_submissions():
    assert list(map(json.loads, BASELINES_FILE.read_text().splitlines())) == shipped_figures()


def run(out, dataset=STITCH, seeds=(0, 1), **options):
    return evaluate("afscq", dataset, seeds=seeds, out=out, pictures=False, **options)


def board(*sources, suite=None):
    methods, tasks, _ = gather(list(sources), suite)
    return paper.comparison(methods, tasks, "")


def rows(*sources, suite=None):
    return list(csv.DictReader(io.StringIO(as_csv([board(*sources, suite=suite)]))))


def table(*sources, suite=None):
    return {row["method"]: row for row in rows(*sources, suite=suite)}


def test_the_table_has_the_runs_figures_and_the_leaderboards():
    run("mine/stitch")
    slip = run("mine/slip", SLIP)
    done = afbench("compare", "mine", "bco", COMMITTED / "grid" / "scql", "--format", "csv", "--out", "paper")
    mine, bco, scql = csv.DictReader(io.StringIO(done.stdout))
    figures = [float(mine[f"grid-slip{end}"]) for end in ("", " low", " high")]
    assert figures == pytest.approx([slip["score"], *slip["intervals"]["score"]])
    (standing,) = [own for own in standings_under(COMMITTED / "grid") if own.name == "bco"]
    assert [float(bco[f"IQM{end}"]) for end in ("", " low", " high")] == [standing.iqm, *standing.interval]
    assert float(bco["P(afscq is better)"]) > 0.5 > float(scql["P(afscq is better)"])
    assert (mine["seeds"], scql["track"].split(",")[0]) == ("2", "with-actions")
    assert Path("paper/comparison.csv").read_text(encoding="utf-8") == done.stdout
    assert [path.read_bytes()[:4] for path in Path("paper").glob("*.pdf")] == [b"%PDF"] * 2


def test_seeds_are_pooled_and_counted_once_and_replaced_results_are_left_out():
    run("runs/a", seeds=[7], labels=3)
    run("runs/a", seeds=[0, 1])
    run("runs/b", seeds=[1, 2])
    assert {name: row["seeds"] for name, row in table("runs", "runs/a/result.json").items()} == {"afscq": "3"}
    assert [row["IQM low"] for row in table("runs/a/earlier/1").values()] == [""]


def test_namesakes_are_told_apart_and_label_budgets_make_one_curve():
    for name, options in {"a": {}, "b": {"labels": 8}, "c": {"settings": {"k": 5}}}.items():
        result = run(f"runs/{name}", **options)
    k = json.loads(Path("runs/a/result.json").read_text())["settings"]["k"]
    assert [(row["method"], row["labels"]) for row in rows("runs", "afscq")] == [
        (f"afscq k={k}", "64"),
        ("afscq k=5", "64"),
        ("afscq", "64"),
        (f"afscq k={k}", "8"),
    ]
    assert [sorted(own.curve(STITCH)) for own in gather(["runs"], None)[0]] == [[8, 64], [64]]

    result["seeds"][0]["score"] -= 1
    Path("runs/result.json").write_text(json.dumps(result))
    assert list(table("runs/c", "runs/result.json")) == ["afscq (runs/c)", "afscq (runs/result.json)"]
    with pytest.raises(BenchError, match="disagree on a seed"):
        table("runs")


def test_differences_are_paired_on_the_seeds_that_methods_share():
    dataset = "af/grid-slip/diverse-1000steps-v0"
    ours = run("ours", dataset, seeds=[0, 1, 2, 3])
    theirs = evaluate("random", dataset, seeds=[1, 2, 3, 4], out="theirs", pictures=False)
    row = table("ours", "theirs")["random"]
    shared = [[seed["score"] for seed in own] for own in (ours["seeds"][1:], theirs["seeds"][:3])]
    figures = [float(row[f"paired difference (afscq - row){end}"]) for end in ("", " low", " high")]
    assert figures == pytest.approx([np.subtract(*shared).mean(), *ttest_rel(*shared).confidence_interval()])
    assert [float(row[key]) for key in ("mean", "success")] == [theirs["score"], theirs["success_rate"]]

    unlike = board("ours", "theirs")
    assert all("not all run the same seeds" in export([unlike]) for export in (as_csv, as_markdown, as_latex))
    assert not board("ours").warning


def test_another_copy_of_a_dataset_or_of_the_source_is_warned_of():
    result = run("runs/a")
    for folder, changes in {
        "b": {"agent": "nn", "dataset_sha256": "0" * 64},
        "c": {"source_sha256": "0" * 64},
    }.items():
        Path(f"{folder}.json").write_text(json.dumps(result | changes))
    assert "same copy of the dataset of grid-stitch" in board("runs", "b.json").warning
    assert "more than one version of its source" in board("runs", "c.json").warning


def test_curves_are_matched_budget_by_budget():
    for labels in (8, 16, 256):
        run(f"mine/{labels}", labels=labels)
    found = rows("mine", str(REPOSITORY / "tests/releases/format-2/grid/curve"), "scql")
    assert [
        (row["method"], row["labels"], row["track"], bool(row["P(afscq is better)"])) for row in found
    ] == [
        ("afscq", "8", "action-free", False),
        ("afscq", "16", "action-free", False),
        ("curve", "16", "action-free", True),
        ("afscq", "256", "extra-labels", False),
        ("curve", "256", "extra-labels", True),
        ("curve", "64", "action-free", False),
        ("scql", "all", "with-actions", False),
    ]


def test_the_latex_is_one_table_with_the_best_of_like_rows_in_bold():
    text = as_latex([board("nn", "afscq", "scql", suite="grid")])
    assert [text.count(part) for part in (r"\begin{tabular}", r"\label{tab:", r"\hspace")] == [1, 1, 0]
    bold = {
        line.split(" & ")[0]: r"\textbf" in line.split(" & ")[2]
        for line in text.splitlines()
        if " & " in line
    }
    assert bold == {"method": False, "nn": False, "afscq": True, "scql": False}


def test_a_method_that_lacks_a_task_has_no_aggregate():
    run("mine")
    mine, theirs = table("mine", "scql", suite="grid").values()
    assert (mine["grid-slip"], mine["IQM"]) == ("", "")
    assert float(theirs["IQM"]) > 90


@pytest.mark.parametrize(
    ("sources", "suite", "message"),
    [
        (["afsq"], None, "Did you mean afscq"),
        (["."], None, "no result.json or submission.json"),
        ([str(REPOSITORY / "README.md")], None, "malformed"),
        (["afscq"], "grids", "There is no suite"),
        (["afscq-paper"], "mujoco-pixels", "It has some for: grid"),
    ],
)
def test_a_bad_request_is_explained(sources, suite, message):
    with pytest.raises(BenchError, match=message):
        gather(sources, suite)


@given(st.integers(1, 60))
def test_no_colour_repeats(count):
    assert len(set(colours(count))) == count


def test_a_submitters_text_stays_text_in_every_export():
    boards = [Board("task", ["method", HOSTILE], [[Cell(HOSTILE), Cell("-1.50", -1.5)]])]
    assert list(csv.reader(io.StringIO(as_csv(boards)))) == [
        ["table", "method", f"'{HOSTILE}"],
        ["task", f"'{HOSTILE}", "-1.5"],
    ]
    assert r"\$\textbackslash{}input\{x\}\textbar{}" in as_latex(boards)
    assert as_markdown(boards).count(r"| =\<img src=x onerror=document.title=1\>\$\\input{x}\| |") == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("preamble", slow_except(["", r"\usepackage{graphicx}"], ""))
def test_the_latex_compiles_and_stays_on_the_page(preamble, monkeypatch):
    monkeypatch.setattr("af_bench.comparing.statistics._RESAMPLES", 200)  # no interval is read here
    standings = standings_under(COMMITTED / "grid")
    methods, tasks, _ = gather([], "controls")
    boards = [*rankings(standings), task_board(SLIP, standings)]
    boards += [
        make(methods, tasks, "controls") for make in (paper.comparison, paper.improvements, paper.differences)
    ]
    names = [HOSTILE, "W" * 60, "[*β-Δλ Señor Øß ą 中文 😀", "".join(map(chr, range(33, 127)))]
    names += ["".join(map(chr, range(first, first + 48))) for first in (0xC0, 0xF0, 0x120, 0x150, 0x391)]
    boards.append(Board(names[2], ["method", *names], [[Cell(name)] + [Cell("1")] * 9 for name in names]))
    text = rf"\documentclass{{article}}{preamble}\begin{{document}}{as_latex(boards)}\end{{document}}"
    Path("paper.tex").write_text(text, encoding="ascii")
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert re.findall("Overfull.*|Float too large.*", done.stdout) == []
    assert r"\caption{action-free. The af-envs grid suite" in text
