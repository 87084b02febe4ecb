"""Progress on standard error: a bar on a terminal, and one line elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each further amount of work done."""
    if not sys.stderr.isatty():
        say(description)
        yield lambda _: None
        return
    with Progress(console=Console(stderr=True), transient=True) as bar:
        job = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(job, amount)
