"""Builds the metered grounding of one run."""

import copy

import numpy as np

from af_bench.arena import Arena, Attempt
from af_bench.errors import BenchError
from af_datasets.types import Action, Grounding, GroundingError, Labels, read_only
from af_envs.simulator import Steerable


def grounding_for(
    arena: Arena, labels: int | None, probes: int, seed: int, uses_actions: bool = False
) -> Grounding:
    """The labels depend on the task and the seed alone, and a larger set contains every smaller one."""
    data, simulator = arena.data, arena.simulator
    permitted = arena.could_be_own_action
    if not uses_actions:
        permitted = permitted & simulator.may_label(arena.truth.states[data.rows])
    if labels is None:
        labels = None if uses_actions else arena.task.label_budget
    elif labels > permitted.sum():
        raise BenchError(f"{arena.task.id} has {permitted.sum()} transitions to label, fewer than {labels}.")
    order = np.random.default_rng([arena.task.seed, seed]).permutation(len(data))
    revealed = np.sort(order[permitted[order]][:labels])

    def prober(source_row: int, target_row: int, action: Action) -> bool:
        if not (0 <= source_row < len(data.observations) and 0 <= target_row < len(data.observations)):
            raise GroundingError(f"A probe takes two rows of the {len(data.observations)} observations.")
        return arena.try_once(Attempt(arena.truth.states[source_row], action, target_row))

    action_space = copy.deepcopy(arena.env.action_space)
    action_space.seed(seed)
    return Grounding(
        action_space,
        Labels(data, read_only(revealed), read_only(arena.truth.actions[revealed])),
        controller=simulator.controller if isinstance(simulator, Steerable) else None,
        prober=prober,
        probe_budget=probes,
    )
