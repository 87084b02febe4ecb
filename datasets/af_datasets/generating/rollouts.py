"""Runs a task's demonstrators in its environment."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.storage.episodes import Episode, Pair, Withheld
from af_datasets.tasks.task import Task
from af_datasets.types import Array
from af_envs.diversity import Blended
from af_envs.simulator import FIRST_EVALUATION_SEED, Demonstrator, simulator_of


def episode_rng(seed: int, who: int, number: int) -> np.random.Generator:
    return np.random.default_rng([seed, who, number])


def take_turns(play: Callable[[int, int, int], Pair], players: int, steps: int) -> Iterator[Pair]:
    """Exactly `steps` steps. Whoever has the fewest goes next, so every prefix is balanced.

    `play` takes who plays, how many episodes they have played, and the steps that are left.
    """
    steps_of, episodes_of = np.zeros((2, players), dtype=int)
    while (steps_left := steps - int(steps_of.sum())) > 0:
        who = int(steps_of.argmin())
        episode, withheld = play(who, int(episodes_of[who]), steps_left)
        yield episode, withheld
        steps_of[who] += len(episode)
        episodes_of[who] += 1


def demonstrators_of(task: Task, env: gym.Env[Array, Any]) -> list[Demonstrator]:
    simulator = simulator_of(env)
    available = task.patchwork.demonstrators(simulator) if task.patchwork else simulator.demonstrators()
    demonstrators = [available[name] for name in task.demonstrators]
    return (
        [Blended(own, demonstrators, task.diversity) for own in demonstrators]
        if task.diversity < 1
        else demonstrators
    )


def collect(task: Task) -> Generator[Pair, None, None]:
    with task.make_collection_env() as env:
        demonstrators = demonstrators_of(task, env)

        def play(who: int, number: int, steps_left: int) -> Pair:
            return demonstrate(env, demonstrators[who], who, steps_left, episode_rng(task.seed, who, number))

        yield from take_turns(play, len(demonstrators), task.steps)


def demonstrate(
    env: gym.Env[Array, Any], demonstrator: Demonstrator, who: int, steps_left: int, rng: np.random.Generator
) -> Pair:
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
    return episode, Withheld.whole(seed, np.array(actions), np.array(states))
