"""The scripts behind the manual's tables can be imported, and the commands that name them are real."""

import re
import shutil
from pathlib import Path

import pytest

from benchmarks.command_line import run_parts
from helpers import REPOSITORY, python

SOURCES = sorted((REPOSITORY / "benchmarks").rglob("*.py"))
PAGES = [REPOSITORY / name for name in ("Makefile", "README.md", "CONTRIBUTING.md")]
PAGES += sorted((REPOSITORY / "docs").rglob("*.md"))


def module_of(path):
    return ".".join(path.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__")


def text_of(path):
    return path.read_text(encoding="utf-8")


SCRIPTS = {module_of(path) for path in SOURCES if 'if __name__ == "__main__":\n    main(' in text_of(path)}


def test_importing_runs_nothing_and_writes_nothing():
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    # The scripts write beside their own folder, so a copy keeps a faulty one out of the repository.
    shutil.copytree(REPOSITORY / "benchmarks", "benchmarks", ignore=shutil.ignore_patterns("__pycache__"))
    before = contents()
    done = python(
        *(f"import {module_of(path)}" for path in SOURCES),
        "print(benchmarks.paths.REPOSITORY.resolve())",
        MINARI_DATASETS_PATH=str(Path("minari").resolve()),
        PYTHONDONTWRITEBYTECODE="1",
    )
    assert done.stdout == f"{Path.cwd().resolve()}\n"
    assert contents() == before


def test_every_command_names_a_script():
    text = "\n".join(map(text_of, PAGES + SOURCES))
    named = set(re.findall(r"python -m (benchmarks(?:\.\w+)+)", text)) - {"benchmarks.FOLDER.NAME"}
    assert named
    assert named <= SCRIPTS


def test_every_path_in_the_manual_exists():
    named = re.findall(r"\bbenchmarks/[\w/.]*\w", "\n".join(map(text_of, PAGES)))
    assert [path for path in named if not (REPOSITORY / path).exists()] == []


def test_contributing_lists_every_script():
    table = text_of(REPOSITORY / "CONTRIBUTING.md").partition("| Module in `benchmarks` |")[2]
    assert {f"benchmarks.{name}" for name in re.findall(r"`(\w+\.\w+)", table)} == SCRIPTS


@pytest.mark.parametrize(("arguments", "expected"), [([], ["a", "b"]), (["b"], ["b"])])
def test_the_named_parts_run_or_else_all(monkeypatch, arguments, expected):
    monkeypatch.setattr("sys.argv", ["script", *arguments])
    ran = []
    run_parts("", {"a": lambda: ran.append("a"), "b": lambda: ran.append("b")})
    assert ran == expected


def test_an_unknown_part_stops_a_script_before_any_part_runs(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["script", "a", "c"])
    with pytest.raises(SystemExit):
        run_parts("", {"a": pytest.fail})
    assert "There is no part c. There are: a." in capsys.readouterr().err
