"""Plays a trace in the simulator, and holds the stated figures to what happens there."""

from dataclasses import dataclass

import numpy as np

from af_bench.errors import BenchError, RejectedError
from af_bench.evaluation.actions import checked_action
from af_bench.evaluation.rollouts import Rollout, evaluation_seed
from af_bench.evaluation.testbed import SimulatedTestbed
from af_bench.metrics.measure import Evaluation, measure
from af_bench.metrics.reachability import EDGES, GraphAudit, real_moves, sampled_sources, try_edges
from af_bench.metrics.violation import bounds_on_another_copy
from af_bench.records.schema import SeedRecord
from af_bench.records.traces import Trace, Waypoints
from af_bench.submissions.rules import agree, require
from af_datasets.environments.specs import horizon_of
from af_datasets.types import Action, Array
from af_envs.simulator import Simulator

# A state this near its waypoint is put back on it, so that rounding cannot grow through an episode.
ROUNDING = 1e-4
# Another version of MuJoCo may resolve a contact otherwise, but never by this much within ten steps.
_BEYOND_ANY_PLATFORM = 0.3
_FIGURES_AFTER_ROUNDING = 5e-3


class DivergedError(RejectedError):
    """The simulator does not go where the trace says. On another platform that may be nobody's fault."""


@dataclass
class _Replay:
    testbed: SimulatedTestbed
    kept: Waypoints
    waypoints: list[Array]  # those still to come, last first
    drift: float = 0.0
    first_miss: str = ""

    def episodes(self, seed: int, trace: Trace) -> list[Rollout]:
        episodes = np.split(trace.actions, trace.lengths.astype(np.int64).cumsum()[:-1])
        return [
            self._episode(number, evaluation_seed(seed, number), _in_space(self.testbed, actions))
            for number, actions in enumerate(episodes)
        ]

    def _episode(self, number: int, env_seed: int, actions: list[Action]) -> Rollout:
        simulator, checked = self.testbed.simulator, set(self.kept.steps(len(actions)))
        self.testbed.env.reset(seed=env_seed)
        rollout, ended = Rollout([simulator.get_state()], actions), False
        for step, action in enumerate(actions, start=1):
            if ended:
                raise self._ending(f"Episode {number} ends at step {step - 1}, and its trace goes on.")
            reward, ended, info = simulator.advance(action)
            rollout.total_reward += reward
            rollout.success = info.get("is_success")
            rollout.states.append(simulator.get_state())
            if step in checked:
                self._rejoin(self.kept.of(rollout.states[-1]), f"Episode {number}, by step {step},")
        if not ended and len(actions) < horizon_of(self.testbed.env):
            raise self._ending(f"The trace of episode {number} stops at step {len(actions)}, before its end.")
        return rollout

    def _rejoin(self, state: Array, where: str) -> None:
        waypoint, simulator = self.waypoints.pop(), self.testbed.simulator
        gaps = np.abs(state - waypoint) / (1 + np.abs(state))
        if self.kept.travel and isinstance(simulator, Simulator):
            gaps = simulator.without_solver_state(gaps)
        miss = f"{where} has left its traced state by {(gap := float(gaps.max())):.2g}."
        if gap > ROUNDING and not self.kept.travel:
            raise DivergedError(miss)
        require(gap <= _BEYOND_ANY_PLATFORM, f"{miss} No platform's rounding does that.")
        self.first_miss = self.first_miss or miss * (gap > ROUNDING)
        self.drift = max(self.drift, gap)
        if self.kept.every and not np.array_equal(state, waypoint):
            simulator.set_state(waypoint)

    def _ending(self, reason: str) -> RejectedError:
        return RejectedError(reason) if self.testbed.criteria.portable else DivergedError(reason)


def play_freely(testbed: SimulatedTestbed, seed: int, trace: Trace) -> list[Rollout]:
    """The episodes of a trace that has no waypoints to hold them to."""
    none = Waypoints(portable=True, every=None)
    _check_shapes(testbed, seed, trace, none)
    return _Replay(testbed, none, []).episodes(seed, trace)


