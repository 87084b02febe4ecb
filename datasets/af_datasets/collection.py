"""Runs a task's demonstrators in its environment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.tasks import Task
from af_datasets.types import Array
from af_envs.simulator import Demonstrator, simulator_of

# Datasets reset with seeds below this; evaluation starts here, so the two never meet.
FIRST_EVALUATION_SEED = 2**31


@dataclass(frozen=True)
class Episode:
    """The public part of an episode."""

    demonstrator_id: int
    observations: Array
    rewards: Array
    terminated: bool

    def __len__(self) -> int:
        return len(self.rewards)


@dataclass(frozen=True)
class Withheld:
    """The part that goes to the ground-truth file."""

    seed: int
    states: Array
    actions: Array


def collect(task: Task, env: gym.Env[Array, Any]) -> Iterator[tuple[Episode, Withheld]]:
    """Exactly `task.steps` steps. Whoever has the fewest goes next, so every prefix is balanced."""
    cast = simulator_of(env).demonstrators()
    steps_of = np.zeros(len(task.demonstrators), dtype=int)
    number = 0
    while (steps_left := task.steps - int(steps_of.sum())) > 0:
        who = int(steps_of.argmin())
        rng = np.random.default_rng([task.seed, number])
        episode, withheld = _demonstrate(env, cast[task.demonstrators[who]], who, steps_left, rng)
        yield episode, withheld
        steps_of[who] += len(episode)
        number += 1


def _demonstrate(
    env: gym.Env[Array, Any], demonstrator: Demonstrator, who: int, steps_left: int, rng: np.random.Generator
) -> tuple[Episode, Withheld]:
    simulator = simulator_of(env)
    seed = int(rng.integers(FIRST_EVALUATION_SEED))
    env.reset(seed=seed)
    simulator.set_state(demonstrator.begin(rng))
    observations, states, actions, rewards = [simulator.observe()], [simulator.get_state()], [], []
    for _ in range(min(demonstrator.max_steps, steps_left)):
        actions.append(demonstrator.act(states[-1], rng))
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        observations.append(observation)
        states.append(simulator.get_state())
        rewards.append(float(reward))
        if terminated or truncated:
            break
    episode = Episode(who, np.array(observations), np.array(rewards), terminated)
    return episode, Withheld(seed, np.array(states), np.array(actions))
