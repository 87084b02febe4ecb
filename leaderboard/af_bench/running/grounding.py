"""Builds the metered grounding of one run."""

import copy

import numpy as np

from af_bench.errors import BenchError
from af_bench.evaluation.rollouts import Purpose, reseed
from af_bench.evaluation.testbed import Attempt, SimulatedTestbed, Testbed
from af_datasets.types import (
    Action,
    ActionFreeData,
    Array,
    Grounding,
    GroundingError,
    Labels,
    LastActions,
    read_only,
)
from af_envs.simulator import HasController


def grounding_for(
    testbed: Testbed,
    labels: int | None,
    probes: int,
    seed: int,
    uses_actions: bool = False,
    data: ActionFreeData | None = None,
) -> Grounding:
    """`data` is the agent's own copy of the testbed's, to which its labels refer."""
    data, stored = data or testbed.data, testbed.stored
    if testbed.optional_env and not stored.has_ground_truth and (labels != 0 or probes):
        raise BenchError(f"{stored.why_no_ground_truth()} Without it, run with --labels 0 and no probes.")
    if probes and not isinstance(testbed, SimulatedTestbed):
        raise BenchError(f"Probes need a simulator that can be restored, and {testbed.dataset_id} has none.")
    if testbed.optional_env is None:
        if labels:
            raise BenchError(
                f"{testbed.dataset_id} has no environment for labels to refer to: import it with --env."
            )
        return Grounding.absent(data)
    action_space = copy.deepcopy(testbed.env.action_space)
    action_space.seed(seed)
    reseed(testbed, seed, Purpose.PROBES)
    revealed = Labels(data, *_labels(testbed, labels, seed, uses_actions))
    if not isinstance(testbed, SimulatedTestbed):
        last = _last_actions(testbed) if uses_actions and labels is None else None
        return Grounding(action_space, revealed, last_actions=last)

    def prober(source_row: int, target_row: int, action: Action) -> bool:
        if not (0 <= source_row < len(testbed.positions) and 0 <= target_row < len(testbed.positions)):
            raise GroundingError(f"A probe takes two rows of the {len(testbed.positions)} observations.")
        return testbed.try_once(Attempt(testbed.truth.states[source_row], action, target_row))

    controller = testbed.simulator.controller if isinstance(testbed.simulator, HasController) else None
    return Grounding(action_space, revealed, controller=controller, prober=prober, probe_budget=probes)


def _last_actions(testbed: Testbed) -> LastActions | None:
    data = testbed.data
    steps = np.flatnonzero(testbed.could_be_own_action & data.terminations & ~data.has_next)
    return LastActions(read_only(steps), read_only(testbed.truth.actions[steps])) if len(steps) else None


def _labels(testbed: Testbed, count: int | None, seed: int, uses_actions: bool) -> tuple[Array, Array]:
    """They depend on the dataset and the seed alone, and a larger set contains every smaller one."""
    if not testbed.stored.has_ground_truth:
        return np.zeros(0, dtype=int), np.zeros((0, *(testbed.env.action_space.shape or ())))
    data, permitted = testbed.data, testbed.could_be_own_action & testbed.data.has_next
    if isinstance(testbed, SimulatedTestbed) and not uses_actions:
        permitted = permitted & testbed.simulator.may_label(testbed.truth.states[data.rows])
    if count is None:
        count = None if uses_actions else testbed.criteria.label_budget
    elif count > permitted.sum():
        raise BenchError(
            f"{testbed.dataset_id} has {permitted.sum()} transitions to label, fewer than {count}."
        )
    order = np.random.default_rng([testbed.criteria.seed, seed]).permutation(len(data))
    revealed = np.sort(order[permitted[order]][:count])
    return read_only(revealed), read_only(testbed.truth.actions[revealed])
