"""`open_task`, windows, curves and checkpoints: what somebody's own training loop uses."""

import csv
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import af_agents
import af_bench
import af_datasets
from af_agents.torch_data import TransitionDataset
from af_bench import BenchError, evaluate, open_task
from helpers import REPOSITORY, afbench, data_of, evaluated_here, python, timeless, without

GRID = "af/grid-slip/diverse-1000steps-v0"


class Copycat:
    def fit(self, data, grounding, seed):
        self.places, self.actions = grounding.labels.observations, grounding.labels.actions
        self.device = af_agents.device()
        for step in range(3):
            af_agents.log(step, loss=np.float32(seed + step / 2))

    def act(self, observation):
        return self.actions[np.linalg.norm(self.places - observation, axis=1).argmin()]

    def save(self, path):
        Path(path).write_text(self.device)


@pytest.mark.slow
def test_the_example_learns_and_its_result_replays(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["own_loop.py", "af/reacher/expert-20000steps-v0"])
    runpy.run_path(str(REPOSITORY / "examples" / "own_loop.py"), run_name="__main__")
    result = json.loads(Path("results/own-loop/result.json").read_text())
    assert (result["score"] > 70, result["latent_action_fit"] > 0.8) == (True, True)
    assert (result["track"], result["adapts"], result["validation_episodes"]) == ("action-free", False, 30)
    assert "validation_score" in Path("results/own-loop/curves.csv").read_text()
    assert afbench("verify", "results").stdout == "results/own-loop: replayed\n"


def test_a_test_gives_what_evaluate_gives_however_often_one_validates():
    with open_task(GRID, seed=3, labels=20) as task:
        agent = Copycat()
        agent.fit(task.data, task.grounding, 3)
        first, second = task.validate(agent), task.validate(agent)
        result = task.test(agent)
    assert first == second
    assert result["validation_episodes"] == 2 * result["episodes_per_seed"]
    for part in (result, *result["seeds"]):
        part["validation_episodes"] = 0
    assert timeless(result) == timeless(evaluated_here(Copycat, GRID, 3, labels=20))


def test_no_validation_episode_is_any_seeds_test_episode():
    def starts(measure, seed):
        seen = []
        with open_task("af/reacher/diverse-300steps-v0", seed=seed) as task:
            getattr(task, measure)(lambda observation: seen.append(observation.tobytes()) or np.zeros(2))
        return set(seen)

    assert not starts("validate", 0) & (starts("test", 0) | starts("test", 1))


def test_a_jax_policy_is_isolated_and_gets_new_noise_each_episode():
    code = """
        import jax, jax.numpy as jnp, numpy as np
        import af_agents, af_bench

        class Policy:
            def __init__(self, data):
                self.key, self.steps = jax.random.key(0), jnp.zeros(())
                self.codes = jnp.asarray(data.observations[data.rows + 1] - data.observations[data.rows])
                self.draw = jax.jit(lambda key: jax.random.randint(key, (), 0, 4))
            def act(self, observation):
                self.key, key = jax.random.split(self.key)
                self.steps += 1
                assert self.steps <= 60
                return self.draw(key)
            def latent_actions(self):
                return self.codes

        with af_bench.open_task("af/grid-stitch/diverse-v0") as task:
            af_agents.log(jnp.array(1), loss=jnp.array(0.5))
            result = task.test(Policy(task.data), out="here", pictures=False)
        trace = np.load("here/traces/0.npz")
        episodes = np.split(trace["actions"], trace["lengths"].cumsum()[:-1])
        assert len(set(map(tuple, episodes))) == len(episodes) > 1
        assert not result["adapts"] and result["latent_action_fit"] > 0.6

        def with_key_outside(key, draw=Policy(task.data).draw):
            def policy(observation):
                nonlocal key
                global STATE
                (key, own), (following, other) = jax.random.split(key), jax.random.split(STATE[1])
                STATE = "weights", following
                return (draw(own) + draw(other)) % 4
            return policy

        STATE = "weights", jax.random.PRNGKey(1)
        with af_bench.open_task("af/grid-stitch/diverse-v0") as task:
            assert not task.validate(with_key_outside(jax.random.key(0)), episodes=3)["adapts"]
    """
    python(without("torch"), code, JAX_PLATFORMS="cpu")
    assert Path("here/curves.csv").read_text().split()[1] == "0,loss,1,0.5"


