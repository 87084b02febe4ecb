"""`afbench sweep`."""

import re
import signal
import sys
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from af_bench.errors import BenchError
from af_bench.records.folders import RESULTS


def sweep(
    config: Annotated[Path, Argument(help="A TOML file with agents, and a suite or datasets and seeds.")],
    out: Annotated[Path | None, Option(help="Folder for the results.", show_default="results/CONFIG")] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Local runs at a time.", show_default="one a core")
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster instead.")] = None,
    shard: Annotated[
        str, Option(metavar="I/N", help="Run only every Nth job, from job I (counted from 0).")
    ] = "0/1",
) -> None:
    """Run agents × settings × labels × datasets × seeds. Runs that are already finished are skipped."""
    from af_bench.reports import tables
    from af_bench.sweeps import backends, driver
    from af_bench.sweeps.plan import read_jobs

    part = re.fullmatch(r"(\d+)/(\d+)", shard)
    if not part or int(part[1]) >= int(part[2]):
        raise BenchError(f"--shard takes I/N with I from 0 to N-1, like 0/8, not {shard!r}.")
    sys.path.append(str(Path.cwd()))
    every = read_jobs(config)
    backend = (
        partial(backends.locally, at_once=jobs) if ray is None else partial(backends.on_ray, address=ray)
    )
    # Unwinding ends the workers and removes their scratch folders.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    report = driver.sweep(every, every[int(part[1]) :: int(part[2])], backend, out or RESULTS / config.stem)
    for _, group in groupby(report.results, lambda named: named[1]["dataset"]):
        compared = dict(group)
        tables.show(tables.comparison(list(compared.values()), list(compared)))
    if report.failures:
        listed = "".join(f"\n  {failure}" for failure in report.failures)
        raise BenchError(
            f"{len(report.failures)} failed. The other results are kept; run again to retry:{listed}"
        )
