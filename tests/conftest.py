import os

# Tests run side by side, and idle BLAS threads would only slow each other down.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_datasets(tmp_path_factory):
    """One root for all workers, so that each dataset is generated once and the user's own stay untouched."""
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "datasets"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINARI_DATASETS_PATH", str(root))
        patch.delenv("AF_DATASETS_MIRRORS", raising=False)
        yield root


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
    monkeypatch.setattr("af_datasets.calibration._REFERENCE_STEPS", 0)
