"""Plays evaluation episodes, and keeps what the metrics need of them."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from af_agents.interface import Agent, Auditable, Encoding, Resettable
from af_bench.evaluation.actions import checked_action
from af_bench.evaluation.testbed import SimulatedTestbed, Testbed
from af_datasets.collection import FIRST_EVALUATION_SEED
from af_datasets.types import Action, Array

_EPISODES_PER_SEED = 100_000
_STEPS_WITHOUT_A_LIMIT = 1000


@dataclass
class Rollout:
    states: list[Array]  # one more than there are steps, if the simulator can save them
    actions: list[Action] = field(default_factory=list)
    aims: list[int | None] = field(default_factory=list)
    latents: list[Array] = field(default_factory=list)  # of each step's result, if the agent encodes
    total_reward: float = 0.0
    success: bool | None = None


def evaluation_seed(seed: int, episode: int) -> int:
    return FIRST_EVALUATION_SEED + seed * _EPISODES_PER_SEED + episode


class Purpose(IntEnum):
    """Each has its own random numbers, so that one can be repeated without the others."""

    PROBES = 0
    SOURCES = 1
    PRECISION = 2
    RECALL = 3
    CHOSEN = 4


def reseed(testbed: Testbed, seed: int, purpose: Purpose) -> np.random.Generator:
    """Seeds the simulator's noise, and gives a generator for the harness's own draws."""
    testbed.env.reset(seed=evaluation_seed(seed, testbed.evaluation_episodes + purpose))
    return np.random.default_rng([seed, purpose])


def horizon_of(testbed: Testbed) -> int:
    return (testbed.env.spec and testbed.env.spec.max_episode_steps) or _STEPS_WITHOUT_A_LIMIT


def play(testbed: Testbed, agent: Agent, env_seed: int) -> Rollout:
    env, simulator = testbed.env, testbed.simulator if isinstance(testbed, SimulatedTestbed) else None
    auditable = agent if isinstance(agent, Auditable) else None
    encoding = agent if isinstance(agent, Encoding) and simulator else None
    if isinstance(agent, Resettable):
        agent.reset()
    observation, _ = env.reset(seed=env_seed)
    rollout = Rollout([simulator.get_state()] if simulator else [])
    for _ in range(horizon_of(testbed)):
        action = checked_action(agent.act(np.asarray(observation)), env.action_space)
        rollout.actions.append(action)
        rollout.aims.append(auditable.chosen_successor() if auditable else None)
        observation, reward, terminated, truncated, info = env.step(action)
        if simulator:
            rollout.states.append(simulator.get_state())
        if encoding:
            rollout.latents.append(encoding.encode(observation[None])[0])
        rollout.total_reward += float(reward)
        rollout.success = info.get("is_success")
        if terminated or truncated:
            break
    return rollout
