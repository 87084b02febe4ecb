"""CSV and TSV logs."""

import bz2
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import af_datasets
from af_datasets import DatasetError
from af_datasets.importing import logs
from af_datasets.importing.containers import text
from af_datasets.importing.containers.cells import Numbers, parse_number
from af_datasets.loading.obtaining import Stored
from helpers import python

CLEAN = """episode,t,x,y,action,reward,terminated
1,0,0.5,1.25,1,0.5,0
2,0,7.5,8.5,0,0.25,0
1,1,1.5,2.25,,1.5,1
2,1,8.5,9.5,1,0.75,0
1,2,2.5,3.25,,,0
2,2,9.5,10.5,,,0
"""
OBSERVATIONS = [[0.5, 1.25], [1.5, 2.25], [2.5, 3.25], [7.5, 8.5], [8.5, 9.5], [9.5, 10.5]]
HEADER, *ROWS = CLEAN.splitlines()


def imported(content, name="log.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    dataset_id = f"{Path.cwd().parent.name}/table-v0"
    af_datasets.import_logs(name, dataset_id, force=True, **{"obs": "x,y"} | options)
    return Stored.obtain(dataset_id)


def is_the_clean_dataset(stored):
    data, truth = stored.arrays(), stored.ground_truth()
    assert data.observations.tolist() == OBSERVATIONS
    assert data.rewards.tolist() == [0.5, 1.5, 0.25, 0.75]
    assert (data.terminations.tolist(), data.truncations.tolist()) == ([0, 1, 0, 0], [0, 0, 0, 1])
    assert (truth.actions[truth.known].ravel().tolist(), truth.known.tolist()) == ([1, 0, 1], [1, 0, 1, 1])
    return not any(episode.actions.any() for episode in stored.minari())


AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title rows in cp1252": ("Prüfstand 3,,,,,,\nexported 2026\n\n" + CLEAN).encode("cp1252"),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank lines": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "letter case and spaces": CLEAN.replace(HEADER, HEADER.upper().replace(",", " , ")),
    "ids written 1.0": CLEAN.replace("\n1,1", "\n1.0,1").replace("\n2,0", "\n2.000e+00,0"),
    "quotes and decimal commas": "\n".join(
        ",".join(f'"{c}"'.replace(".", ",") for c in r.split(",")) for r in CLEAN.split()
    ),
    "header repeated": "\n".join([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces and quotes": "title; one\n"
    + "\n".join(", ".join(f'"{c}"' for c in r.split(",")) for r in CLEAN.split()),
    "words for flags": CLEAN.replace(",0\n", ",False\n").replace(",1\n", ",TRUE\n"),
}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_files_as_people_save_them_give_the_clean_dataset(form):
    assert is_the_clean_dataset(imported(AS_PEOPLE_SAVE_IT[form]))


@given(rows=st.permutations(ROWS))
def test_the_order_of_the_rows_does_not_matter(rows):
    assert is_the_clean_dataset(imported("\n".join([HEADER, *rows])))


@pytest.mark.parametrize("top", [[], [HEADER], ["0,1,2,3,4,5,6"], ["a title"]])
def test_columns_by_position(top):
    positions = {"episode": 0, "time": 1, "obs": "2-3", "action": 4, "reward": 5, "terminated": 6}
    assert is_the_clean_dataset(imported("\n".join([*top, *ROWS]), **positions))


def test_a_missing_final_observation_drops_an_unflagged_step_and_says_so(capsys):
    data = imported("episode,x,y,reward,terminated\na,0,0,1,0\na,1,0,2,0\na,2,0,3,1\nb,9,9,4,0\n").arrays()
    assert (data.rewards.tolist(), data.terminations.tolist()) == ([1, 2, 3], [0, 0, 1])
    assert "1 episode has no final observation" in capsys.readouterr().err


def test_next_observations_complete_an_episode():
    data = imported(
        "x,y,nx,ny,reward,terminated\n0,0,1,0,1,0\n1,0,2,0,2,1\n5,5,6,5,3,0\n", next_obs="nx,ny"
    ).arrays()
    assert (data.observations[:, 0].tolist(), data.terminations.tolist()) == ([0, 1, 2, 5, 6], [0, 1, 0])


@pytest.mark.parametrize(("first", "options"), [("", {}), ("0", {"reward_on_arrival": True})])
def test_rewards_on_arrival(first, options):
    data = imported(
        f"x,y,reward,terminated\n0,0,{first},0\n1,0,1,0\n2,0,2,1\n5,5,{first},0\n6,5,3,0\n", **options
    ).arrays()
    assert (data.rewards.tolist(), data.terminations.tolist()) == ([1, 2, 3], [0, 1, 0])


@pytest.mark.parametrize(
    "text",
    [
        "x,y,reward,done\n0,0,1,0\n1,0,1,1\n50,0,1,0\n51,0,1,1\n",
        "x,y,reward,terminated,truncated\n0,0,1,1,1\n1,0,,0,0\n50,0,1,0,1\n51,0,,0,0\n",
        "t,x,y,reward,done\n0,0,0,1,0\n1,1,0,1,1\n0,50,0,1,0\n1,51,0,1,1\n",
        "episode,t,x,y\n1,0,0,0\n1,1,1,0\n1,50,50,0\n1,51,51,0\n",
        "episode,demonstrator,x,y\n1,ann,0,0\n1,bo,50,0\n1,Ann,1,0\n1,bo,51,0\n",
        "episode,t,x,y\n2,2026-01-01 10:00:01,51,0\n1,2026-01-01T09:00,0,0\n"
        "1,2026-01-01T09:01,1,0\n2,2026-01-01 10:00,50,0\n",
    ],
)
def test_no_transition_spans_two_episodes_and_no_time_out_terminates(text):
    data = imported(text).arrays().observed
    assert data.observations[np.add.outer(data.rows, [0, 1]), 0].tolist() == [[0, 1], [50, 51]]
    assert not data.terminations.any()


def test_each_file_is_a_demonstrator_and_no_rewards_is_marked():
    for name in ("ann", "bo"):
        Path(f"{name}.tsv").write_text("obs_0\tobs_1\n0\t0\n1\t1\n")
    af_datasets.import_logs(["ann.tsv", "bo.tsv"], "two/people-v0")
    stored = Stored.obtain("two/people-v0")
    assert (stored.manifest.demonstrators, stored.arrays().demonstrator_ids.tolist()) == (
        ["ann", "bo"],
        [0, 1],
    )
    assert not stored.arrays().has_rewards


@pytest.mark.parametrize(("decimal", "expected"), [(",", 1.234), (".", 1234)])
def test_a_doubtful_mark_is_asked_about(decimal, expected):
    text = "x\ty\n1,234\t0\n5\t0\n"
    with pytest.raises(DatasetError, match=r"line 2.*--decimal"):
        imported(text)
    assert imported(text, decimal=decimal).arrays().observations[0, 0] == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("8.5,9.5", "nan,9.5"), {}, "log.csv, line 5: column x is empty, NaN"),
        (CLEAN.replace("0.5,1.25", "0.5x,1.25"), {}, "line 2: '0.5x' in column x is not a number"),
        (CLEAN.replace("8.5,9.5,", "8.5,"), {}, "line 5: the row is ragged"),
        (CLEAN.replace("8.5,9.5,", "8.5,9.5,3,"), {}, "line 5: the row is ragged"),
        (CLEAN.replace("1,0.75", "1,"), {}, "line 5: the reward nan is missing"),
        (CLEAN.replace("\n2,1,", "\n2,0,"), {}, "line 5: it has the time of line 3"),
        (CLEAN.replace("\n2,1,", "\n,1,"), {}, "line 5: column episode is empty"),
        (CLEAN.replace("1.5,1\n", "1.5,maybe\n"), {}, "line 4: column terminated holds 'maybe'"),
        (CLEAN.replace("episode", "run"), {}, "--episode"),
        (CLEAN, {"obs": "x,z"}, "no column 'z'. It has: episode, t"),
        (CLEAN, {"obs": "2-9"}, "positions 0 to 6"),
        (CLEAN, {"obs": None}, "--obs"),
        (CLEAN, {"action": "x"}, "named twice"),
        (CLEAN, {"env": "Pendulum-v1"}, r"shape \(2,\) do not fit the environment's Box"),
        (CLEAN, {"env": "MountainCar-v0"}, "line 2: the observation .* lies outside"),
        (CLEAN, {"env": "AF/PointMaze-v0"}, "actions of shape"),
        (CLEAN, {"env": "Nowhere-v0"}, "Cannot make the environment"),
        ("\n".join(ROWS), {}, "no header"),
        (CLEAN.encode("utf-16-le"), {}, "UTF-16 without a byte-order mark"),
        (HEADER, {}, "no row of numbers"),
        ("", {}, "empty"),
        (bytes(range(256)) * 4, {}, "log.csv"),
    ],
)
def test_a_fault_is_named_and_the_old_dataset_stays(text, options, message):
    kept = imported(CLEAN)
    with pytest.raises(DatasetError, match=message):
        imported(text, **options)
    assert is_the_clean_dataset(Stored.obtain(kept.manifest.dataset_id))


