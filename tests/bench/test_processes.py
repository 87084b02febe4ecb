"""An outside agent's seeds and budgets share no process, and only the work that needs no label."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import af_agents
from af_agents import AgentError
from af_bench import BenchError, BenchWarning, evaluate
from af_bench.running.source import source_digest
from helpers import afbench, evaluated_here, python, slow_except, timeless

GRID = "af/grid-stitch/diverse-2000steps-v0"
KEEPER = """
import gc, os

class Keeper:
    known = {}

    def fit(self, data, grounding, seed):
        self.known.update(zip(grounding.labels.transitions.tolist(), grounding.labels.actions))

    def act(self, observation):
        return 0

    def report(self):
        return {"known": len(self.known), "process": os.getpid(), "collects_garbage": gc.isenabled()}
"""


def test_labels_pass_between_neither_seeds_nor_budgets():
    Path("keeper.py").write_text(KEEPER)
    done = afbench("run", "keeper:Keeper", GRID, "--labels", "64,0", "--seeds", "0,1", "--json", "--no-files")
    reports = [seed["diagnostics"] for result in json.loads(done.stdout) for seed in result["seeds"]]
    assert [report["known"] for report in reports] == [64, 64, 0, 0]
    assert len({report["process"] for report in reports}) == 4
    assert all(report["collects_garbage"] for report in reports)


NOTEBOOKS = {
    "its class": f"{KEEPER}\nagent = Keeper",
    "its name": f"{KEEPER}\nagent = '__main__:Keeper'",
    "a module that cannot be imported": f"""
        import sys, types
        sys.modules["cell"] = types.ModuleType("cell")
        exec({KEEPER!r}, vars(sys.modules["cell"]))
        agent = sys.modules["cell"].Keeper
    """,
}


@pytest.mark.parametrize("way", slow_except(NOTEBOOKS, "its class"))
def test_a_class_from_a_notebook_gets_fresh_processes_too(way):
    code = f"""
        import af_bench
        results = [af_bench.evaluate(agent, {GRID!r}, seeds=[0], labels=labels) for labels in (9, 0)]
        print([(result["seeds"][0]["diagnostics"]["known"], result["adapts"]) for result in results])
    """
    assert python(NOTEBOOKS[way], code).stdout == "[(9.0, False), (0.0, False)]\n"


def test_a_scripts_classes_can_be_saved_and_its_log_and_its_locks_go_along():
    code = f"""
        import dataclasses, functools, pickle, af_agents, af_bench
        from af_agents.common.checkpoint import write_checkpoint

        LOG = open("log.txt", "w")
        print("before", file=LOG)

        class Pretrained: ...

        @af_agents.storable
        @dataclasses.dataclass
        class Part:
            action: int

            @functools.cached_property
            def twice(self):
                return 2 * self.action

        class Saving(Keeper):
            def fit(self, data, grounding, seed):
                self.part, self.pretrained = Part(1), pickle.loads(SAVED)
                print("fitted", self.part.twice, file=LOG)

            def save(self, path):
                write_checkpoint(path, str(len(pickle.dumps(self))), {{}}, self.part)

        SAVED = pickle.dumps(Pretrained())
        print(af_bench.evaluate(Saving, {GRID!r}, seeds=[0], out="here", pictures=False)["adapts"])
    """
    done = python(KEEPER, code)
    assert (done.stdout, Path("log.txt").read_text()) == ("False\n", "before\nfitted 2\n")
    assert Path("here/checkpoints/agent-seed-0").exists(), done.stderr


@pytest.mark.slow
def test_a_thread_that_never_ends_does_not_hold_the_run_up():
    code = f"""
        import threading, af_bench

        class Prefetching(Keeper):
            def fit(self, data, grounding, seed):
                threading.Thread(target=threading.Event().wait).start()

        print(af_bench.evaluate(Prefetching, {GRID!r}, seeds=[0])["adapts"])
    """
    assert python(KEEPER, code).stdout == "False\n"


@pytest.mark.slow
def test_a_run_may_be_in_a_pool_and_its_agent_may_have_workers():
    code = f"""
        import multiprocessing, af_bench

        class Loading(Keeper):
            def fit(self, data, grounding, seed):
                from torch.utils.data import DataLoader
                self.known.update(enumerate(DataLoader(range(3), num_workers=1)))

        def run(seed):
            return af_bench.evaluate(Loading, {GRID!r}, seeds=[seed])["seeds"][0]["diagnostics"]["known"]

        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(run, [0]))
    """
    assert python(KEEPER, code).stdout == "[3.0]\n"


def test_an_agent_that_cannot_be_sent_runs_here_and_is_marked():
    class Logging:
        log = (line for line in "a generator cannot be pickled")

        def fit(self, data, grounding, seed): ...

        def act(self, observation):
            return 0

    with pytest.warns(BenchWarning, match="cannot be sent to a new process"):
        assert evaluate(Logging, GRID, seeds=[0, 1])["adapts"]


@pytest.mark.slow
def test_an_edit_during_a_run_fails_the_later_seeds_and_keeps_the_earlier(monkeypatch):
    edit = "        open(__file__, 'a').write('# edited')\n        self.known.update"
    Path("edited.py").write_text(KEEPER.replace("        self.known.update", edit))
    monkeypatch.syspath_prepend(".")
    with pytest.raises(BenchError, match="has changed since the run began"):
        evaluate("edited:Keeper", GRID, seeds=[0, 1, 2], out="here", pictures=False)
    result = json.loads(Path("here/result.json").read_text())
    assert (result["seeds"][0]["seed"], result["seeds_missing"][-1]) == (0, 2)


def test_the_digest_follows_every_file_that_the_agent_imports_and_no_other(monkeypatch):
    files = {
        "lab/__init__.py": "",
        "lab/agent.py": "import numpy\nfrom . import base\nclass Agent(base.Base):\n def f(_): import a.b",
        "lab/base.py": "from .losses import loss\nclass Base: ...",
        "lab/losses.py": "loss = 1\n",
        "a/b.py": "",
        "lab/plots.py": "",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(".")
    agent = __import__("lab.agent").agent.Agent
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        monkeypatch.setitem(sys.modules, name, sys.modules.pop(name))  # so that they go with this test

    def follows(name, text):
        before = source_digest(agent)
        Path(name).write_bytes(text.encode())
        return source_digest(agent) != before

    assert not follows("lab/losses.py", "loss = 1\r\n")
    assert [name for name, text in files.items() if not follows(name, f"{text}\n#")] == ["lab/plots.py"]


class Pretraining:
    def __init__(self, peeks=False, weights=None):
        self.peeks = peeks

    def fit(self, data, grounding, seed):
        def work():
            with Path("work.log").open("a") as log:
                log.write(str(seed))
            return {"noise": np.random.random(2), "labels": len(grounding.labels) if self.peeks else 0}  # noqa: NPY002

        arrays = af_agents.once("encoder", work)
        self.found = {"noise": arrays["noise"][0], "labels": arrays["labels"], "later": np.random.random()}  # noqa: NPY002

    def act(self, observation):
        return 0

    def report(self):
        return self.found


def test_work_that_needs_no_label_is_done_once_for_a_dataset_and_a_seed(root):
    reports = [
        evaluated_here(Pretraining, GRID, seed, labels=labels, hide_rewards=hide)["seeds"][0]["diagnostics"]
        for seed, labels, hide in [(0, 64, False), (0, 8, False), (1, 8, False), (0, 8, True)]
    ]
    assert Path("work.log").read_text() == "010"
    assert reports[0] == reports[1] != reports[2]


def test_settings_that_are_recorded_alike_share_no_work(root):
    large = np.zeros(5000), 1.0 * (np.arange(5000) == 2500)
    results = [evaluated_here(Pretraining, GRID, settings={"weights": own}) for own in large]
    assert (results[0]["settings"], Path("work.log").read_text()) == (results[1]["settings"], "00")


def test_work_that_read_labels_is_never_handed_on(root):
    for labels in (64, 8):
        with pytest.warns(BenchWarning, match="is not kept"):
            result = evaluated_here(Pretraining, GRID, settings={"peeks": True}, labels=labels)
        assert result["seeds"][0]["diagnostics"]["labels"] == labels


@pytest.mark.parametrize("given", [[1], {"model": object()}])
def test_once_keeps_only_arrays(given):
    with pytest.raises(AgentError, match="arrays"):
        af_agents.once("encoder", lambda: given)


def test_lapo_trains_its_latent_actions_once_and_scores_the_same(root):
    def run(labels, out):
        settings = {"model_steps": 20, "policy_steps": 20, "inverse_steps": 5}
        result = evaluate("lapo", GRID, seeds=[0], labels=labels, settings=settings, out=out, pictures=False)
        return timeless(result), "latent-action model" in Path(out, "curves.csv").read_text()

    (first, trained), (_, for_more), (again, once_more) = run(16, "a"), run(64, "b"), run(16, "c")
    assert (trained, for_more, once_more, again) == (True, False, False, first)
