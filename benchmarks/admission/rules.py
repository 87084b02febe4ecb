"""The admission test of the challenge suite. It asks only for the runs that could still change its answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from af_datasets.tasks.task import Task
from benchmarks.admission.record import SEEDS, Lines

WITH_ACTIONS = ("scql", "iql", "bc-best")
PLAIN = ("bc-labels", "bco-best", "idm-iql")
OTHERS = ("afscq", "afscq-diverse", "laom", "lapo")
WITH_MORE_LABELS = ("afscq-diverse", "bco-best", "idm-iql", "afscq", "laom", "lapo")

LEAST_CEILING = 60
MOST_FROM_LABELS = 30
PLAIN_SHORTFALL = 20
EASY_SCORE = 50
HARD_ROOM = 35
RISE = 15
HIGH_ENOUGH = 95  # a ceiling at which no other agent with actions is tried


class Unmeasured(Exception):
    """Its arguments are the agents, with their settings, whose runs are needed next."""


@dataclass(frozen=True)
class Best:
    agent: str
    score: float


@dataclass(frozen=True)
class Admission:
    ceiling: Best
    plain: dict[str, float]
    best: Best  # of the action-free agents, at the budget
    fourfold: Best | None  # None where that one settles the question
    plenty: Best | None  # with half of all steps labelled

    def failures(self, level: str | None) -> list[str]:
        """The questions that the task fails as an easy or as a hard one."""
        ceiling, best = self.ceiling.score, self.best.score
        holds = {
            "ceiling": ceiling >= LEAST_CEILING,
            "labels alone": self.plain["bc-labels"] <= MOST_FROM_LABELS,
            "plain recipes": max(self.plain["bco-best"], self.plain["idm-iql"]) <= ceiling - PLAIN_SHORTFALL,
            "within reach": level != "easy" or max(best, (self.fourfold or self.best).score) >= EASY_SCORE,
            "room": level != "hard" or best <= ceiling - HARD_ROOM,
            "missing actions": best >= ceiling - RISE or (self.plenty or self.best).score >= best + RISE,
        }
        return [question for question, held in holds.items() if not held]


def is_measured(lines: Lines, dataset: str, agent: str) -> bool:
    return all((dataset, agent, seed) in lines for seed in SEEDS)


def mean(lines: Lines, dataset: str, agent: str, metric: str) -> float | None:
    if not is_measured(lines, dataset, agent):
        raise Unmeasured(agent)
    figures = [float(text) for seed in SEEDS if (text := lines[dataset, agent, seed][metric])]
    return float(np.mean(figures)) if figures else None


def mean_score(lines: Lines, dataset: str, agent: str) -> float:
    score = mean(lines, dataset, agent, "score")
    assert score is not None, f"{dataset} has no score"
    return score


def admission(task: Task, lines: Lines) -> Admission:
    def best_of(agents: Sequence[str], enough: float) -> Best:
        """Once one has scored enough, the others count only if they are already measured."""
        best = Best(agents[0], mean_score(lines, task.id, agents[0]))
        for agent in agents[1:]:
            if best.score < enough or is_measured(lines, task.id, agent):
                tried = Best(agent, mean_score(lines, task.id, agent))
                best = tried if tried.score > best.score else best
        return best

    def with_labels(count: int, enough: float) -> Best:
        return best_of([f"{agent} labels={count}" for agent in WITH_MORE_LABELS], enough)

    ceiling = best_of(WITH_ACTIONS, HIGH_ENOUGH)
    near = ceiling.score - RISE
    best = best_of([best_of(PLAIN, np.inf).agent, *OTHERS], near)
    out_of_reach = task.level != "hard" and best.score < EASY_SCORE
    return Admission(
        ceiling,
        {agent: mean_score(lines, task.id, agent) for agent in PLAIN},
        best,
        with_labels(4 * task.label_budget, EASY_SCORE) if out_of_reach else None,
        with_labels(task.steps // 2, best.score + RISE) if best.score < near else None,
    )
