"""Runs a task's demonstrators in its environment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.task import Task
from af_datasets.types import Array
from af_envs.blending import Blended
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
    states: Array  # without columns, for an environment that cannot save its state
    actions: Array


def take_turns(
    play: Callable[[int, int, np.random.Generator], tuple[Episode, Withheld]],
    players: int,
    steps: int,
    seed: int,
) -> Iterator[tuple[Episode, Withheld]]:
    """Exactly `steps` steps. Whoever has the fewest goes next, so every prefix is balanced."""
    steps_of, episodes_of = np.zeros((2, players), dtype=int)
    while (steps_left := steps - int(steps_of.sum())) > 0:
        who = int(steps_of.argmin())
        episode, withheld = play(who, steps_left, np.random.default_rng([seed, who, episodes_of[who]]))
        yield episode, withheld
        steps_of[who] += len(episode)
        episodes_of[who] += 1


def collect(task: Task, env: gym.Env[Array, Any]) -> Iterator[tuple[Episode, Withheld]]:
    available = simulator_of(env).demonstrators()
    cast = [available[name] for name in task.demonstrators]
    if task.diversity < 1:
        cast = [Blended(own, cast, task.diversity) for own in cast]

    def play(who: int, steps_left: int, rng: np.random.Generator) -> tuple[Episode, Withheld]:
        return _demonstrate(env, cast[who], who, steps_left, rng)

    return take_turns(play, len(task.demonstrators), task.steps, task.seed)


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
