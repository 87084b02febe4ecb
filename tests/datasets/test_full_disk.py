"""A limit on the size of a file fails a write just as a full disk does, and needs no disk of its own."""

import resource
import subprocess
import sys

import minari
import numpy as np
import pytest

import af_datasets
from helpers import slow_except

GRID = "af/grid-slip/diverse-2000steps-v0"


@pytest.mark.parametrize("limit", slow_except([3_000, 100_000], 100_000))
@pytest.mark.parametrize(
    "command",
    [
        f"get {GRID}",
        f"get {GRID} --mirror mirror",
        "import states.npz --id lab/kept-v0 --force",
        "import frames.npz --id lab/kept-v0 --force",
    ],
)
def test_it_stops_with_one_message_and_leaves_what_was_there(root, command, limit):
    rng, starts = np.random.default_rng(0), np.arange(3000) % 20 == 0
    np.savez("states.npz", obs=rng.random(3000), episode_starts=starts)
    np.savez("frames.npz", obs=rng.integers(0, 256, (200, 16, 16, 3), np.uint8), episode_starts=starts[:200])
    af_datasets.import_logs("states.npz", "lab/kept-v0")
    if GRID in command:
        af_datasets.export(GRID, "mirror")
        minari.delete_dataset(GRID)
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}

    ended = subprocess.run(
        [sys.executable, "-B", "-m", "af_bench", "data", *command.split()],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (ended.returncode, ended.stderr.count("File too large"), "Traceback" in ended.stderr) == (
        1,
        1,
        False,
    )
    assert "afbench: Cannot write datasets" in ended.stderr
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == before