@given(name=st.text(st.characters(categories=["L", "S"], min_codepoint=128), min_size=1, max_size=6))
@example(name="ε")
def test_valid_utf8_is_read_as_utf8(name):
    stored = imported(
        f"demonstrator,x,y,reward\npolicy_{name}0.1,0,0,\N{MINUS SIGN}1.5\npolicy_{name}0.1,1,1,\n"
    )
    assert (stored.manifest.demonstrators, stored.arrays().rewards.tolist()) == (
        [f"policy_{name}0.1"],
        [-1.5],
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_a_letter_far_down_decides_the_encoding(encoding):
    text = "demonstrator,x,y\n" + f"{'a' * 100},0,0\n" * 3000 + "Zoë,0,0\nZoë,1,1\n"
    assert imported(text.encode(encoding)).manifest.demonstrators[0] == "Zoë"


def test_any_separator_can_be_named():
    text = CLEAN.replace(",", "#")
    with pytest.raises(DatasetError, match="--separator"):
        imported(text)
    assert is_the_clean_dataset(imported(text, separator="#"))
    assert is_the_clean_dataset(imported(CLEAN.replace(",", "\t"), separator="tab"))


@pytest.mark.parametrize("closing", ['"x" y', '5"', "never"])
def test_a_stray_quote_swallows_no_row(closing):
    with pytest.raises(DatasetError, match="line 3: a quote opens here"):
        imported(f'x,y,note\n0,0,ok\n1,0,"slipped\n2,0,ok\n3,0,{closing}\n4,0,ok\n')


def test_a_note_may_span_lines_and_a_comment_is_counted():
    stored = imported('x,y,note\n0,0,"slipped, twice,\nthen fell"\n# 1\n1,0,ok\n')
    assert stored.arrays().observations[:, 0].tolist() == [0, 1]
    assert "Left out 1 comment or repeated header, first at line 4" in " ".join(stored.manifest.notes)


@pytest.mark.parametrize("limit", ["logs.LARGEST_BYTES", "containers.files._ALWAYS_PLAUSIBLE_BYTES"])
def test_unpacking_stops_at_the_limit(monkeypatch, limit):
    monkeypatch.setattr(f"af_datasets.importing.{limit}", 10**5)
    # Reading on would reach the damage, and give another message.
    with pytest.raises(DatasetError, match="over the limit"):
        imported(bz2.compress(b"0" * 10**7) + bz2.compress(b"0,0\n")[:20], "log.csv.bz2")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_file_over_the_memory_limit_is_refused():
    with Path("log.csv").open("wb") as file:
        file.truncate(5 * 10**9)
    code = """
        import resource, af_datasets
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
        af_datasets.import_logs("log.csv", "", dry_run=True)
    """
    assert "DatasetError: The input is over the limit of the memory" in python(code, check=False).stderr


def test_a_file_over_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(logs, "LARGEST_BYTES", 10)
    with pytest.raises(DatasetError, match="over the limit"):
        imported(CLEAN)


@given(values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=20))
def test_numbers_come_back_bit_for_bit(values):
    stored = imported("x,y\n" + "".join(f"{value!r},0\n" for value in values))
    assert np.array_equal(stored.arrays().observations[:, 0], values)


