"""Writes the pages, plots and exports. They link to each other by relative paths, and fetch nothing else."""

import json
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from af_agents.common.baseline import module_of
from af_agents.registry import built_in_name
from af_bench.comparing.boards import Board
from af_bench.comparing.exports import FORMATS
from af_bench.comparing.paper import seed_counts
from af_bench.errors import BenchError
from af_bench.records.folders import disk_errors, folder_name, writable
from af_bench.records.schema import web_link
from af_bench.records.tracks import TRACKS
from af_bench.site import plots, questions
from af_bench.site.boards import ASCENDING, rankings, task_board
from af_bench.site.ceilings import Ceiling
from af_bench.site.curves import write_curves
from af_bench.site.gallery import worlds
from af_bench.site.standings import Standing, standings_under
from af_bench.submissions.coverage import incompleteness
from af_bench.suites import SUCCESSORS, SUITES, is_ranked_by_mean
from af_datasets.progress import progress
from af_datasets.tasks.lookup import find_task
from af_datasets.tasks.pins import pins

_HERE = Path(__file__).parent
_SIGNATURE = b'<meta name="generator" content="afbench site">'


@dataclass(frozen=True)
class Suite:
    name: str
    standings: list[Standing]
    rankings: list[Board]
    tasks: dict[str, Board]

    @classmethod
    def of(cls, name: str, everybody: list[Standing]) -> "Suite":
        own = [standing for standing in everybody if standing.submission.suite == name]
        return cls(name, own, rankings(own), {dataset: task_board(dataset, own) for dataset in SUITES[name]})

    @property
    def question(self) -> str:
        return questions.OF_SUITES[self.name]

    @property
    def successors(self) -> tuple[str, ...]:
        return SUCCESSORS.get(self.name, ())

    @property
    def seeds(self) -> str:
        return seed_counts(list(SUITES[self.name].values()))

    @property
    def has_budgets(self) -> bool:
        return is_ranked_by_mean(self.name)

    @cached_property
    def ceiling(self) -> Ceiling | None:
        return Ceiling.of(self.standings)

    @property
    def axes(self) -> dict[str, str]:
        """What a task's return is drawn against. A mean over budgets has no one number of labels."""
        return {
            key: name for key, name in plots.AXES.items() if not (self.has_budgets and key == "labels_used")
        }

    def stem(self, board: Board) -> str:
        """Of one table's downloads."""
        return f"{self.name}-{folder_name(board.title)}"


def build(submissions: Path, out: Path, repository: str | None = None, manual: str | None = None) -> Path:
    """Gives the front page."""
    try:
        repository = repository and web_link(repository).rstrip("/").removesuffix(".git")
    except ValueError as error:
        raise BenchError(f"--repository cannot be {repository!r}: {error}.") from error
    if manual and not re.match("https?://|[^:]*$", manual):
        raise BenchError(
            f"--manual cannot be {manual!r}: it must be a relative path, or an http or https link."
        )
    front = out / "index.html"
    if front.exists() and _SIGNATURE not in front.read_bytes():
        raise BenchError(f"{front} is not a page that afbench wrote. Name another folder with --out.")
    standings = standings_under(submissions)
    suites = [Suite.of(name, standings) for name in SUITES]
    for folder in ("", "plots", "exports", "gallery"):
        writable(out / folder)
    shutil.copytree(_HERE / "static", out, dirs_exist_ok=True, copy_function=shutil.copyfile)

    pages = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    pages.globals |= {
        "suites": suites,
        "successors": SUCCESSORS,
        "tracks": TRACKS,
        "task_of": find_task,
        "question_of": questions.question_of,
        "incompleteness": incompleteness,
        "pins": pins(),
        "json": json,
        "ascending": ASCENDING,
        "repository": repository,
        "manual": manual or (repository and f"{repository}/blob/HEAD/docs/index.md"),
        "built_in_name": built_in_name,
        "module_of": module_of,
    }

    def write(page: str, template: str, **values: object) -> None:
        text = pages.get_template(f"{template}.html").render(page=page, **values)
        (out / f"{page}.html").write_text(text, encoding="utf-8")

    with disk_errors(out), progress("Building the site", len(suites) + 1) as advance:
        curves = {suite.name: write_curves(suite.name, suite.standings, out / "plots") for suite in suites}
        for suite in suites:
            _write_files(suite, out)
            write(suite.name, "suite", suite=suite, curves=curves)
            advance(1)
        write("datasets", "datasets", worlds=worlds(out))
        write("submit", "submit")
        write("index", "index", curves=curves)
    return front


def _write_files(suite: Suite, out: Path) -> None:
    files = {f"{suite.name}-ranking": suite.rankings, f"{suite.name}-tasks": list(suite.tasks.values())}
    files |= {suite.stem(board): [board] for board in (*suite.rankings, *suite.tasks.values())}
    for stem, boards in files.items():
        for suffix, export in FORMATS.items():
            (out / "exports" / f"{stem}.{suffix}").write_text(export(boards), encoding="utf-8")
    for dataset, board in suite.tasks.items():
        for key in suite.axes if board.rows else ():
            plots.draw(dataset, key, suite.standings, out / "plots" / f"{board.title}-{key}.svg")
