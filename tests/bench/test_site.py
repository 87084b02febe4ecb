"""The leaderboard's tables, and its pages in a real browser."""

import csv
import html
import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from af_bench import BenchError
from af_bench.comparing.exports import as_csv
from af_bench.site.boards import rankings, task_board
from af_bench.site.building import build
from af_bench.site.ceilings import Ceiling
from af_bench.site.curves import write_curves
from af_bench.site.standings import Standing
from af_bench.submissions.entries import Entry
from af_bench.submissions.verdicts import Verdict
from helpers import REPOSITORY, python

COMMITTED = REPOSITORY / "leaderboard" / "submissions"
HOSTILE = "=<img src=x onerror=document.title=1>$\\input{x}|"
# Loads a page at one width, clicks "score" twice and "violation" once, and reports what it saw.
INSPECTOR = """<iframe src="PAGE" style="width: WIDTHpx" onload="
  const page = this.contentDocument, all = (query) => [...page.querySelectorAll(query)];
  const [score, violation] = ['score', 'violation'].map(
    (name) => all('th').find((th) => th.textContent == name));
  all('.scroll').forEach((table) => (table.scrollLeft = 1000));
  const sorted = (heading) => (heading.click(), [...heading.closest('table').tBodies[0].rows].map(
    (row) => +row.cells[heading.cellIndex].dataset.value));
  document.body.textContent = JSON.stringify({
    title: page.title, text: page.body.textContent,
    orders: score ? [score, score, violation].map(sorted) : null,
    hidden: all('td.name').filter((cell) => cell.getBoundingClientRect().left < 0).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: all('img').filter((image) => !image.naturalWidth).length,
    addresses: [...all('[src]').map((part) => part.src), ...all('link').map((part) => part.href)],
  })"></iframe>"""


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


def test_a_ranking_names_the_worst_task_and_a_csv_keeps_the_intervals():
    entry = standing("grid/afscq")
    slip = entry.runs["af/grid-slip/diverse-v0"]
    ((ranked,), (row,)) = (
        list(csv.DictReader(io.StringIO(as_csv(boards))))
        for boards in (rankings([entry]), [task_board(slip.dataset, [entry])])
    )
    assert (ranked["worst task"], float(ranked["worst score"])) == ("grid-slip", slip.score)
    assert '"3 to 5","8 of 8"' in as_csv(rankings([standing("mujoco-state/afscq")]))
    assert (float(row["score low"]), float(row["score high"])) == slip.intervals["score"]


def test_a_folder_of_runs_is_pointed_to_compare():
    with pytest.raises(BenchError, match="afbench compare"):
        build(REPOSITORY / "tests/releases/format-2/run", Path("pages"))


def test_the_repository_must_be_a_web_address():
    with pytest.raises(BenchError, match="http or https"):
        build(COMMITTED, Path("pages"), "javascript:alert(1)")
    with pytest.raises(BenchError, match="http or https"):
        build(COMMITTED, Path("pages"), manual=" javascript:alert(1)")


def test_the_ceiling_takes_the_best_entry_with_actions_on_each_task():
    def scoring(name, *scores):
        runs = standing("grid/scql").submission.results
        results = [
            run.model_copy(update={"seeds": [seed.model_copy(update={"score": own}) for seed in run.seeds]})
            for run, own in zip(runs, scores, strict=True)
        ]
        return standing("grid/scql", method=name, results=results)

    entries = [free := standing("grid/afscq"), scoring("first", 80.0, 10.0), scoring("second", 20.0, 60.0)]
    ceiling, (board, _) = Ceiling.of(entries), rankings(entries)
    assert (ceiling.score, list(ceiling.on_tasks.values())) == (70, [80, 60])
    assert board.rows[0][board.header.index("gap")].value == 70 - free.iqm
    assert Ceiling.of([free]) is None


def test_a_task_table_marks_other_tracks_and_figures_that_few_seeds_have():
    dataset = "af/grid-slip/diverse-v0"
    run = standing("grid/afscq").runs[dataset]
    seeds = [
        run.seeds[0],
        *(own.model_copy(update={"reachability_precision": None}) for own in run.seeds[1:]),
    ]
    entries = [
        standing("grid/afscq", results=[run.model_copy(update={"seeds": seeds})]),
        standing("grid/scql"),
    ]
    board = task_board(dataset, entries)
    marks = [(row[0].aside, row[board.header.index("precision")].flag) for row in board.rows]
    assert marks == [("", "1 of 5 seeds"), ("with-actions", "")]


