"""What a release stored must open, whole, in every later one."""

import json
import shutil
from pathlib import Path

import minari
import numpy as np
import pytest

import af_datasets
from af_agents import load_agent
from af_agents.common.checkpoint import Checkpoint
from af_bench.comparing.sources import gather
from af_bench.submissions import verdicts
from af_bench.submissions.checking import check
from af_bench.submissions.entries import Entry, folders_under
from af_datasets.loading.obtaining import Stored
from af_datasets.storage.manifest import ContentHash
from forks import TorchBC
from helpers import python

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("format-*")), ids=lambda folder: folder.name)
def release(request, root):
    shutil.copytree(request.param / "datasets", root)
    return request.param


def test_its_datasets_open(release):
    assert len(minari.list_local_datasets()) == len(list(release.rglob("manifest.json"))) > 0
    for dataset_id in minari.list_local_datasets():
        stored, content = Stored.obtain(dataset_id), ContentHash()
        for episode, withheld in stored.pairs():
            content.add(episode)
            assert len(withheld.actions) == len(episode)
        assert content.hexdigest() == stored.manifest.content_sha256
        assert stored.minari().recover_environment().observation_space == stored.minari().observation_space


ACTING = """
    import json
    from pathlib import Path
    import numpy as np
    from af_agents import load_agent
    from af_datasets import load_arrays

    for name, before in json.loads(Path(release, "behaviour.json").read_text()).items():
        agent, observations = load_agent(Path(release, name)), load_arrays(before["dataset"]).observations
        print(np.array([agent.act(observation) for observation in observations[:5]]).tolist())
"""
# The samples were stored with these kernels. Wider ones round a frame's latent otherwise, which breaks ties.
AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


@pytest.mark.parametrize(
    "release",
    sorted({path.parent for path in HERE.glob("format-*/*.safetensors")}),
    ids=lambda path: path.name,
    indirect=True,
)
def test_its_checkpoints_act_as_they_did(release):
    printed = python(f"release = {str(release)!r}", ACTING, **AVX2).stdout
    behaviour = json.loads((release / "behaviour.json").read_text())
    for (name, before), line in zip(behaviour.items(), printed.splitlines(), strict=True):
        assert np.array(json.loads(line)) == pytest.approx(np.array(before["actions"]), abs=2e-2), name


def test_a_checkpoint_that_snaps_still_takes_the_nearest_nodes_options():
    """The samples in this folder were stored with settings that have since been deleted."""
    path = HERE / "format-1-deleted-settings" / "0-afscq.safetensors"
    plan = load_agent(path).fitted.plan
    nodes = plan.graph.nodes.latents
    far = np.array([-1000.0, -1000.0])
    options = plan.options(far)[0]
    assert len(options) > 0
    assert options.tolist() == plan.options(nodes[np.linalg.norm(nodes - far, axis=1).argmin()])[0].tolist()


@pytest.mark.parametrize("path", sorted(HERE.glob("format-1*/*.safetensors")), ids=lambda path: path.stem)
def test_an_upgraded_checkpoint_can_be_saved_again(path):
    first = load_agent(path)
    first.save("again.safetensors")
    second = load_agent("again.safetensors")
    assert second.settings == first.settings
    second.save("thrice.safetensors")
    assert Checkpoint(Path("thrice.safetensors")).tree == Checkpoint(Path("again.safetensors")).tree


def test_a_missing_final_observation_stays_missing(root):
    shutil.copytree(HERE / "format-2-datasets" / "datasets", root)
    data = af_datasets.load_arrays("lab/unfinished-v0")
    assert (data.rewards.tolist(), data.has_next.tolist()) == ([0, 1, 0], [True, False, True])


@pytest.mark.parametrize("release", [HERE / f"format-{n}" for n in "123"], ids=[*"123"], indirect=True)
def test_its_results_replay(release):
    findings = check(folders_under(release), None, 0, rerun=False, record=False)
    assert {finding.verdict.status for finding in findings} == {"replayed"}


@pytest.mark.parametrize("sample", sorted(HERE.glob("format-*/grid/sample")), ids=lambda path: path.parts[-3])
def test_its_results_can_be_compared(sample):
    (method,), (task,), _ = gather([str(sample)], None)
    assert (method.name, method.curve(task)[64].tolist()) == ("sample", [100] * 5)


@pytest.mark.parametrize("sample", sorted(HERE.glob("verdicts/*.json")), ids=lambda path: path.stem)
@pytest.mark.parametrize("changed", ["submission.json", "traces/grid-stitch/4.npz"])
def test_a_verdict_holds_until_its_entry_changes(sample, changed):
    folder = shutil.copytree(HERE / "format-1" / "grid" / "sample", Path("sample"))
    shutil.copy(sample, "sample.verdict.json")
    assert verdicts.recorded(Entry.read(folder)).status == "replayed"
    content = (folder / changed).read_bytes()
    (folder / changed).write_bytes(content.replace(b'"sample"', b'"simple"') + b" ")
    assert verdicts.recorded(Entry.read(folder)) is None


@pytest.mark.parametrize("archive", sorted(HERE.glob("archives/*.zip")), ids=lambda path: path.stem)
def test_a_packed_entry_replays(archive):
    shutil.copy(HERE / "format-3" / "grid" / "sample" / "submission.json", ".")
    shutil.copy(archive.with_suffix(".json"), "traces.json")
    (finding,) = check([Path()], None, 0, rerun=False, record=False, archive=str(archive))
    assert finding.verdict.status == "replayed"


@pytest.mark.parametrize("actions", sorted(HERE.glob("archives/*-actions")), ids=lambda path: path.name)
def test_an_entry_replays_from_the_actions_that_it_kept(actions):
    shutil.copy(HERE / "format-3" / "grid" / "sample" / "submission.json", ".")
    shutil.copy(actions.with_name(actions.name.replace("-actions", ".json")), "traces.json")
    shutil.copytree(actions, "actions")
    (finding,) = check([Path()], None, 0, rerun=False, record=False)
    assert finding.verdict.status == "replayed"


def test_a_forks_torch_weights_act_as_they_did():
    agent = load_agent(HERE / "forks" / "format-1.safetensors", TorchBC)
    assert agent.act(np.array([2.0, 1.0])) == pytest.approx([-0.10434, 0.6336], abs=1e-4)
