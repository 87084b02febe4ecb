"""The admission test: the runs that it needs, and the questions that a task and a suite must answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, permutations
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from af_bench.comparing.rows import rows_of
from af_bench.comparing.sources import gather
from af_bench.comparing.statistics import mean_of_tasks
from af_bench.suites import SUITES, budgets_of
from af_datasets.tasks.entries import TASKS
from af_datasets.types import Array
from benchmarks.admission.record import Case, Record

CORE = ("core-state", "core-pixels")
TUNING = (100, 101, 102)

WITH_ACTIONS = ("scql", "iql", "bc-best")
CONTENDERS = ("afscq", "afscq-diverse", "bco-best", "idm-iql", "lapo", "laom")
# The other action-free baselines, with the budgets at which a question needs them.
FLOORS = {"bc-labels": (0, 1, 2), "nocert": (0, 2), "nn": (0,)}
# What each task is attacked with at its smallest budget, from short_agents.py.
SHORT_AGENTS = {
    "af/chance/core-v0": "EvenSurfaces",
    "af/grounding/core-v0": "TerrainWirings",
    "af/patchwork/core-v0": "SparseInverse",
    "af/tabletop/core-play-v0": "JointSpeeds",
    **dict.fromkeys(SUITES["core-pixels"], "HueCloning"),
}
# It asks for no more labels than name its actions.
NEEDS_NO_ROOM = ("af/chance/core-v0",)

LEAST_CEILING, MOST_FROM_LABELS, MOST_ELSEWHERE = 70, 30, 15
BUDGET_RATIO, LABELS_AN_ACTION = 4, 4
SHARES_OF_CEILING = 0.3, 0.75
LARGEST_SHIFT, WIDEST_MARGIN = 10, 8
LEAST_GAP = 0.1  # by which a metric must differ, to tell two agents apart


def agents_at(task: str, labels: int) -> list[str]:
    place = budgets_of(task).index(labels)
    return [*CONTENDERS, *(agent for agent, places in FLOORS.items() if place in places)]


def tuning_cases(task: str, instance: int) -> list[Case]:
    """Those that share an encoder follow each other."""
    free = [(agent, labels) for labels in budgets_of(task) for agent in agents_at(task, labels)]
    runs = [*((agent, None) for agent in WITH_ACTIONS), *free, (SHORT_AGENTS[task], budgets_of(task)[0])]
    return [Case(task, instance, *run) for run in runs]


def values(record: Record, task: str, agent: str, labels: int | None, field: str = "score") -> Array:
    """One for each tuning instance. It is NaN where the agent has no such metric."""
    return np.array([getattr(record[Case(task, own, agent, labels)], field) for own in TUNING], dtype=float)


class Best(NamedTuple):
    score: float
    agent: str


def best_of(record: Record, task: str, agents: Iterable[str], labels: int | None) -> Best:
    return max(Best(float(values(record, task, agent, labels).mean()), agent) for agent in agents)


@dataclass(frozen=True)
class TaskAdmission:
    ceiling: Best
    labels_alone: float  # at the middle budget
    smallest: Best  # of the action-free baselines, at that budget
    largest: Best  # of those that use the unlabelled steps
    elsewhere: float  # the ceiling's agent, on another instance than it was fitted on
    short_agent: float  # at the smallest budget
    budgets: tuple[int, ...]
    actions: int  # or action dimensions
    needs_room: bool = True

    @classmethod
    def of(cls, record: Record, task: str) -> "TaskAdmission":
        ceiling, budgets = best_of(record, task, WITH_ACTIONS, None), budgets_of(task)
        with TASKS[task].make_env() as env:
            actions = gym.spaces.flatdim(env.action_space)
        smallest, _, largest = budgets
        return cls(
            ceiling,
            float(values(record, task, "bc-labels", budgets[1]).mean()),
            best_of(record, task, agents_at(task, smallest), smallest),
            best_of(record, task, set(agents_at(task, largest)) - {"bc-labels"}, largest),
            float(values(record, task, ceiling.agent, None, "score_elsewhere").mean()),
            float(values(record, task, SHORT_AGENTS[task], smallest).mean()),
            budgets,
            actions,
            task not in NEEDS_NO_ROOM,
        )

    def failures(self) -> list[str]:
        half, are_apart = (
            self.ceiling.score / 2,
            all(b >= BUDGET_RATIO * a for a, b in pairwise(self.budgets)),
        )
        holds = {
            "ceiling": self.ceiling.score >= LEAST_CEILING,
            "labels alone": self.labels_alone <= MOST_FROM_LABELS,
            "within reach": self.largest.score >= half,
            "room": self.smallest.score < half or not self.needs_room,
            "budgets": are_apart and self.budgets[0] >= LABELS_AN_ACTION * self.actions,
            "memorising": self.elsewhere <= MOST_ELSEWHERE,
            "short agent": self.short_agent < half,
        }
        return [question for question, held in holds.items() if not held]


def best_on_suite(record: Record, suite: str) -> Best:
    """It is chosen on the tuning instances alone."""

    def score(agent: str) -> float:
        runs = [values(record, task, agent, labels) for task in SUITES[suite] for labels in budgets_of(task)]
        return float(np.mean(runs))

    return max(Best(score(agent), agent) for agent in CONTENDERS)


def ranked_score(suite: str, agent: str) -> tuple[float, float]:
    """Of its entry on the leaderboard, with the half-width of the 95% interval."""
    methods, tasks, _ = gather([agent], suite)
    over_budgets, *_ = rows_of(methods)
    mean, ends = mean_of_tasks(over_budgets.on_all(tasks) or [])
    assert ends is not None
    return mean, ends[1] - mean


@dataclass(frozen=True)
class SuiteAdmission:
    ceiling: float
    best: Best
    ranked: float  # the same agent's score on the ranked instances
    margin: float

    @classmethod
    def of(cls, record: Record, suite: str) -> "SuiteAdmission":
        ceiling = np.mean([best_of(record, task, WITH_ACTIONS, None).score for task in SUITES[suite]])
        best = best_on_suite(record, suite)
        return cls(float(ceiling), best, *ranked_score(suite, best.agent))

    def failures(self) -> list[str]:
        least, most = SHARES_OF_CEILING
        holds = {
            "share of the ceiling": least <= self.best.score / self.ceiling <= most,
            "shift": abs(self.ranked - self.best.score) <= LARGEST_SHIFT,
            "interval": self.margin <= WIDEST_MARGIN,
        }
        return [question for question, held in holds.items() if not held]


def tells_apart(record: Record, task: str, metric: str) -> bool:
    """Whether, at some budget, one action-free baseline is `LEAST_GAP` above another on every instance."""
    for labels in budgets_of(task):
        measured = [values(record, task, agent, labels, metric) for agent in agents_at(task, labels)]
        if any((higher - lower >= LEAST_GAP).all() for higher, lower in permutations(measured, 2)):
            return True
    return False
