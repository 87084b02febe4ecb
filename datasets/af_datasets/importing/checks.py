"""The checks that end every import. What they find is put right, or noted as a warning with its row."""

import shlex

import numpy as np

from af_datasets.importing import moves
from af_datasets.importing.columns import Columns
from af_datasets.importing.logs import Log, Run

_SAMPLED_EPISODES = 200


def check_rows(columns: Columns, log: Log) -> None:
    """For reward that is dropped, and for flags and ids that disagree with the episodes."""
    source, rows, last = columns.source, columns["row"], columns["last"]
    if "reward" in columns.given:
        message = "Warning: dropped {count} reward<|s> that no observation follows, first at {first}."
        if not columns.layout.preset:  # a known layout says whose step a reward is
            message += " If a row's reward is for the step into it, pass --reward-on-arrival."
        stepless = columns["final"] | columns.dropped
        log.tally(message, source, rows[stepless & (np.abs(columns["reward"]) > 0)])
    inside = ~(last | np.roll(last, 1) | np.roll(columns["final"], -1))
    for role, values in columns.arrays.items():
        if not role.startswith("?"):
            continue
        key = role[1:]
        if values.dtype != bool:
            marks, finding, option = (
                (values != np.roll(values, -1)) & ~last,
                "changes inside an episode",
                "episode",
            )
        elif "termina" in key.lower() and "terminated" not in columns.given:
            marks, finding, option = values, "is set", "terminated"
        else:
            marks, finding, option = values & inside, "is set inside an episode", "truncated"
        message = f"Warning: {key} was not used, and {finding} {{count}} time<|s>, first at {{first}}."
        log.tally(f"{message} To use it, pass --{option} {shlex.quote(key)}.", source, rows[marks])


def check_episodes(log: Log, horizon: int | None, are_categories: bool) -> None:
    _demote_time_outs(log, horizon)
    for run in log.runs:
        if horizon and len(run) > horizon:
            message = (
                f"Warning: {{count}} episode<|s> passed the time limit of {horizon:,}, first at {{first}}."
            )
            log.tally(message, run.source, run.rows[horizon : horizon + 1])
    if not are_categories:
        _check_jumps(log)


def _demote_time_outs(log: Log, horizon: int | None) -> None:
    """Where one flag serves both, an episode that lasts the whole time limit timed out.

    Without an environment, a limit shows as several episodes that share the greatest length.
    """
    lengths, ended = [len(run) for run in log.runs], [run for run in log.runs if run.terminated]
    longest = max(lengths)
    shows_a_limit = log.flags_time_outs == "always" and lengths.count(longest) >= min(len(lengths), 2)
    limit = horizon or (longest if shows_a_limit else None)
    if log.flags_time_outs != "never" and (timed_out := [run for run in ended if len(run) == limit]):
        for run in timed_out:
            run.terminated = False
        log.note(
            f"{len(timed_out):,} episodes are flagged as terminal after {limit:,} steps, "
            f"{'the time limit' if horizon else 'the longest in the file'}, and were taken for time-outs."
        )
    elif len(ended) >= max(2, len(lengths) - 1) and all(len(run) == longest for run in ended):
        advice = f" If that is a time-out, pass --truncated {shlex.quote(log.flag_keys)}."
        message = f"Warning: all {{count}} terminations come after {longest:,} steps, first at {{first}}."
        for run in ended:
            log.tally(message + advice * bool(log.flag_keys), run.source, run.rows[-1:])


def _check_jumps(log: Log) -> None:
    first = log.runs[0].observations
    runs = [run for run in log.runs if run.observations.shape[1:] == first.shape[1:]]  # others are refused
    is_picture = first.ndim == 4
    scale = moves.scales(moves.points(first[:1]) if is_picture else _sample(runs), is_picture)
    steps = []
    for run in runs:
        points = moves.points(run.observations)
        steps.append(moves.lengths(points[:-1], points[1:], scale))
    far = moves.far(np.concatenate(steps))
    message = (
        "Warning: {count} <step jumps|steps jump> far beyond any ordinary one, first into {first}. "
        "If those are resets, mark them with --episode or --truncated."
    )
    for run, own in zip(runs, steps, strict=True):
        log.tally(message, run.source, run.rows[1 : len(own) + 1][own > far])


def _sample(runs: list[Run]) -> np.ndarray:
    return np.concatenate(
        [moves.points(run.observations) for run in runs[:: len(runs) // _SAMPLED_EPISODES + 1]]
    )
