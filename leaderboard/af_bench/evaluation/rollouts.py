"""Plays evaluation episodes, and keeps what the metrics need of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from af_agents.interface import Auditable, Encoding, FallingBack, Resettable
from af_bench.evaluation.actions import as_array, checked_action
from af_bench.evaluation.guards import optional
from af_bench.evaluation.testbed import Testbed
from af_datasets.environments.specs import horizon_of
from af_datasets.types import Action, Array
from af_envs.simulator import FIRST_EVALUATION_SEED

EPISODES_PER_SEED = 100_000
# The optional methods that are called at every step, and the metric that each serves.
_SERVED = {
    "chosen_successor": "chosen_edge_precision",
    "fell_back": "fallback_share",
    "encode": "violation_proxy_latent",
}


@dataclass
class Rollout:
    states: list[Array]  # one more than there are steps, if the testbed can measure distances
    actions: list[Action] = field(default_factory=list)
    total_reward: float = 0.0
    success: bool | None = None
    answers: dict[str, list[Any]] = field(default_factory=dict)  # of the optional methods, one a step


def answers_to(method: str, rollouts: list[Rollout]) -> list[Any] | None:
    """For all steps, end to end. None if the agent lacks the method, or if it failed."""
    if rollouts and all(method in rollout.answers for rollout in rollouts):
        return [answer for rollout in rollouts for answer in rollout.answers[method]]
    return None


def evaluation_seed(seed: int, episode: int) -> int:
    return FIRST_EVALUATION_SEED + seed * EPISODES_PER_SEED + episode


class Purpose(IntEnum):
    """Each has its own random numbers, so that one can be repeated without the others."""

    PROBES = 0
    SOURCES = 1
    PRECISION = 2
    RECALL = 3
    CHOSEN = 4


def reseed(testbed: Testbed, seed: int, purpose: Purpose) -> np.random.Generator:
    """Seeds the simulator's noise, and gives a generator for the harness's own draws."""
    testbed.env.reset(seed=evaluation_seed(seed, testbed.criteria.evaluation_episodes + purpose))
    return np.random.default_rng([seed, purpose])


def play(
    testbed: Testbed,
    agent: Any,
    env_seed: int,
    faulty: set[str],
    act: Callable[[Array], Action] | None = None,
    steps: int | None = None,
) -> Rollout:
    """An optional method that fails is added to `faulty`, and is not called again.

    `act` stands in for the agent's own, and `steps` for the environment's horizon.
    """
    env, asked = testbed.env, _questions(testbed, agent)
    if isinstance(agent, Resettable):
        agent.reset()
    observation, _ = env.reset(seed=env_seed)
    rollout = Rollout([testbed.state(observation)] if testbed.has_positions else [])
    rollout.answers = {method: [] for method in asked if method not in faulty}
    for _ in range(steps or horizon_of(env)):
        action = checked_action((act or agent.act)(np.array(observation)), env.action_space)
        rollout.actions.append(action)
        observation, reward, terminated, truncated, info = env.step(action)
        if testbed.has_positions:
            rollout.states.append(testbed.state(observation))
        for method in list(rollout.answers):
            if answer := optional(method, _SERVED[method], partial(asked[method], observation)):
                rollout.answers[method] += answer
            else:
                faulty.add(method)
                del rollout.answers[method]
        rollout.total_reward += float(reward)
        rollout.success = info.get("is_success")
        if terminated or truncated:
            break
    return rollout


def _questions(testbed: Testbed, agent: Any) -> dict[str, Callable[[Array], list[Any]]]:
    """Each takes the observation after a step, and gives a list of the one answer, which may be None."""
    asked: dict[str, Callable[[Array], list[Any]]] = {}
    if isinstance(agent, Auditable):
        asked["chosen_successor"] = lambda _: [agent.chosen_successor()]
    if isinstance(agent, FallingBack):
        asked["fell_back"] = lambda _: [bool(agent.fell_back())]
    if isinstance(agent, Encoding) and testbed.has_positions:
        asked["encode"] = lambda observation: [as_array(agent.encode(np.array(observation)[None])).ravel()]
    return asked
