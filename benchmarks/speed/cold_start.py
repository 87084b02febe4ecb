"""What the demo and one seed from pixels cost, starting with no dataset on disk. For docs/performance.md."""

import os
import tempfile

from af_bench.reports.tables import Sheet
from benchmarks.command_cost import cells, cost_of
from benchmarks.manual import publish

with tempfile.TemporaryDirectory() as folder:
    os.environ["MINARI_DATASETS_PATH"] = folder
    commands = (
        "demo",
        *(f"run afscq af/{name}-pixels/diverse-v0 --seeds 0" for name in ("point-maze", "half-cheetah")),
    )
    rows = [
        [f"`afbench {line}`", *cells(cost_of(*line.split(), "--out", f"{folder}/.out"))] for line in commands
    ]
publish("docs/performance.md", "main-job", Sheet("", ["command", "time", "memory"], rows).markdown())
