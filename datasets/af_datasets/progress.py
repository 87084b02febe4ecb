"""Messages and progress on standard error: a bar on a terminal, and one line elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from af_datasets.text import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each further amount of work done."""
    if not sys.stderr.isatty():
        say(description)
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    # Rich's default columns would read brackets in the description as markup.
    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        job = bar.add_task(printable(description), total=total)
        yield lambda amount: bar.advance(job, amount)
