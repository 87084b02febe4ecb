"""Messages and progress on standard error: a bar on a terminal, and one line elsewhere."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Control characters but the newline, Unicode's line breaks and direction overrides, and undecodable bytes.
# str.isprintable would also refuse the spaces and joiners that names in many scripts need.
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""The text with whatever a terminal would obey spelled out, such as `\x1b`. Newlines stay."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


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
