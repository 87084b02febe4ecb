"""Builds the metered grounding of one run."""

import copy

import numpy as np

from af_bench.arena import Arena, Attempt, Venue
from af_bench.errors import BenchError
from af_datasets.types import Action, Grounding, GroundingError, Labels, read_only
from af_envs.simulator import HasController


def grounding_for(
    venue: Venue, labels: int | None, probes: int, seed: int, uses_actions: bool = False
) -> Grounding:
    if probes and not isinstance(venue, Arena):
        raise BenchError(f"Probes need a simulator that can be restored, and {venue.dataset_id} has none.")
    if venue.optional_env is None:
        if labels:
            raise BenchError(
                f"{venue.dataset_id} has no environment for labels to refer to: import it with --env."
            )
        return Grounding.absent(venue.data)
    action_space = copy.deepcopy(venue.env.action_space)
    action_space.seed(seed)
    revealed = _labels(venue, labels, seed, uses_actions)
    if not isinstance(venue, Arena):
        return Grounding(action_space, revealed)

    def prober(source_row: int, target_row: int, action: Action) -> bool:
        if not (0 <= source_row < len(venue.positions) and 0 <= target_row < len(venue.positions)):
            raise GroundingError(f"A probe takes two rows of the {len(venue.positions)} observations.")
        return venue.try_once(Attempt(venue.truth.states[source_row], action, target_row))

    controller = venue.simulator.controller if isinstance(venue.simulator, HasController) else None
    return Grounding(action_space, revealed, controller=controller, prober=prober, probe_budget=probes)


def _labels(venue: Venue, count: int | None, seed: int, uses_actions: bool) -> Labels:
    """They depend on the dataset and the seed alone, and a larger set contains every smaller one."""
    data, permitted = venue.data, venue.could_be_own_action
    if isinstance(venue, Arena) and not uses_actions:
        permitted = permitted & venue.simulator.may_label(venue.truth.states[data.rows])
    if count is None:
        count = None if uses_actions else venue.label_budget
    elif count > permitted.sum():
        raise BenchError(
            f"{venue.dataset_id} has {permitted.sum()} transitions to label, fewer than {count}."
        )
    order = np.random.default_rng([venue.label_seed, seed]).permutation(len(data))
    revealed = np.sort(order[permitted[order]][:count])
    return Labels(data, read_only(revealed), read_only(venue.truth.actions[revealed]))
