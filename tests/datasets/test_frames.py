import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import af_datasets
from af_bench.evaluation.testbed import open_testbed

ID = "af/grid-slip-pixels/diverse-120steps-v0"


@pytest.fixture(scope="module")
def frames():
    return af_datasets.load_arrays(ID).observations


@pytest.fixture(scope="module")
def plain():
    return np.concatenate([episode.observations for episode in af_datasets.load(ID).iterate_episodes()])


rows = (
    st.integers(-100, 100)
    | st.slices(100)
    | st.lists(st.integers(0, 100)).map(lambda r: np.array(r, dtype=int))
)


@given(key=rows | st.tuples(rows, st.slices(64)) | st.tuples(rows, st.just(...), st.integers(0, 2)))
def test_frames_index_like_an_array(frames, plain, key):
    assert np.array_equal(frames[key], plain[key])


def test_frames_do_what_else_an_array_does(frames, plain):
    assert np.array_equal(frames / 255, plain / 255)
    assert np.array_equal(frames.reshape(len(frames), -1), plain.reshape(len(plain), -1))
    assert np.array_equal(pickle.loads(pickle.dumps(frames))[7], plain[7])


@pytest.mark.parametrize("name", ["momentum-maze", "reacher"])
def test_stacks_made_on_reading_are_the_environments_own(name):
    with open_testbed(f"af/{name}-pixels/diverse-120steps-v0") as testbed:
        first, end = testbed.data.episode_bounds[1:3]
        row = testbed.data.rows[first]
        testbed.env.reset(seed=0)
        testbed.simulator.set_state(testbed.truth.states[row])
        seen = [
            testbed.simulator.observe(),
            *(testbed.env.step(action)[0] for action in testbed.truth.actions[first:end]),
        ]
        assert np.array_equal(seen, testbed.data.observations[row : row + len(seen)])


def test_pixels_are_compressed_and_stay_on_disk():
    folder = af_datasets.generate("af/grid-stitch-pixels/diverse-v0", steps=2000)
    raw = 2000 * 64 * 64 * 3
    tracemalloc.start()
    batch = af_datasets.load_arrays("af/grid-stitch-pixels/diverse-v0", steps=2000).observations[100:132]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert batch.shape == (32, 64, 64, 3)
    assert max(peak, (folder / "data" / "main_data.hdf5").stat().st_size) < raw / 5
