"""What a user named stays text in a terminal, a spreadsheet and a picture."""

import csv
import io
import sys
import warnings
from pathlib import Path

import pytest

import af_agents
import af_datasets
from af_bench import evaluate
from af_bench.cli import main
from af_bench.records.cells import spelled_out
from af_bench.reports import tables
from af_datasets import DatasetError
from af_datasets.progress import progress, say
from af_datasets.storage.store import LocalStore
from af_datasets.text import printable

ESCAPE, SPELLED = "\x1b]0;title\x07\x9b2J", r"\x1b]0;title\x07\x9b2J"
NAMES = [f"a{ESCAPE}", "[/bold] :smile:", r"$\nosuch$", "two\nlines"]


@pytest.fixture
def command(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["afbench", *arguments])
        monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)  # main replaces it
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return call


def test_printable_spells_out_controls_and_keeps_every_script():
    assert printable(f"{ESCAPE}\r\b\u202e\udc80") == SPELLED + r"\r\x08\u202e\udc80"
    plain = "Zoë 山田\u3000太郎\nعلی\u200cرضا C:\\logs"  # noqa: RUF001
    assert printable(plain) == plain


def test_a_card_and_its_picture_show_names_and_notes_as_written(root, command):
    store = LocalStore(af_datasets.load("af/grid-stitch/diverse-v0", steps=200).id)
    manifest = store.checked_manifest()
    names = (NAMES * 2)[: len(manifest.demonstrators)]
    manifest.model_copy(update={"demonstrators": names, "notes": [f"note{ESCAPE}"]}).write(store.folder)
    status, shown = command("data", "show", store.dataset_id, "--out", "sheet.png")
    assert (status, Path("sheet.png").exists(), shown.replace("\n", "").isprintable()) == (0, True, True)
    assert all(text in shown for text in (f"a{SPELLED}", *NAMES[1:3], f"note{SPELLED}"))


def test_no_part_of_a_table_starts_a_line_or_an_escape(capsys):
    tables.show(tables.Sheet(ESCAPE, [ESCAPE], [["two\nlines"]]))
    shown = capsys.readouterr().out
    assert (shown.count(SPELLED), r"two\nlines" in shown) == (2, True)


def test_messages_errors_and_warnings_spell_escapes_out(command, capsys):
    say(ESCAPE)
    assert capsys.readouterr().err == f"{SPELLED}\n"
    assert str(DatasetError(ESCAPE)) == SPELLED
    status, told = command("verify", ESCAPE)
    assert (status, SPELLED in told) == (1, True)
    assert SPELLED in warnings.formatwarning(ESCAPE, UserWarning, "", 0)


def test_a_progress_bar_reads_no_markup(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress("[/logs] [red]\x07", 1) as advance:
        advance(1)
    assert r"[/logs] [red]\x07" in terminal.getvalue()


def test_no_curves_name_is_a_formula():
    written = {
        "=1+1": "'=1+1",
        " @SUM(1)": "' @SUM(1)",
        "+a": "'+a",
        "-a": "'-a",
        "\r=1\udc80": r"\r=1\udc80",
    }

    class Logging:
        def fit(self, data, grounding, seed):
            af_agents.log(1, **dict.fromkeys([*written, "loss"], -0.5))

        def act(self, observation):
            return 0

    evaluate(Logging, "af/grid-slip/diverse-1000steps-v0", seeds=[0], out="run", pictures=False)
    rows = list(csv.reader(Path("run/curves.csv").read_text().splitlines()))
    assert rows[1:] == [["0", name, "1", "-0.5"] for name in (*written.values(), "loss")]


def test_an_invisible_character_cannot_disguise_an_entry():
    assert spelled_out("afscq\u200b\n") == r"afscq\u200b\n"
