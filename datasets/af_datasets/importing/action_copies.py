"""Finds the numbers of an observation that only repeat an action, and leaves them out."""

from collections import defaultdict

import numpy as np

from af_datasets.importing.logs import Log, Run
from af_datasets.types import Array

_SAMPLED_STEPS = 100
_FEWEST_BITS = 8  # in a column of whole numbers, or two columns could agree by chance
_ROUNDING = 2e-3  # of the action's standard deviation
_MOST_CATEGORIES = 64


def leave_out_action_copies(logs: list[Log], environment_shape: tuple[int, ...] | None) -> None:
    """Inputs of one width lose the same numbers, though some may hold no actions to compare with."""
    copies: dict[tuple[int, ...], set[int]] = defaultdict(set)
    for log in logs:
        shape = log.runs[0].observations.shape[1:]
        if len(shape) != 1 or not (found := _copies(log)):
            continue
        keys = ", ".join(dict.fromkeys(log.coordinate_keys[at] for at in sorted(found)))
        finding = f"{len(found):,} of the observation's {shape[0]:,} numbers, in {keys}"
        if shape == environment_shape or len(found) == shape[0]:
            reason = (
                "the environment observes them too" if shape == environment_shape else "there are no others"
            )
            log.note(f"Warning: the action is repeated by {finding}. They stay, since {reason}.")
        else:
            log.note(f"Left out {finding}, which repeat the action. --keep-action-copies keeps them.")
            copies[shape] |= found
    for run in (run for log in logs for run in log.runs):
        if left_out := copies.get(run.observations.shape[1:]):
            run.observations = np.delete(run.observations, sorted(left_out), axis=1)


def _copies(log: Log) -> set[int]:
    """The coordinates that equal the action out of their observation, or the action into it."""
    first = log.runs[0]
    runs = [run for run in log.runs if _shapes(run) == _shapes(first)]  # others are refused later
    if first.actions is None:
        return set()
    actions = np.concatenate([np.reshape(np.asarray(run.actions), (len(run), -1)) for run in runs])
    observations = np.concatenate([run.observations for run in runs])
    sizes = np.array([len(run.observations) for run in runs])
    starts = sizes.cumsum() - sizes
    rows = np.concatenate([start + np.arange(len(run)) for start, run in zip(starts, runs, strict=True)])
    known = np.isfinite(actions).all(axis=1)
    has_next = known & ~np.isin(rows + 1, starts + sizes)
    found: set[int] = set()
    for coded in _codings(actions, known):
        found |= _matches(observations, rows[known], coded[known], lagged=False)
        lagged = _matches(observations, rows[has_next] + 1, coded[has_next], lagged=True)
        # Under position control the state itself equals the last action. Before the very first action, a
        # logger's copy holds a placeholder, where a state is somewhere real.
        openings = np.nan_to_num(observations[starts][:, list(lagged)])
        if np.isin(openings, (0, -1)).all(axis=1).any():
            found |= lagged
        else:
            log.note(
                "Warning: a part of each next observation equals the action. It was taken for the state of "
                "a position controller, and stays. If it is a copy, choose the other keys with --obs."
            )
    return found


def _shapes(run: Run) -> object:
    return run.observations.shape[1:], None if run.actions is None else run.actions.shape[1:]


def _codings(actions: Array, known: Array) -> list[Array]:
    """The actions as they are, and discrete ones also as one-hot vectors."""
    values = np.unique(actions[known]) if actions.shape[1] == 1 else np.zeros(0)
    if len(values) and np.isin(values, np.arange(_MOST_CATEGORIES)).all():
        return [actions, actions == np.arange(values.max() + 1)]
    return [actions]


def _matches(observations: Array, rows: Array, actions: Array, lagged: bool) -> set[int]:
    """The coordinates that are a copy of one of the action's columns in these rows."""
    if len(rows) < 2:
        return set()
    spread, width = actions.std(axis=0), actions.shape[1]
    slack = _ROUNDING * spread + 1e-6
    stride = slice(None, None, len(rows) // _SAMPLED_STEPS + 1)
    sample, equal = observations[rows[stride]].astype(np.float64), set()
    for column, taken in enumerate(actions.T):
        near = (np.abs(sample - taken[stride, None]) <= slack[column]).all(axis=0)
        for at in np.flatnonzero(near).tolist():
            if (np.abs(observations[rows, at] - taken.astype(np.float64)) <= slack[column]).all():
                equal.add((at, column))

    found: set[int] = set()
    for at, column in sorted(pair for pair in equal if spread[pair[1]] > 1e-6):
        values, counts = np.unique(actions[:, column].astype(np.float64), return_counts=True)
        if (values == values.round()).all() and counts @ np.log2(len(rows) / counts) < _FEWEST_BITS:
            continue
        block = range(at - column, at - column + width)
        if set(zip(block, range(width), strict=True)) <= equal:  # the whole action, constant columns too
            found.update(block)
        # One binary number may be a state, such as a gripper that is open because it was just told to open.
        elif len(values) > 2 or not (lagged or actions.dtype == bool):
            found.add(at)
    return found
