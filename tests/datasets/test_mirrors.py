"""Downloads, against a real web server on loopback."""

import hashlib
import json
import threading
import zipfile
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import minari
import numpy as np
import pytest

import af_datasets
from af_bench import evaluate, suite_runs
from af_datasets import DatasetError
from af_datasets.loading.obtaining import Stored
from af_datasets.mirrors import locations, transport
from af_datasets.tasks import pins
from helpers import slow_except

GRID, SMALL = "af/grid-stitch/diverse-v0", "af/grid-stitch/diverse-1000steps-v0"
pinned = pytest.mark.parametrize("offered", [GRID], ids=["pinned"])


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder, also under the Hub's paths. Each request for an archive meets the next fault."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        name = self.path.rpartition("/")[2]
        if self.server.refusal:
            return self.answer(self.server.refusal[0], 0, {"X-Error-Code": self.server.refusal[1]})
        fault = self.server.faults.pop(0) if self.server.faults and name.endswith(".zip") else None
        content, start = (self.server.folder / name).read_bytes(), 0
        if self.headers["Range"] and fault != "no ranges":
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        if isinstance(fault, int):
            self.answer(fault, 0, {"Retry-After": "0", "Location": f"/moved/{name}"})
        elif fault in ("slow headers", "slow body"):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + b"\r\n" * (fault == "slow body"))
            with suppress(ConnectionError):
                while not self.server.stopping.wait(0.02):
                    self.wfile.write(b"x")
        else:
            rest = content[start:]
            self.answer(206 if start else 200, len(rest))
            body = {"cut": rest[:10], "a fifth": rest[: len(content) // 5], "garbled": rest[::-1]}.get(
                fault, rest
            )
            self.server.sent += len(body) * name.endswith(".zip")
            self.wfile.write(body)
        return None

    def answer(self, status, length, headers=None):
        self.send_response(status)
        for header in ({"Content-Length": length} | (headers or {})).items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def offered():
    """Tests of the transport need no pinned dataset, which takes seconds to check."""
    return SMALL


@pytest.fixture
def mirror(offered, tmp_path, monkeypatch):
    """A server that offers a dataset, and an empty root to install into."""
    folder = af_datasets.export(offered, tmp_path / "mirror")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "root"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setattr(transport, "_PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.faults, server.requests = folder, [], []
        server.sent, server.refusal, server.stopping = 0, None, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.stopping.set()
        server.shutdown()


def rewrite_archive(mirror, change):
    """Alter the archive's members, and the index to match, as whoever runs a mirror could."""
    index = json.loads((mirror.folder / "index.json").read_text())
    entry = index["datasets"][GRID]["archive"]
    path = mirror.folder / entry["name"]
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in change(members).items():
            archive.writestr(name, content)
    entry.update(size=path.stat().st_size, sha256=hashlib.sha256(path.read_bytes()).hexdigest())
    (mirror.folder / "index.json").write_text(json.dumps(index))


def test_an_export_lists_its_sums_and_grows(mirror):
    af_datasets.export("af/theorem-choice/single-v0", mirror.folder, ground_truth=False)
    sums = [line.split() for line in (mirror.folder / "SHA256SUMS").read_text().splitlines()]
    assert len(sums) == 3
    assert all(
        hashlib.sha256((mirror.folder / name).read_bytes()).hexdigest() == sha256 for sha256, name in sums
    )


@pytest.mark.parametrize("kind", slow_except(["http", "folder", "file", "hub"], "hub"))
@pinned
def test_a_download_is_the_pinned_dataset_and_its_ground_truth_comes_apart(
    mirror, kind, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("HF_TOKEN", "secret\n")
    monkeypatch.setenv(
        "AF_DATASETS_MIRRORS",
        {
            "http": mirror.url,
            "folder": str(mirror.folder),
            "file": mirror.folder.as_uri(),
            "hub": "hf://lab/af",
        }[kind],
    )
    capsys.readouterr()
    assert af_datasets.load(GRID).total_steps == 10_000
    assert not list((tmp_path / "root").rglob("*.npz"))
    assert evaluate("afscq", GRID, seeds=[0])["dataset_origin"] == "pinned"
    assert af_datasets.verify(GRID) > 0
    assert "Generating" not in capsys.readouterr().err
    assert {token for _, token in mirror.requests} == {
        "http": {None},
        "folder": set(),
        "file": set(),
        "hub": {"Bearer secret"},
    }[kind]


@pinned
def test_a_cut_connection_and_a_server_error_are_retried(mirror, capsys):
    mirror.faults += ["cut", 503]
    capsys.readouterr()
    af_datasets.load(GRID, mirrors=mirror.url)
    assert "Generating" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("faults", "reason"), [([404], "404"), (["cut"] * 3, "cut"), (["garbled"] * 3, "SHA-256")]
)
@pinned
def test_a_failing_mirror_stops_nobody(mirror, faults, reason, capsys):
    mirror.faults += faults
    af_datasets.load(GRID, mirrors=mirror.url)
    told = capsys.readouterr().err
    assert reason in told
    assert "so it is generated here" in told
    assert Stored.obtain(GRID).manifest.origin == "pinned"


def fetched(mirrors, capsys):
    """Whether a mirror gave the dataset, and what was said."""
    capsys.readouterr()
    af_datasets.load(SMALL, mirrors=mirrors)
    told = capsys.readouterr().err
    return "Generating" not in told, told


@pytest.mark.parametrize("name", ["{url}", "hf://lab/af"])
def test_a_download_that_is_cut_again_and_again_gets_each_byte_once(mirror, name, capsys):
    mirror.faults += ["a fifth"] * 4
    assert fetched(name.format(url=mirror.url), capsys)[0]
    assert mirror.sent == next(mirror.folder.glob("*.zip")).stat().st_size


def test_a_server_that_knows_no_ranges_starts_again(mirror, capsys):
    mirror.faults += ["a fifth", "no ranges"]
    assert fetched(mirror.url, capsys)[0]
    assert len(mirror.requests) == 3


def test_a_later_process_resumes(mirror, tmp_path):
    af_datasets.subset(af_datasets.load(SMALL, mirrors=mirror.folder).id, "lab/own-v0")
    af_datasets.export("lab/own-v0", mirror.folder)
    minari.delete_dataset("lab/own-v0")
    mirror.faults += ["a fifth", 404]
    with pytest.raises(DatasetError):
        af_datasets.load("lab/own-v0", mirrors=mirror.url)
    af_datasets.load("lab/own-v0", mirrors=mirror.url)
    assert mirror.sent == next(mirror.folder.glob("lab*.zip")).stat().st_size
    assert not list(tmp_path.rglob("*.part"))


@pytest.mark.parametrize("fault", ["slow headers", "slow body"])
def test_a_mirror_that_trickles_is_given_up(mirror, fault, monkeypatch, capsys):
    monkeypatch.setattr(locations, "TIMEOUT", 2)
    mirror.faults += [fault]
    gave, told = fetched([mirror.url, mirror.folder], capsys)
    assert (gave, ".zip: it sends under 4 kB a second" in told) == (True, True)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("hf://datasets/lab/af/", "/datasets/lab/af/resolve/main"),
        ("hf://lab/af@refs/pr/3/sets", "/datasets/lab/af/resolve/refs%2Fpr%2F3/sets"),
        ("hf://lab/af@try%2Fthis", "/datasets/lab/af/resolve/try%2Fthis"),
    ],
)
def test_the_hubs_addresses(mirror, name, path, capsys):
    assert fetched(name, capsys)[0]
    assert mirror.requests[0][0] == f"{path}/index.json"


