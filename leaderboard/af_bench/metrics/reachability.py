"""Tries an agent's edges in the simulator."""

import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from af_agents.interface import Auditable
from af_bench.errors import BenchError
from af_bench.evaluation.actions import as_array, checked_action
from af_bench.evaluation.rollouts import Purpose, Rollout, reseed
from af_bench.evaluation.testbed import Attempt, SimulatedTestbed
from af_datasets.types import Action, Array
from af_envs.simulator import KnownReachability

SOURCES = 300
EDGES = 1000
FEWEST_EDGES = 20  # fewer give a precision only if they are most of the graph


def is_handful(audited: int, claimed: float) -> bool:
    """A graph's own count may be a little higher, since the audit leaves out repeats and standing still."""
    return audited < FEWEST_EDGES and claimed > 2 * audited + 2


@dataclass(frozen=True)
class GraphAudit:
    edges: Array  # sampled accepted edges, as pairs of rows
    actions: list[Action]
    realised: Array
    recall: float | None

    @property
    def precision(self) -> float | None:
        return _share(list(self.realised))


def precision_among(
    testbed: SimulatedTestbed, audit: GraphAudit, which: Array, stated: float | None
) -> float | None:
    """None if those edges are a handful of many. `stated` is the graph's size, if the agent reports it."""
    if not which.any():
        return None
    # An agent that says nothing is taken to have an edge from every state, or as many as the audit found.
    states = len(np.unique(testbed.representative[testbed.data.rows]))
    edges = states * max(len(which) / min(states, SOURCES), 1) if stated is None else stated
    return None if is_handful(int(which.sum()), edges * which.mean()) else float(audit.realised[which].mean())


def audit_graph(testbed: SimulatedTestbed, agent: Auditable, seed: int) -> GraphAudit:
    """Precision and recall, both from the same answers about the same sampled states."""
    observations = testbed.data.observations
    accepted = {
        source: real_moves(
            testbed, source, _checked_rows(testbed, agent.successors(observations[source].copy()))
        )
        for source in sampled_sources(testbed, seed)
    }
    edges = _shuffled_edges(accepted, reseed(testbed, seed, Purpose.PRECISION))[:EDGES]
    actions = [
        checked_action(agent.action_toward(observations[source].copy(), target), testbed.env.action_space)
        for source, target in edges.tolist()
    ]
    realised = try_edges(testbed, edges, actions, seed)
    if not isinstance(testbed.simulator, KnownReachability):
        return GraphAudit(edges, actions, realised, None)
    return GraphAudit(
        edges, actions, realised, recall_of(testbed, accepted, reseed(testbed, seed, Purpose.RECALL))
    )


def sampled_sources(testbed: SimulatedTestbed, seed: int) -> Array:
    distinct = np.unique(testbed.representative[testbed.data.rows])
    return reseed(testbed, seed, Purpose.SOURCES).permutation(distinct)[:SOURCES]


def try_edges(testbed: SimulatedTestbed, edges: Array, actions: list[Action], seed: int) -> Array:
    reseed(testbed, seed, Purpose.PRECISION)
    attempts = [
        Attempt(testbed.truth.states[source], action, target)
        for (source, target), action in zip(edges, actions, strict=True)
    ]
    return np.array([testbed.realises(attempt) for attempt in attempts], dtype=bool)


def recall_of(
    testbed: SimulatedTestbed, accepted: dict[int, Array], rng: np.random.Generator
) -> float | None:
    """A true edge counts as accepted if an accepted successor lies within tolerance of its end."""
    tree, reach = KDTree(testbed.positions), testbed.longest_step + 2 * testbed.criteria.tolerance
    candidates = {
        source: real_moves(testbed, source, np.array(tree.query_ball_point(testbed.positions[source], reach)))
        for source in accepted
    }
    found = []
    for source, target in _shuffled_edges(candidates, rng):
        if testbed.is_reachable(source, target):
            found.append(bool(testbed.is_near(testbed.positions[target], accepted[source]).any()))
            if len(found) == EDGES:
                break
    return _share(found)


def chosen_edge_precision(
    testbed: SimulatedTestbed, rollouts: list[Rollout], aims: list[Any], seed: int
) -> float | None:
    steps = [step for rollout in rollouts for step in zip(rollout.states, rollout.actions, strict=False)]
    attempts = [
        Attempt(state, action, int(_checked_rows(testbed, [aim])[0]))
        for (state, action), aim in zip(steps, aims, strict=True)
        if aim is not None
    ]
    moves = [a for a in attempts if not testbed.is_near(testbed.positions_of(a.state), a.target_row)]
    rng = reseed(testbed, seed, Purpose.CHOSEN)
    return _share([testbed.realises(moves[index]) for index in rng.permutation(len(moves))[:EDGES]])


def real_moves(testbed: SimulatedTestbed, source: int, targets: Array) -> Array:
    """The distinct targets that standing still would not satisfy."""
    distinct = targets[np.unique(testbed.representative[targets], return_index=True)[1]]
    return distinct[~testbed.is_near(testbed.positions[source], distinct)]


def _shuffled_edges(targets_of: dict[int, Array], rng: np.random.Generator) -> Array:
    sources = np.repeat(list(targets_of), [len(targets) for targets in targets_of.values()])
    return np.column_stack([sources, np.concatenate(list(targets_of.values()))])[
        rng.permutation(len(sources))
    ]


def _checked_rows(testbed: SimulatedTestbed, answer: Any) -> Array:
    rows, count = as_array(answer), len(testbed.positions)
    if rows.size and (rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= count):
        raise BenchError(
            f"The agent named the successors {reprlib.repr(answer)}. Name them by their rows in "
            f"data.observations, integers from 0 to {count - 1}."
        )
    return rows.astype(np.int64).ravel()


def _share(outcomes: list[bool]) -> float | None:
    return float(np.mean(outcomes)) if outcomes else None