def test_mistakes_with_a_task_are_explained():
    with open_task(GRID) as task:
        for policy in (Copycat, 3):
            with pytest.raises(BenchError, match="object with act"):
                task.validate(policy)
        with pytest.raises(BenchError, match="1 or more"):
            task.validate(lambda _: 0, episodes=0)
    with pytest.raises(BenchError, match="closed"):
        task.test(lambda _: 0)
    with pytest.raises(BenchError, match="use open_task"):
        evaluate(Copycat(), GRID)
    with pytest.raises(BenchError, match="There are: core-state, core-pixels, challenge, grid"):
        af_bench.suite_tasks("grids")
    assert af_bench.suite_tasks("grid") == ["af/grid-stitch/diverse-v0", "af/grid-slip/diverse-v0"]


def test_anybodys_agent_gets_curves_a_checkpoint_and_the_device(one_process):
    evaluate(Copycat, GRID, seeds=[0, 1], device="cuda:1", out="here", pictures=False)
    rows = list(csv.reader(Path("here/curves.csv").read_text().splitlines()))
    assert rows[1:] == [[str(s), "loss", str(t), f"{s + t / 2:g}"] for s in range(2) for t in range(3)]
    events = EventAccumulator("here/tensorboard/curves-seed-1").Reload()
    assert [(point.step, point.value) for point in events.Scalars("loss")] == [(0, 1), (1, 1.5), (2, 2)]
    assert Path("here/checkpoints/agent-seed-1").read_text() == "cuda:1"


def test_a_baselines_checkpoint_loads_and_scores_as_its_run_did():
    result = evaluate("afscq", GRID, seeds=[0], out="here", pictures=False)
    with open_task(GRID) as task:
        again = task.test(af_agents.load_agent("here/checkpoints/agent-seed-0.safetensors"))
    assert all(again[key] == result[key] for key in ("agent", "settings", "return", "reachability_precision"))


@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=6), length=st.integers(1, 10))
def test_windows_are_all_the_runs_within_an_episode(lengths, length):
    episodes = [100 * number + np.arange(steps + 1)[:, None] for number, steps in enumerate(lengths)]
    data = data_of(episodes, np.concatenate([episode[:-1, 0] for episode in episodes]))
    if length > max(lengths):
        with pytest.raises(ValueError, match="as the longest episode has"):
            data.windows(1, length, np.random.default_rng(0))
        return
    starts = [start for episode in episodes for start in episode[: max(len(episode) - length, 0), 0]]
    runs = data.windows(2000, length=length, rng=np.random.default_rng(0))
    assert set(runs.rewards[:, 0]) == set(starts)
    assert np.array_equal(runs.observations[..., 0], runs.rewards[:, :1] + np.arange(length))
    assert np.array_equal(runs.next_observations, runs.observations + 1)
    items = [TransitionDataset(data, length)[index] for index in range(len(starts))]
    assert len(TransitionDataset(data, length)) == len(starts)
    assert [item["next_observation"][:, 0].tolist() for item in items] == [
        list(range(start + 1, start + length + 1)) for start in starts
    ]


def test_windows_of_frames_are_stacks():
    data = af_datasets.load_arrays("af/reacher-pixels/expert-v0", steps=100)
    runs = data.windows(2, length=4, rng=np.random.default_rng(0))
    assert runs.observations.shape == (2, 4, 64, 64, 9)
    assert np.array_equal(runs.observations[:, 1:], runs.next_observations[:, :-1])
    assert np.array_equal(TransitionDataset(data, 4)[3]["observation"], data.observations[3:7])
