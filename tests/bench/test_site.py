"""The leaderboard's statistics, its exports, and its pages in a real browser."""

import csv
import html
import io
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import trim_mean

from af_bench import BenchError
from af_bench.records.traces import Trace
from af_bench.site.boards import Board, Cell, rankings, task_board
from af_bench.site.building import build
from af_bench.site.exports import as_csv, as_latex, as_markdown
from af_bench.site.standings import Standing, standings_under
from af_bench.site.statistics import bootstrap_interval, interquartile_mean
from af_bench.submissions.entries import Entry
from af_bench.submissions.verdicts import Verdict
from helpers import REPOSITORY

COMMITTED = REPOSITORY / "leaderboard" / "submissions"
HOSTILE = "=<img src=x onerror=document.title=1>$\\input{x}|"
# Loads a page at one width, clicks the heading "score" twice, and reports what it saw.
INSPECTOR = """<iframe src="PAGE" style="width: WIDTHpx" onload="
  const page = this.contentDocument, all = (query) => [...page.querySelectorAll(query)];
  const heading = all('th').find((th) => th.textContent == 'score');
  const sorted = () => (heading.click(), [...heading.closest('table').tBodies[0].rows].map(
    (row) => +row.cells[heading.cellIndex].dataset.value));
  document.body.textContent = JSON.stringify({
    title: page.title, text: page.body.textContent, orders: heading ? [sorted(), sorted()] : null,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: all('img').filter((image) => !image.naturalWidth).length,
    addresses: [...all('[src]').map((part) => part.src), ...all('link').map((part) => part.href)],
  })"></iframe>"""


@given(st.lists(st.lists(st.floats(-100, 100), min_size=4, max_size=4), min_size=1, max_size=6))
def test_the_interquartile_mean_is_the_trimmed_mean(scores):
    assert interquartile_mean(list(np.array(scores))) == pytest.approx(
        trim_mean(np.ravel(scores), 0.25), abs=1e-6
    )


def test_tasks_weigh_the_same_and_are_never_mixed_by_the_bootstrap():
    tasks = [np.zeros(3), np.full(5, 100.0)]
    assert [interquartile_mean(tasks), *bootstrap_interval(tasks)] == pytest.approx([50] * 3)
    low, high = bootstrap_interval([np.arange(5.0), np.arange(5.0)])
    assert 0 < low < 2 < high < 4


def standing(path, status="replayed", **changes):
    submission = Entry.read(COMMITTED / path).submission
    return Standing(submission.model_copy(update=changes), Verdict(status=status, notes=[]))


def test_incomplete_and_drifted_entries_are_shown_but_not_ranked():
    whole = standing("grid/afscq")
    part = standing("grid/afscq", method="part", results=whole.submission.results[:1])
    drifted = standing("grid/afscq", "drifted", method="drifted")
    free, informed = rankings([part, standing("grid/scql"), drifted, standing("grid/nn"), whole])
    assert [(row[0].text, row[1].text) for row in free.rows] == [
        ("1", "afscq"),
        ("2", "nn"),
        ("unranked", "drifted"),
        ("unranked", "part"),
    ]
    assert (informed.title, len(informed.rows)) == ("with-actions", 1)


def test_no_unreplayed_figure_is_sorted_among_replayed_ones():
    entries = [standing("grid/scql", "drifted"), standing("grid/nn"), standing("grid/afscq", "drifted")]
    board = task_board("af/grid-stitch/diverse-v0", entries)
    assert (board.rows[0][0].text, board.unreplayed) == ("nn", 2)


def test_an_entry_of_format_1_is_shown_by_todays_rules():
    folder = shutil.copytree(REPOSITORY / "tests/releases/format-1/grid/sample", Path("entries/sample"))
    entry = json.loads((folder / "submission.json").read_text())
    (result,) = entry["results"]
    for seed in result["seeds"]:
        path = folder / "traces" / "grid-stitch" / f"{seed['seed']}.npz"
        trace = Trace.read(path)
        replace(trace, edges=trace.edges[:1], edge_actions=trace.edge_actions[:1]).write(path)
        seed["labels_used"] = 0
    result |= {"agent": "theirs:Agent", "labels_used": 0}
    result["intervals"]["labels_used"] = [0, 0]
    (folder / "submission.json").write_text(json.dumps(entry | {"code": "https://example.org"}))
    (shown,) = standings_under(Path("entries"))
    assert (shown.division, shown.checked) == ("action-free + adapts", "replayed, not isolated")
    (run,) = shown.runs.values()
    assert (run.reachability_precision, run.edges_audited, run.labels_used) == (None, 1, 64)