ODD_CELLS = [
    "",
    " ",
    "nan",
    "+nAn",
    " 2",
    "2 ",
    '"2"',
    '"a\nb"',
    "1_0",
    "1,5",
    "1e3",
    "NA",
    "#",
    "\x1a",
    "[1]",
    "é",
]


@settings(max_examples=300)
@example(separator=" ", ending="\n", names=["id", "x", "reward", "note"], cells={(4, 3): ""}, extra={})
@given(
    separator=st.sampled_from(",;\t| "),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    names=st.sampled_from([["id", "x", "reward", "note"], ["0", "1", "2", "3"]]),
    cells=st.dictionaries(
        st.tuples(st.integers(4, 11), st.integers(0, 3)), st.sampled_from(ODD_CELLS), max_size=3
    ),
    extra=st.dictionaries(
        st.integers(4, 11), st.sampled_from(["header", "blank", "empty", "short"]), max_size=1
    ),
)
def test_lines_far_down_are_read_like_the_first(separator, ending, names, cells, extra):
    rows = [names] + [[f"0{at // 4}", f"{at}.5", "0.25", "7"] for at in range(12)]
    for (row, column), cell in cells.items():
        rows[row + 1][column] = cell
    for row, kind in extra.items():
        rows.insert(row, {"header": names, "blank": [], "empty": [""] * 4, "short": ["1", "2.5"]}[kind])
    Path("log.csv").write_bytes(ending.join(map(separator.join, rows)).encode())

    def read(rows_at_once):
        with mock.patch.object(text, "_ROWS_AT_ONCE", rows_at_once):
            try:
                request = logs.Request({}, False, None, None, None, None, True, None)
                table = text.TextTable(logs.Source(Path("log.csv"), "line"), mock.Mock(), request)
                lines, columns = table.read(mock.Mock(), {"episode": [0], "obs": [1], "reward": [2]})
            except DatasetError:
                return "refused"
        return repr([lines.tolist(), *(column.tolist() for (column,) in columns.values())])

    assert read(2) == read(100)


@settings(max_examples=1000)
@given(
    st.floats().map(repr)
    | st.from_regex(r"[-+]?[0-9]{0,30}\.?[0-9]{0,30}(e[-+]?[0-9]{1,3})?", fullmatch=True)
    | st.lists(st.sampled_from([*"0123456789.,+-_eEdxjL() \t\0\x1c½²٣", "inf", "nan"]), max_size=6).map(
        "".join
    )
)
@example("nan(1)")
@example("1_0")
@example("½")
@example("0x10")
def test_the_quick_parser_reads_a_cell_as_the_careful_one_does_or_leaves_it(cell):
    numbers = Numbers(logs.Source(Path("log.csv"), "line"), ",", None)
    numbers.read(["0.5"], [1], "x")
    known, quick = numbers.read_plain(["2.5", cell]).tolist()
    assert known == 2.5 or not cell.isascii()
    assert np.isnan(quick) or repr(quick) == repr(parse_number(cell))
