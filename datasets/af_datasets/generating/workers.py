"""Collects a task's episodes in several processes, with the very outcome of one."""

import functools
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import gymnasium as gym
import loky

from af_datasets.generating.lifeline import end_with, lifeline
from af_datasets.generating.rollouts import demonstrate, demonstrators_of, episode_rng, take_turns
from af_datasets.storage.episodes import Pair, Withheld
from af_datasets.tasks.lookup import find_task
from af_datasets.tasks.task import Task

_STEPS_PER_WORKER = 25_000  # fewer take less time than a process needs to start
_MOST_WORKERS = 6


def useful_workers(task: Task) -> int:
    return max(min(loky.cpu_count(), task.steps // _STEPS_PER_WORKER, _MOST_WORKERS), 1)


def collect_in_parallel(task: Task, workers: int) -> Generator[Pair, None, None]:
    """An episode depends only on who plays it and on how many they have played, so it can be played early."""
    ahead = -(-workers // len(task.demonstrators)) + 1
    coming: list[deque[Future[Pair]]] = [deque() for _ in task.demonstrators]

    def order(who: int, number: int) -> None:
        coming[who].append(pool.submit(_whole_episode, task.id, who, number))

    def play(who: int, number: int, steps_left: int) -> Pair:
        order(who, number + ahead)
        return _shortened(coming[who].popleft().result(), steps_left)

    with lifeline() as line:
        # Unlike multiprocessing's spawn, loky does not run the user's script again.
        pool = loky.ProcessPoolExecutor(
            workers, initializer=end_with, initargs=(line,), env={"OPENBLAS_NUM_THREADS": "1"}
        )
        try:
            for number in range(ahead):
                for who in range(len(coming)):
                    order(who, number)
            yield from take_turns(play, len(coming), task.steps)
        finally:
            pool.shutdown(kill_workers=True)


@functools.cache
def _stage(dataset_id: str) -> tuple[Task, gym.Env[Any, Any], Any]:
    task = find_task(dataset_id)
    env = task.make_collection_env()
    return task, env, demonstrators_of(task, env)


def _whole_episode(dataset_id: str, who: int, number: int) -> Pair:
    task, env, demonstrators = _stage(dataset_id)
    return demonstrate(env, demonstrators[who], who, task.steps, episode_rng(task.seed, who, number))


def _shortened(pair: Pair, steps: int) -> Pair:
    episode, withheld = pair
    if len(episode) <= steps:
        return pair
    return (
        replace(
            episode,
            observations=episode.observations[: steps + 1],
            rewards=episode.rewards[:steps],
            terminated=False,
        ),
        Withheld.whole(withheld.seed, withheld.actions[:steps], withheld.states[: steps + 1]),
    )