def test_a_stored_login_outlasts_a_wait_and_a_redirect(mirror, tmp_path, monkeypatch, capsys):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    (tmp_path / "token").write_text("stored\n")
    mirror.faults += [429, 302]
    assert fetched("hf://lab/af", capsys)[0]
    assert mirror.requests[-1][0].startswith("/moved/")
    assert ({token for _, token in mirror.requests}, waits) == ({"Bearer stored"}, [1])


@pytest.mark.parametrize(
    ("token", "refusal", "advice"),
    [
        ("", (401, "RepoNotFound"), "no token was sent. Set HF_TOKEN"),
        ("", (401, "GatedRepo"), "no token was sent. Set HF_TOKEN"),
        ("secret", (401, ""), "your token (HF_TOKEN"),
        ("secret", (403, "GatedRepo"), "your token (HF_TOKEN"),
        ("secret", (404, "RepoNotFound"), "your token (HF_TOKEN"),
        ("secret", (404, "EntryNotFound"), "HTTP 404 Not Found."),
    ],
)
def test_a_private_repository_asks_for_a_token(mirror, token, refusal, advice, monkeypatch, capsys):
    monkeypatch.setenv("HF_TOKEN", token)
    mirror.refusal = refusal
    with pytest.raises(DatasetError) as raised:
        af_datasets.load("lab/own-v0", mirrors="hf://lab/af")
    for told in (str(raised.value), fetched("hf://lab/af", capsys)[1]):
        assert advice in told
        assert ("HF_TOKEN" in told) == ("HF_TOKEN" in advice)
        assert not any(word in told for word in ("Did you mean", "secret"))