def replay_seed(
    testbed: SimulatedTestbed,
    stated: SeedRecord,
    trace: Trace,
    precision_on_any_edges: bool,
    same_copy: bool = True,
) -> float:
    """Gives the largest drift by rounding, which is 0 where the replay is exact.

    Without `same_copy`, the run's dataset came out otherwise than the testbed's.
    """
    kept = trace.kept_on(testbed)
    if not (same_copy or kept.travel):
        raise DivergedError("The dataset comes out otherwise here than where it ran.")
    _check_shapes(testbed, stated.seed, trace, kept)
    replay = _Replay(testbed, kept, list(trace.waypoints[::-1].astype(np.float64)))
    rollouts = replay.episodes(stated.seed, trace)
    if replay.first_miss:
        raise DivergedError(replay.first_miss)

    figures = stated.model_dump(exclude_unset=True)
    was_audited = len(trace.edges) or figures.get("edges_audited") is not None
    audit = audit_of(testbed, stated.seed, trace) if same_copy else None
    measured = measure(
        Evaluation(testbed, stated.seed, rollouts, audit if was_audited else None, stated.diagnostics)
    )
    tolerances = dict.fromkeys(measured, _FIGURES_AFTER_ROUNDING if replay.drift or not same_copy else 1e-9)
    if kept.travel:
        tolerances["return"] = min(tolerances["return"], ROUNDING)
    if audit is None:
        del measured["novel_edge_precision"], measured["novel_edge_share"]
        precision = _precision_from_traced_states(testbed, stated.seed, trace)
        measured["reachability_precision"] = None if stated.reachability_precision is None else precision
        measured["edges_audited"] = len(trace.edges) if was_audited else None
        if stated.violation_proxy is not None:
            bounds = bounds_on_another_copy(testbed, rollouts)
            measured["violation_proxy"] = float(np.clip(stated.violation_proxy, *bounds))
    elif precision_on_any_edges:
        measured["reachability_precision"] = audit.precision
    for key, true in measured.items():
        # A record that is older than a metric does not state it.
        require(
            key not in figures or agree(figures[key], true, tolerances[key]),
            f"Edited figure: {key} is {figures.get(key)}, and its trace gives {true}.",
        )
    return replay.drift


def _precision_from_traced_states(testbed: SimulatedTestbed, seed: int, trace: Trace) -> float | None:
    assert trace.edge_states is not None
    if not len(trace.edges):
        return None
    traced = testbed.with_states(trace.edge_states.astype(np.float64))
    edges = np.unique(trace.edges, return_inverse=True)[1].reshape(-1, 2)
    lengths = np.linalg.norm(np.subtract(*traced.positions[edges.T]), axis=1)
    require(
        len(np.unique(edges, axis=0)) == len(edges) and (lengths > 0.99 * testbed.criteria.tolerance).all(),
        "Hand-picked edges: some are repeated, or are realised by standing still.",
    )
    return float(try_edges(traced, edges, _in_space(testbed, trace.edge_actions), seed).mean())


def audit_of(testbed: SimulatedTestbed, seed: int, trace: Trace) -> GraphAudit:
    _check_edges(testbed, seed, trace.edges)
    edges, actions = trace.edges.astype(np.int64), _in_space(testbed, trace.edge_actions)
    return GraphAudit(edges, actions, try_edges(testbed, edges, actions, seed), None)


def _check_shapes(testbed: SimulatedTestbed, seed: int, trace: Trace, kept: Waypoints) -> None:
    episodes, action = testbed.criteria.evaluation_episodes, testbed.env.action_space.shape or ()
    require(
        np.array_equal(trace.episode_seeds, [evaluation_seed(seed, episode) for episode in range(episodes)]),
        f"Missing or hand-picked seeds: its episodes are not the {episodes} of this seed.",
    )
    require(
        trace.lengths.shape == (episodes,) and _integers(trace.lengths, 1, horizon_of(testbed.env)),
        "The trace is malformed: its episodes have impossible lengths.",
    )
    lengths = trace.lengths.tolist()
    require(
        trace.edges.shape[1:] == (2,) and len(trace.edges) <= EDGES,
        f"The trace is malformed: it must have at most {EDGES} edges, each a pair of rows.",
    )
    shapes = {
        "actions": (sum(lengths), *action),
        "waypoints": (
            sum(len(kept.steps(length)) for length in lengths),
            len(kept.of(testbed.truth.states[0])),
        ),
        "edge_actions": (len(trace.edges), *action),
    }
    if kept.travel:
        shapes["edge_states"] = len(np.unique(trace.edges)), testbed.truth.states.shape[1]
    for name, shape in shapes.items():
        found = getattr(trace, name).shape
        require(found == shape, f"The trace is malformed: {name} has the shape {found}, not {shape}.")


def _check_edges(testbed: SimulatedTestbed, seed: int, edges: Array) -> None:
    require(
        _integers(edges, 0, len(testbed.positions) - 1),
        "The trace is malformed: an edge is not in the dataset.",
    )
    require(
        np.isin(edges[:, 0], sampled_sources(testbed, seed)).all(),
        "Hand-picked edges: some start in states that the audit of this seed does not ask about.",
    )
    for source in np.unique(edges[:, 0]):
        targets = edges[edges[:, 0] == source, 1]
        require(
            len(real_moves(testbed, source, targets)) == len(targets),
            "Hand-picked edges: some are repeated, or are realised by standing still.",
        )


def _integers(array: Array, least: int, most: int) -> bool:
    return array.dtype.kind in "iu" and bool(((least <= array) & (array <= most)).all())


def _in_space(testbed: SimulatedTestbed, actions: Array) -> list[Action]:
    space = testbed.env.action_space
    try:
        return [checked_action(action, space) for action in actions]
    except BenchError as error:
        raise RejectedError(f"The trace is malformed: it has an action outside {space}.") from error
