import gc
import os

# Tests run side by side, and idle BLAS threads would only slow each other down.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_collection_finish():
    # The imported libraries hold many objects, which each full garbage collection would walk again.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def shared_datasets(tmp_path_factory):
    """One root for all workers, so that each dataset is generated once and the user's own stay untouched."""
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "datasets"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINARI_DATASETS_PATH", str(root))
        patch.delenv("AF_DATASETS_MIRRORS", raising=False)
        yield root


@pytest.fixture(scope="session")
def episodes_once(shared_datasets):
    """Remembers the shared state datasets, whose thousands of short episodes take a second to read."""
    from af_datasets.storage.minari_files import EPISODES_FILE, are_frames, read_episodes

    known = {}

    def read(folder):
        key = folder, (folder / EPISODES_FILE).stat().st_mtime_ns
        episodes = known.get(key) or list(read_episodes(folder))
        if folder.is_relative_to(shared_datasets) and not are_frames(episodes[0].observations):
            known[key] = episodes
        return iter(episodes)

    return read


@pytest.fixture(autouse=True)
def quick_reading(request, monkeypatch, episodes_once):
    """For the agents' and the harness's tests. Those of datasets and of releases read the disk each time."""
    if request.path.parent.name in ("agents", "bench"):
        monkeypatch.setattr("af_datasets.storage.minari_files.read_episodes", episodes_once)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty dataset root, for a test that damages or counts what is in it."""
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "root"))
    return tmp_path / "root"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def rough_references(monkeypatch):
    """For a test that records with a slow demonstrator and reads no score."""
    monkeypatch.setattr("af_datasets.recording.calibration._REFERENCE_STEPS", 0)


@pytest.fixture
def one_process(monkeypatch):
    """For tests that are not about processes. A fresh one for each seed takes seconds to start."""
    monkeypatch.setattr("af_bench.running.recipe.Recipe.is_built_in", True)
