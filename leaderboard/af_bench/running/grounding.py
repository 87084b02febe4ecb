"""Builds the metered grounding of one run."""

import copy

import numpy as np

from af_bench.errors import BenchError
from af_bench.evaluation.rollouts import Purpose, reseed
from af_bench.evaluation.testbed import Attempt, SimulatedTestbed, Testbed
from af_bench.running.conditions import Conditions
from af_bench.running.labels import drawn_labels
from af_datasets.tasks.criteria import LabelsIn
from af_datasets.types import (
    Action,
    ActionFreeData,
    Grounding,
    GroundingError,
    Labels,
    LastActions,
    read_only,
)
from af_envs.simulator import HasController


def handed_over(
    testbed: Testbed, conditions: Conditions, seed: int, uses_actions: bool
) -> tuple[ActionFreeData, Grounding]:
    """All that one seed's agent gets."""
    data, probes = testbed.data_copy(conditions.hide_rewards, conditions.hide_ids), conditions.probes or 0
    return data, grounding_for(
        testbed, conditions.labels, probes, seed, uses_actions, data, conditions.labels_in
    )


def grounding_for(
    testbed: Testbed,
    labels: int | None,
    probes: int,
    seed: int,
    uses_actions: bool = False,
    data: ActionFreeData | None = None,
    labels_in: LabelsIn | None = None,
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
    revealed = Labels(data, *drawn_labels(testbed, labels, labels_in, seed, uses_actions))
    if not isinstance(testbed, SimulatedTestbed):
        last = _last_actions(testbed) if uses_actions and labels is None else None
        return Grounding(action_space, revealed, last_actions=last)

    if probes:
        reseed(testbed.for_probes, seed, Purpose.PROBES)

    def prober(source_row: int, target_row: int, action: Action) -> bool:
        if not (0 <= source_row < len(testbed.positions) and 0 <= target_row < len(testbed.positions)):
            raise GroundingError(f"A probe takes two rows of the {len(testbed.positions)} observations.")
        return testbed.for_probes.try_once(Attempt(testbed.truth.states[source_row], action, target_row))

    controller = testbed.simulator.controller if isinstance(testbed.simulator, HasController) else None
    return Grounding(action_space, revealed, controller=controller, prober=prober, probe_budget=probes)


def _last_actions(testbed: Testbed) -> LastActions | None:
    data = testbed.data
    steps = np.flatnonzero(testbed.could_be_own_action & data.terminations & ~data.has_next)
    return LastActions(read_only(steps), read_only(testbed.truth.actions[steps])) if len(steps) else None
