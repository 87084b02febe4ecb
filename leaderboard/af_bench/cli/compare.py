"""`afbench compare`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from af_datasets.progress import say

Format = StrEnum("Format", ["table", "md", "csv", "tex"])


def compare(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="PATH_OR_NAME...",
            help="Runs, sweeps, submissions, and built-in agents by name. Put your own first.",
            show_default="every baseline",
        ),
    ] = None,
    suite: Annotated[
        str | None, Option(help="Compare on this suite's tasks.", show_default="the tasks of your runs")
    ] = None,
    style: Annotated[
        Format, Option("--format", help="For the terminal, Markdown, CSV or LaTeX.")
    ] = Format.table,
    out: Annotated[
        Path | None, Option(help="Also write the tables here, with a profile and label curves as PDF.")
    ] = None,
) -> None:
    """Give the table for a paper: methods × tasks, the mean, the IQM, and paired differences."""
    from af_bench.comparing import paper
    from af_bench.comparing.exports import FORMATS
    from af_bench.comparing.sources import gather
    from af_bench.records.folders import disk_errors, writable
    from af_bench.reports.tables import show
    from af_bench.suites import superseded

    methods, tasks, suite = gather(sources or [], suite)
    title = f"af-envs, the {suite} suite{superseded(suite)}" if suite else "af-envs"
    board = paper.comparison(methods, tasks, title)
    if style is Format.table:
        show(board.sheet())
    else:
        print(FORMATS[style]([board]), end="")
        if board.warning:
            say(board.warning)
    if out is None:
        return

    from af_bench.comparing import figures

    boards = {
        "comparison": board,
        "difference": paper.differences(methods, tasks, title),
        "improvement": paper.improvements(methods, tasks, title),
    }
    with disk_errors(writable(out)):
        for suffix in FORMATS if style is Format.table else [style]:
            for name, own in boards.items():
                (out / f"{name}.{suffix}").write_text(FORMATS[suffix]([own]), encoding="utf-8")
        figures.write_profile(methods, paper.scored(methods, tasks), out / "profile.pdf")
        figures.write_label_curves(methods, paper.scored(methods, tasks), out / "label-curves.pdf")
    say(f"Wrote the tables, profile.pdf and label-curves.pdf to {out}")
