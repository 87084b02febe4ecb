"""Keeps whatever an agent prints out of a command's own output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO


@contextmanager
def output_to_stderr(for_good: bool) -> Iterator[TextIO]:
    """Gives the real standard output. All else that is printed, from Python or C, goes to standard error.

    C's buffers, other threads and exit handlers print later. So `for_good` never undoes this, unless a caller
    in this process has taken over sys.stdout and so means to go on.
    """
    sys.stdout.flush()
    real = sys.stdout is sys.__stdout__
    with os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding) as output:
        ours = output if real else sys.stdout
        os.dup2(2, 1)
        try:
            with redirect_stdout(sys.stderr):
                yield ours
        finally:
            if not (for_good and real):
                os.dup2(output.fileno(), 1)
