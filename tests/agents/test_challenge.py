"""The stages that the challenge suite asks for, on their default settings."""

import numpy as np
import pytest

from af_agents.common.transitions import Transitions
from af_agents.planning.network.switching import SwitchingSettings, demonstrator_advantages
from af_agents.training.context import seeded
from af_bench.evaluation.testbed import open_testbed
from helpers import fitted, mean_return


def score(agent, dataset, episodes):
    with open_testbed(dataset) as testbed:
        return testbed.criteria.score(mean_return(fitted(agent, testbed, 100), testbed.env, episodes))


@pytest.mark.slow
def test_diversity_tells_firm_bridges_from_ice_and_a_certificate_does_not():
    assert score("afscq-diverse", "af/chance/easy-v0", 20) >= 90
    assert score("afscq", "af/chance/easy-v0", 50) <= 50


def test_the_demonstrators_critic_finds_who_is_good_where():
    # A walk on a line. Whoever is on its own side steps toward the middle, which pays, and else away.
    rng, count = np.random.default_rng(0), 4000
    here, who = rng.uniform(-1, 1, count), rng.integers(2, size=count)
    good = (here > 0) == who
    there = (here - 0.1 * np.sign(here) * np.where(good, 1, -1)).clip(-1, 1)
    latents, steps = np.column_stack([here, there]).reshape(-1, 1), np.arange(count)
    transitions = Transitions(latents, 2 * steps, -np.abs(here), np.zeros(count, dtype=bool), steps)
    with seeded(0):
        advantages = demonstrator_advantages(transitions, who, SwitchingSettings())
    assert (advantages.argmax(axis=1) == (here > 0))[np.abs(here) > 0.2].mean() > 0.95