def test_a_dead_mirror_gives_way_to_the_next(mirror, capsys):
    mirror.shutdown()
    mirror.server_close()
    capsys.readouterr()
    af_datasets.load(SMALL, mirrors=[mirror.url, "no-such-folder", mirror.folder])
    told = capsys.readouterr().err
    assert (told.count("did not give"), "Generating" in told) == (2, False)


@pytest.mark.parametrize("name", ["../../../../../../../escaped", "data/../../escaped", "{folder}/escaped"])
@pinned
def test_an_archive_with_a_path_that_leaves_its_folder(mirror, name, tmp_path, capsys):
    rewrite_archive(mirror, lambda members: members | {name.format(folder=tmp_path): b"!"})
    af_datasets.load(GRID, mirrors=mirror.url)
    assert "no file of a dataset's folder" in capsys.readouterr().err
    assert not list(tmp_path.rglob("escaped"))


@pinned
def test_other_episodes_under_true_sums_are_refused(mirror, capsys):
    other = af_datasets.generate(GRID, steps=50) / "data" / "main_data.hdf5"
    rewrite_archive(mirror, lambda members: members | {"data/main_data.hdf5": other.read_bytes()})
    assert af_datasets.load(GRID, mirrors=mirror.url).total_steps == 10_000
    assert "do not match their content hash" in capsys.readouterr().err


@pinned
def test_a_mirror_cannot_choose_what_code_runs(mirror):
    def redirect(members):
        return members | {
            "data/metadata.json": members["data/metadata.json"].replace(b"af_envs.grids.stitch:", b"os:")
        }

    rewrite_archive(mirror, redirect)
    assert (
        af_datasets.load(GRID, mirrors=mirror.url).env_spec.entry_point == "af_envs.grids.stitch:GridStitch"
    )


@pinned
def test_a_ground_truth_that_no_mirror_has_is_generated(mirror):
    af_datasets.load(GRID, mirrors=mirror.url)
    assert af_datasets.verify(GRID) > 0


def test_a_users_pixel_dataset_travels_whole(mirror):
    original = np.asarray(af_datasets.load_arrays("af/reacher-pixels/expert-v0", steps=60).observations)
    af_datasets.subset("af/reacher-pixels/expert-60steps-v0", "lab/arm-v0")
    af_datasets.export("lab/arm-v0", mirror.folder)
    minari.delete_dataset("lab/arm-v0")
    assert np.array_equal(af_datasets.load_arrays("lab/arm-v0", mirrors=mirror.url).observations, original)


def test_other_bits_are_marked_where_they_may_differ_and_refused_where_they_may_not(root, monkeypatch):
    maze, grid = "af/point-maze/single-300steps-v0", "af/grid-slip/single-300steps-v0"
    for dataset_id in (maze, grid):
        monkeypatch.setitem(pins.pins(), dataset_id, {"content": "other", "ground_truth": "other"})
    assert evaluate("random", maze, seeds=[0])["dataset_origin"] == "local-regeneration"
    with pytest.raises(DatasetError, match="same everywhere"):
        af_datasets.load(grid)
    assert list(minari.list_local_datasets()) == [maze]


def test_the_catalog_pins_every_dataset():
    ranked = {run.dataset for suite in ("core-state", "core-pixels") for run in suite_runs(suite)}
    assert pins.pins().keys() == {*af_datasets.catalog(), *ranked}
