"""SIGKILL at random moments."""

import pytest

from helpers import python, slow_except

TRIALS = """
    import os, random, shutil, signal, time
    import minari, numpy as np, af_datasets
    from af_datasets.loading.obtaining import Stored

    SOURCE = "af/grid-slip/diverse-600steps-v0"
    af_datasets.export(SOURCE, "mirror")
    np.savez("log.npz", obs=np.arange(3000.0), episode_starts=np.arange(3000) % 20 == 0)
    target, write = {{
        "generate": (SOURCE, lambda: af_datasets.generate(SOURCE, force=True)),
        "download": (SOURCE, lambda: Stored.obtain(SOURCE, "mirror").ground_truth()),
        "import": ("lab/log-v0", lambda: af_datasets.import_logs("log.npz", "lab/log-v0", force=True)),
    }}["{job}"]
    folder = minari.storage.get_dataset_path(target)

    def run(replacing, seconds=None):
        if not replacing:
            shutil.rmtree(folder, ignore_errors=True)
        if (child := os.fork()) == 0:
            write()
            os._exit(0)
        if seconds is not None:
            time.sleep(seconds)
            os.kill(child, signal.SIGKILL)
        return os.waitpid(child, 0)[1]

    write()
    whole = Stored.obtain(target).manifest
    started = time.perf_counter()
    run(replacing=False)
    duration, killed, rng = time.perf_counter() - started, 0, random.Random(0)
    while killed < {kills}:
        replacing = "{job}" != "download" and rng.random() < 0.5
        killed += run(replacing, rng.uniform(0, duration)) != 0
        if target in minari.list_local_datasets():
            assert sum(map(len, minari.load_dataset(target))) == whole.steps
        if replacing:
            assert Stored.obtain(target).manifest == whole
        write()
        assert Stored.obtain(target).manifest == whole
    af_datasets.verify(target)
    print(killed)
"""


@pytest.mark.parametrize("kills", slow_except([3, 20], 3))
@pytest.mark.parametrize("job", ["generate", "download", "import"])
def test_kills_leave_no_part_harm_nothing_and_block_nothing(root, job, kills):
    assert python(TRIALS.format(job=job, kills=kills)).stdout == f"{kills}\n"
