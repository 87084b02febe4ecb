"""Whatever a record or a trace holds, it is rejected with a reason or replays. Nothing else is raised."""

import io
import json
import shutil
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from af_bench.errors import RejectedError
from af_bench.records import schema
from af_bench.records.traces import ARRAYS, Trace
from af_bench.submissions.entries import Entry
from af_bench.submissions.verifying import Verifier
from helpers import REPOSITORY, slow_except

SAMPLES = sorted(REPOSITORY.glob("tests/releases/format-*/grid/sample"))
TRACE = Path("traces/grid-stitch/0.npz")
NAMES = [*ARRAYS, "format_version"]

fuzzing = settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def verifier():
    with Verifier() as opened:
        yield opened


def status_with(verifier, sample, name, content):
    folder = shutil.copytree(sample, Path("entry"), dirs_exist_ok=True)
    (folder / name).write_bytes(content)
    try:
        entry = Entry.read(folder)
    except RejectedError:
        return "rejected"
    return verifier.verdict(entry, entry.runs).status


def places_in(value):
    """Every container in it, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@pytest.mark.parametrize("sample", slow_except(SAMPLES, SAMPLES[-1]), ids=lambda path: path.parts[-3])
@fuzzing
@given(choice=st.data(), value=json_values, remove=st.booleans())
def test_any_value_anywhere_in_a_record(verifier, sample, choice, value, remove):
    record = json.loads((sample / schema.FILE_NAME).read_text())
    places = list(places_in(record))
    holder, key = places[choice.draw(st.integers(0, len(places) - 1))]
    before, holder[key] = holder[key], value
    if remove:
        del holder[key]
    status = status_with(verifier, sample, schema.FILE_NAME, json.dumps(record).encode())
    assert status in ("rejected", "replayed")
    if key in ("return", "score", "reachability_precision", "seed", "dataset") and value != before:
        assert status == "rejected"


@fuzzing
@given(start=st.floats(0, 1), length=st.integers(0, 50), filling=st.binary(max_size=9))
def test_any_bytes_in_a_record(verifier, start, length, filling):
    content = bytearray((SAMPLES[-1] / schema.FILE_NAME).read_bytes())
    content[int(start * len(content)) : int(start * len(content)) + length] = filling
    assert status_with(verifier, SAMPLES[-1], schema.FILE_NAME, content) in ("rejected", "replayed")


def trace_with(name, member):
    with zipfile.ZipFile(SAMPLES[-1] / TRACE) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        for other in NAMES:
            new.writestr(f"{other}.npy", member if other == name else old.read(f"{other}.npy"))
    return content.getvalue()


@fuzzing
@given(name=st.sampled_from(NAMES[:-1]), choice=st.data())
def test_any_array_in_a_trace(verifier, name, choice):
    true = getattr(Trace.read(SAMPLES[-1] / TRACE), name)
    shapes = st.just(true.shape) | arrays.array_shapes(min_dims=0, min_side=0)
    array = choice.draw(arrays.arrays(arrays.scalar_dtypes() | arrays.integer_dtypes(), shapes))
    np.save(member := io.BytesIO(), array)
    status = status_with(verifier, SAMPLES[-1], TRACE, trace_with(name, member.getvalue()))
    is_unread = name == "edge_states"  # on a grid
    assert status == "rejected" or (status == "replayed" and (is_unread or np.array_equal(array, true)))


sides = st.sampled_from([0, 1, 2, -1, True, 2.0, 10**9, 10**30, None])


@fuzzing
@given(
    name=st.sampled_from(NAMES), shape=st.lists(sides, max_size=3), kind=st.sampled_from(["<i8", "O", "V0"])
)
def test_any_header_in_a_trace(verifier, name, shape, kind):
    header = {"descr": kind, "fortran_order": False, "shape": tuple(shape)}
    np.lib.format.write_array_header_1_0(member := io.BytesIO(), header)
    status = status_with(verifier, SAMPLES[-1], TRACE, trace_with(name, member.getvalue()))
    assert status == "rejected" or (name, shape) == ("waypoints", [0, 1]) or name == "edge_states"


@fuzzing
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255))
def test_a_damaged_trace_is_rejected_or_reads_as_before(place, flip):
    content = bytearray((SAMPLES[-1] / TRACE).read_bytes())
    content[int(place * len(content))] ^= flip
    Path("damaged.npz").write_bytes(content)
    try:
        found = Trace.read(Path("damaged.npz"))
    except RejectedError:
        return
    assert all(map(np.array_equal, vars(found).values(), vars(Trace.read(SAMPLES[-1] / TRACE)).values()))


@pytest.mark.parametrize("shape", [(10**12,), (10**12, 0)])
def test_a_header_that_promises_terabytes_is_refused_unread(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member := io.BytesIO(), header)
    Path("bomb.npz").write_bytes(trace_with("edges", member.getvalue()))
    with pytest.raises(RejectedError, match="unpacks to more"):
        Trace.read(Path("bomb.npz"))


@pytest.mark.parametrize("states_its_size", [True, False])
def test_a_member_that_unpacks_without_end_takes_little_memory(states_its_size):
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("format_version.npy", bytes(150_000_000))
        archive.filelist[0].file_size = 150_000_000 if states_its_size else 1_000_000
    tracemalloc.start()
    try:
        with pytest.raises(RejectedError, match="unpacks to more" if states_its_size else "CRC"):
            Trace.read(Path("bomb.npz"))
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(kind=st.sampled_from(["i8", "u1", "f4", "f8"]), choice=st.data())
def test_a_trace_keeps_every_number_and_opens_in_numpy(kind, choice):
    numbers = arrays.from_dtype(np.dtype(kind), allow_nan=False, allow_infinity=False) | st.integers(0, 9)
    actions = choice.draw(arrays.arrays(kind, arrays.array_shapes(min_side=0), elements=numbers))
    replace(Trace.read(SAMPLES[-1] / TRACE), actions=actions).write(Path("trace.npz"))
    with np.load("trace.npz") as stored:
        assert (
            stored["actions"].tolist() == Trace.read(Path("trace.npz")).actions.tolist() == actions.tolist()
        )


def test_a_record_full_of_empty_seeds_takes_little_memory(verifier):
    record = json.loads((SAMPLES[-1] / schema.FILE_NAME).read_text())
    record["results"][0]["seeds"] = [{}] * 400_000
    content = json.dumps(record).encode()
    tracemalloc.start()
    try:
        assert status_with(verifier, SAMPLES[-1], schema.FILE_NAME, content) == "rejected"
        assert tracemalloc.get_traced_memory()[1] < 20 * len(content) < 20 * schema.LARGEST_BYTES
    finally:
        tracemalloc.stop()