def test_an_entry_names_the_hardware_of_all_its_runs():
    first, second = standing("grid/afscq").submission.results
    entry = standing("grid/afscq", results=[first, second.model_copy(update={"device": "cuda"})])
    assert [(text.split()[-1], runs) for text, runs in entry.hardware.items()] == [("cpu", 5), ("cuda", 5)]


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
    return build(entries, folder / "pages", "https://example.org/af-envs.git", "../index.html").parent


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
        assert (seen["overflow"], seen["broken"], seen["hidden"]) == (0, 0, 0)
        assert all(address.startswith((site.as_uri(), "data:")) for address in seen["addresses"])
    assert (seen["title"], HOSTILE in seen["text"]) == ("grid · af-envs", True)
    down, up, violations = seen["orders"]
    assert down == sorted(up, reverse=True) != up == sorted(up)
    assert violations == sorted(violations) != violations[::-1]

    for page in site.glob("*.html"):
        text = page.read_text(encoding="utf-8")
        assert "forged" not in text
        assert all(
            (site / link).exists() for link in re.findall(r'href="(?!https:|data:|\.\./)([^"#]+)', text)
        )


def test_a_name_leads_to_its_entry_and_its_code(site):
    front, suite = ((site / name).read_text(encoding="utf-8") for name in ("index.html", "grid.html"))
    anchors = re.findall(r'href="grid.html#([^"]+)', front)
    assert {"afscq", "hostile"} <= set(anchors) == set(re.findall(r'<article id="([^"]+)', suite))
    linked = re.findall(r'href="https://example.org/af-envs/blob/HEAD/([^"]+)', suite)
    assert "agents/af_agents/algorithms/afscq.py" in linked
    assert all((REPOSITORY / path).is_file() for path in linked)


def test_a_cards_lines_run_as_pasted_and_the_distracted_one_has_its_own_picture(site):
    cards = re.findall(r"<pre><code>(.*?)</code>", (site / "datasets.html").read_text(encoding="utf-8"), re.S)
    (code,) = [html.unescape(card) for card in cards if "af/grid-slip-pixels/single-v0" in card]
    assert python(code, "print(env.observation_space == dataset.observation_space)").stdout == "True\n"
    plain, distracted = (site / "gallery" / f"point-maze-pixels{mix}.png" for mix in ("", "-distracted"))
    assert plain.read_bytes() != distracted.read_bytes()


def test_the_superseded_suite_is_marked_on_every_page_and_names_its_successors(site):
    for page in site.glob("*.html"):
        assert ">challenge (superseded)</a>" in page.read_text(encoding="utf-8")
    notice = '<strong>Superseded</strong> by <a href="core-state.html">'
    marked = {page.stem for page in site.glob("*.html") if notice in page.read_text(encoding="utf-8")}
    assert marked == {"index", "challenge"}


def test_every_page_links_to_the_manual_and_a_dataset_to_its_own_card(site):
    pages = {page.stem: page.read_text(encoding="utf-8") for page in site.glob("*.html")}
    assert all('<a href="../index.html">manual</a>' in text for text in pages.values())
    links = re.findall(r'href="datasets.html#([^"]+)"><code>([^<]+)', "".join(pages.values()))
    cards = dict(re.findall(r'<article id="([^"]+)">.*?load\(&#39;(.*?)&#39;', pages["datasets"], re.S))
    assert links
    assert all(cards[anchor] == dataset for anchor, dataset in links)
    assert all(words in pages["grid"] for words in ("The ceiling is", "(IQM), which", "Replayed</em> means"))


def test_entries_whose_names_are_cut_alike_each_have_a_line_in_the_legend():
    names = [f"a long name with {number} in the very middle" for number in (1, 2)] + ["gap"]
    entries = [standing("challenge/idm-iql", method=name) for name in names] + [standing("challenge/scql")]
    picture, *_ = write_curves("challenge", entries, Path())
    shown = re.findall(r">([^<]+)</text>", Path(picture).read_text(encoding="utf-8"))
    assert (sum("…" in text for text in shown), shown.count("gap")) == (2, 2)
