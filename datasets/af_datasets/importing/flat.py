"""Cuts episodes out of logs that have one row a step."""

from dataclasses import dataclass

import numpy as np

from af_datasets.importing.logs import Log, Run
from af_datasets.types import Array


@dataclass
class Steps:
    """A row's reward, action and flag belong to the step that leaves its observation."""

    observations: Array
    rows: Array
    last: Array  # the row closes its episode
    terminal: Array
    only_observation: Array  # the row is an episode's final observation, and no step leaves it
    rewards: Array | None = None
    actions: Array | None = None
    next_observations: Array | None = None
    demonstrators: Array | None = None


def cut(log: Log, steps: Steps) -> None:
    last = steps.last.copy()
    last[-1] = True
    if steps.next_observations is not None:
        if steps.next_observations.shape != steps.observations.shape:
            raise log.fault(
                f"the next observations have shape {steps.next_observations.shape}, unlike the observations."
            )
        apart = ~np.isclose(steps.next_observations[:-1], steps.observations[1:], atol=1e-6, equal_nan=True)
        jumps = apart.reshape(len(apart), int(np.prod(apart.shape[1:]))).any(axis=1) & ~last[:-1]
        last[:-1] |= jumps
        if jumps.any():
            log.notes.append(
                f"Cut at {jumps.sum():,} rows whose next observation is not the following row's."
            )
    ends = np.flatnonzero(last) + 1
    dropped = dropped_terminal = empty = 0
    for start, end in zip([0, *ends[:-1]], ends, strict=True):
        observations, rows, stop = steps.observations[start:end], steps.rows[start:end], end - 1
        if steps.only_observation[stop]:
            terminated = bool(steps.terminal[max(start, stop - 1) : end].any())
        elif steps.next_observations is not None:
            observations = np.concatenate([observations, steps.next_observations[stop:end]])
            rows, terminated, stop = np.append(rows, rows[-1]), steps.terminal[stop], end
        else:
            dropped, dropped_terminal, terminated = (
                dropped + 1,
                dropped_terminal + steps.terminal[stop],
                False,
            )
        if stop == start:
            empty += 1
            continue
        rewards, actions = (
            None if column is None else column[start:stop] for column in (steps.rewards, steps.actions)
        )
        who = None if steps.demonstrators is None else str(steps.demonstrators[start])
        log.runs.append(Run(observations, rows, rewards, actions, bool(terminated), who))
    if dropped:
        also = f" {dropped_terminal:,} of those steps were terminal." if dropped_terminal else ""
        log.notes.append(
            f"{dropped:,} episodes have no final observation, so the last step of each was dropped, "
            f"and they end as truncated.{also}"
        )
    if empty:
        log.notes.append(f"{empty:,} episodes of one row hold no transition, and were left out.")
