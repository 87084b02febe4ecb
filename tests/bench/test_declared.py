"""What a method saw beyond its labels is counted or declared, and tables show it."""

import copy
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from af_bench import BenchWarning, open_task
from af_bench.comparing import paper
from af_bench.comparing.sources import gather
from af_bench.records.tracks import division_of
from af_bench.reports.tables import details
from af_bench.site.boards import rankings, task_board
from af_bench.site.standings import standings_under
from af_bench.submissions.checking import check
from af_bench.submissions.submitting import Request, submit
from helpers import evaluated_here

GRID, SMALL = "af/grid-stitch/diverse-v0", "af/grid-stitch/diverse-2000steps-v0"


def column(board, name):
    return [row[board.header.index(name)].whole_text for row in board.rows]


class Counter:
    steps = 0

    def act(self, observation):
        self.steps += 1
        return min(self.steps // 100, 3)


def test_earlier_tests_and_validation_are_counted_and_shown():
    with open_task(SMALL) as task:
        plain = task.test(Counter(), out="plain", name="plain", pictures=False)
        task.validate(Counter(), episodes=7)
        task.test(Counter())
        result = task.test(Counter(), out="looked", name="looked", pictures=False)
    assert [(own["validation_episodes"], own["earlier_tests"], own["adapts"]) for own in (plain, result)] == [
        (0, 0, False),
        (7, 2, False),
    ]
    assert "Validation episodes: 7. Earlier tests: 2." in details(result).note
    board = paper.comparison(*gather(["looked", "plain"], None)[:2], "")
    assert (column(board, "validation episodes"), column(board, "earlier tests")) == (["7", "0"], ["2", "0"])
    assert "earlier tests" not in paper.comparison(*gather(["plain"], None)[:2], "").header
    assert next(check([Path("looked")], None, 0, False, False)).verdict.status == "replayed"


@pytest.mark.parametrize("disguise", [copy.deepcopy, lambda agent: lambda _: min(agent.steps // 100, 3)])
def test_a_policy_that_was_trained_on_the_test_stays_marked(disguise):
    with open_task(SMALL) as task:
        task.test(agent := Counter(), adapt=True)
        with pytest.warns(BenchWarning, match="earlier test"):
            assert task.test(disguise(agent))["adapts"]


def test_a_leak_that_has_settled_stays_marked_and_marks_no_other_policy():
    seen = []

    def policy(observation):
        seen.append(0)
        return min(len(seen) // 100, 3)

    with open_task(SMALL) as task:
        for reason in ("took another action", "earlier test"):
            with pytest.warns(BenchWarning, match=reason):
                assert task.test(lambda observation: policy(observation))["adapts"]
        assert not task.test(Counter())["adapts"]


class Pretrained(Counter):
    outside_data = "ImageNet"

    def fit(self, data, grounding, seed): ...


class FineTuned(Counter):
    def fit(self, data, grounding, seed):
        self.online_steps = 500


def test_outside_data_is_marked_and_online_steps_are_ranked_apart():
    stated, declared = evaluated_here(Pretrained, SMALL), evaluated_here(FineTuned, SMALL)
    assert (stated["outside_data"], division_of([stated])) == ("ImageNet", "action-free")
    assert (declared["outside_data"], division_of([declared])) == (None, "action-free + online")


def test_the_site_shows_what_an_entry_saw():
    request = Request(
        "random", "grid", "dice", "", None, None, None, {}, outside_data="<b>", online_steps=1000
    )
    path = submit(request, ["grid-stitch"], "cpu", Path("entries")) / "submission.json"
    entry = json.loads(path.read_text())
    for part, count in [(entry["results"][0], 60), *((seed, 12) for seed in entry["results"][0]["seeds"])]:
        part["validation_episodes"] = count
    path.write_text(json.dumps(entry))
    standings = standings_under(Path("entries"))
    (ranking,) = rankings(standings)
    assert ranking.title == "action-free + online"
    for board in (ranking, task_board(GRID, standings)):
        shown = [column(board, name) for name in ("method", "validation episodes", "online steps")]
        assert shown == [["dice (outside data)"], ["12"], ["1,000"]]


def test_a_stable_baselines3_model_acts_behind_its_normaliser_and_its_steps_count():
    env = VecNormalize(DummyVecEnv([lambda: gym.make("af_envs:AF/Reacher-v0")]))
    model = PPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(64)

    def by_hand(observation):
        return model.predict(env.normalize_obs(observation), deterministic=True)[0]

    statistics = env.obs_rms.mean.copy()
    with open_task("af/reacher/diverse-300steps-v0") as task:
        assert task.validate(model, episodes=3) == task.validate(by_hand, episodes=3)
        result = task.test(model, out="here", pictures=False)
    assert (result["online_steps"], result["adapts"], result["agent"].endswith(":PPO")) == (64, False, True)
    assert np.array_equal(env.obs_rms.mean, statistics)
    assert Path("here/checkpoints/agent-seed-0.zip").exists()