@pytest.mark.parametrize(
    ("track", "earned", "spread", "flag"),
    [
        ("action-free", 1.0, 0.0, "beats the limit"),
        ("action-free", 0.76, 0.5, ""),
        ("with-actions", 1.0, 0.0, ""),
    ],
)
def test_an_entry_is_flagged_where_luck_cannot_explain_it(track, earned, spread, flag):
    dataset = "af/hidden-actuator/diverse-v0"
    run = standing("controls/afscq").runs[dataset]
    seeds = [seed.model_copy(update={"return_": earned, "return_std": spread}) for seed in run.seeds]
    entry = standing("controls/afscq", results=[run.model_copy(update={"track": track, "seeds": seeds})])
    assert task_board(dataset, [entry]).rows[0][0].flag == flag


def test_a_submitters_text_stays_text_in_every_export():
    boards = [Board("task", ["method", "return"], [[Cell(HOSTILE), Cell("-1.50", -1.5)]])]
    assert list(csv.reader(io.StringIO(as_csv(boards))))[1] == ["task", f"'{HOSTILE}", "-1.5"]
    assert r"\$\textbackslash{}input\{x\}\textbar{}" in as_latex(boards)
    assert r"| =\<img src=x onerror=document.title=1\>\$\\input{x}\| | -1.50 |" in as_markdown(boards)


def test_somebody_elses_front_page_is_not_overwritten():
    Path("index.html").write_text("mine")
    with pytest.raises(BenchError, match="not a page that afbench wrote"):
        build(COMMITTED, Path())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    entries = shutil.copytree(COMMITTED / "grid", folder / "entries")
    for name, source, changes in [
        (
            "hostile",
            "afscq",
            {"method": HOSTILE, "description": HOSTILE, "code": 'https://example.org/"><b>'},
        ),
        ("forged", "afscq", {"method": "forged", "suite": "controls"}),
    ]:
        path = shutil.copytree(entries / source, entries / name) / "submission.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return build(entries, folder / "pages").parent


def in_chromium(site, page, width):
    browser = next(filter(shutil.which, ["chromium", "google-chrome", "chromium-browser"]), None)
    if browser is None:
        pytest.skip("Chromium is not installed")
    (site / "inspector.htm").write_text(INSPECTOR.replace("PAGE", page).replace("WIDTH", str(width)))
    switches = "headless disable-gpu no-first-run disable-background-networking disable-component-update"
    switches += " disable-sync disable-quic allow-file-access-from-files dump-dom"
    command = [browser, *(f"--{switch}" for switch in switches.split()), f"--user-data-dir={Path.cwd()}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
    dom = subprocess.run(
        [*command, (site / "inspector.htm").as_uri()], capture_output=True, text=True, timeout=120
    )
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom.stdout, re.DOTALL)[1]))


def test_pages_sort_fit_a_phone_and_ask_nothing_of_the_outside(site):
    for page, width in [("index.html", 375), ("datasets.html", 375), ("grid.html", 375), ("grid.html", 1280)]:
        seen = in_chromium(site, page, width)
        assert (seen["overflow"], seen["broken"]) == (0, 0)
        assert all(address.startswith((site.as_uri(), "data:")) for address in seen["addresses"])
    assert (seen["title"], HOSTILE in seen["text"]) == ("grid · af-envs", True)
    down, up = seen["orders"]
    assert down == sorted(up, reverse=True) != up == sorted(up)

    for page in site.glob("*.html"):
        text = page.read_text(encoding="utf-8")
        assert "forged" not in text
        assert all((site / link).exists() for link in re.findall(r'href="(?!https:|data:)([^"#]+)', text))
