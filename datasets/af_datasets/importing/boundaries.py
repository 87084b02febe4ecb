"""The one place that decides where episodes end, for every format."""

import numpy as np

from af_datasets.frames import Frames
from af_datasets.importing import moves
from af_datasets.importing.columns import Columns
from af_datasets.importing.logs import Log, Request
from af_datasets.importing.ordering import in_order
from af_datasets.importing.presets import FLAT
from af_datasets.types import Array

_ENDING_FLAGS = ("terminated", "truncated", "done")
_RESET = 3  # times an ordinary step, for a move that has other signs of being one


def mark_ends(columns: Columns, log: Log, request: Request) -> Columns:
    """The rows in order, with `last` at each episode's last, and `final` on those that no step leaves."""
    columns, preset = in_order(columns, log), columns.layout.preset
    # Whether every reset is marked, or only terminations are.
    has_ids = columns.layout.is_episode or bool(columns.given & {"episode", "first", "last", "final"})
    marks_all = has_ids or bool(columns.given & {"truncated", "done"})
    if not marks_all and not request.horizon and "next_obs" not in columns.given:
        _report_unmarked_resets(columns, log)
    tells_time_outs = columns.given & {"truncated", "last"}
    log.flags_time_outs = (preset and preset.flags_time_outs) or ("never" if tells_time_outs else "perhaps")

    last, final, limit = columns["last"], columns["final"], None if marks_all else request.horizon
    last |= np.roll(columns["first"], -1) | final
    if arriving := _on_arrival(columns, log, request):
        last |= columns.flagged & ~(np.roll(final, -1) & ~last)
        final |= last
        _cut_at_the_limit(columns, log, limit, rows_beyond=1)
        _move_to_the_row_before(columns, arriving, log)
        return columns

    if "next_obs" in columns.given:
        _cut_where_rows_part(columns, log)
    elif "final" not in columns.given and not (preset and preset.all_rows_are_steps):
        final |= _blank_rows(columns, has_ids)
    if preset and preset.copies_last_step:
        _drop_copied_steps(columns, log)
    kept = ~(_after_held_flags(columns, log, has_ids) | _autoresets(columns, log))
    last |= final | (columns.flagged & ~(np.roll(final, -1) & ~last))
    columns = columns if kept.all() else columns.take(np.flatnonzero(kept))
    _cut_at_the_limit(columns, log, limit)
    # Success resets nothing, so it counts only where the log stops on it.
    stops_on_a_step = columns["last"] & columns["no_next"] & ~columns["final"]
    columns.arrays["terminated"] |= columns["success"] & stops_on_a_step
    return columns


def _report_unmarked_resets(columns: Columns, log: Log) -> None:
    if columns.layout.preset is FLAT:
        raise columns.source.fault(
            "nothing in it marks time-outs. Give --env, whose time limit then does, or pass "
            "--truncated terminals if that key marks the end of every episode."
        )
    if "terminated" in columns.given:
        log.note(
            "Warning: nothing marks time-outs, so an episode that ended in one is joined to the next. "
            "See --env, --episode and --truncated."
        )
    elif columns["success"].any():
        log.note("Warning: its success flag ends no episode. If it should, name it with --terminated.")
    elif columns["last"].sum() == len(columns.demonstrators):
        log.note("Nothing tells episodes apart, so each demonstrator's rows are one. See --episode.")


def _on_arrival(columns: Columns, log: Log, request: Request) -> set[str]:
    """The roles that a row holds for the step into it."""
    last, paid, preset = columns["last"], columns.given & {"reward", "action"}, columns.layout.preset
    first = np.roll(last, 1)

    def is_blank_at_first(role: str) -> bool:
        return bool(
            role in paid
            and _is_blank(columns[role][first]).all()
            and not _is_blank(columns[role][last]).all()
        )

    roles = {"reward", *_ENDING_FLAGS} - columns.per_step
    if preset and preset.on_arrival and not columns.per_step:
        stated = _by_placeholders(columns, log) if preset.on_arrival == "by value" else set(preset.on_arrival)
        if stated:
            moved = " and ".join(sorted(stated))
            log.note(f"Read as {preset.name}, with a row's {moved} belonging to the step into it.")
            request.used.add("reward_on_arrival")
            return roles | stated
    if request.reward_on_arrival and "reward" not in columns.per_step and columns.given & roles:
        request.used.add("reward_on_arrival")
    elif "reward" in roles and is_blank_at_first("reward"):
        log.note("First rows have no reward, so each reward is taken for the step into its row.")
    else:
        return set()
    last |= columns.flagged & ~(np.roll(columns["final"], -1) & ~last)
    first = np.roll(last, 1)
    return roles | ({"action"} if is_blank_at_first("action") else set())


def _by_placeholders(columns: Columns, log: Log) -> set[str]:
    """Dreamer and RLDS use the same names. Whatever belongs to the step into a row is zero on first rows."""
    last, paid = columns["last"], columns.given & {"reward", "action"}
    first = columns["first"] if columns["first"].any() else np.roll(last, 1)
    zeros = {role for role in paid if not columns[role][first].any()}
    if log.on_arrival is None:  # in a later file, a first action may be zero by chance
        log.on_arrival = paid if zeros == paid else set()
    if "reward" in zeros and columns["reward"][last].any():
        log.on_arrival = log.on_arrival | {"reward"}
    return log.on_arrival


def _drop_copied_steps(columns: Columns, log: Log) -> None:
    """An end flag on exactly the last two rows shows that the very last is the final observation."""
    ended, last = columns["done" if "done" in columns.given else "success"], columns["last"]
    inside = ended & ~last
    copies = last & ended & np.roll(inside & ~np.roll(inside, 1), 1)
    columns["final"][copies] = True
    if "reward" in columns.given:
        columns["reward"][copies & (columns["reward"] == np.roll(columns["reward"], 1))] = 0
    message = (
        "{count} episode<|s> ended on two rows, so the second is the final observation, first at {first}."
    )
    log.tally(message, columns.source, columns["row"][copies])


def _move_to_the_row_before(columns: Columns, roles: set[str], log: Log) -> None:
    last = columns["last"]
    if "reward" in columns.given:
        lost = np.roll(last, 1) & (np.abs(columns["reward"]) > 0)
        message = "Warning: dropped {count} reward<|s> of first rows, which no step enters, first at {first}."
        log.tally(message, columns.source, columns["row"][lost])
    for role in roles & set(columns.arrays):
        columns.arrays[role] = np.roll(columns[role], -1, axis=0)
        columns[role][last] = 0


def _is_blank(values: Array) -> Array:
    return np.asarray(np.isnan(values).all(axis=tuple(range(1, values.ndim))))


def _blank_rows(columns: Columns, has_ids: bool) -> Array:
    """The rows that hold an episode's final observation and no step."""
    last, flagged = columns["last"], columns.flagged
    after_a_flag = np.roll(flagged & ~last, 1)
    if "reward" in columns.given:
        blank = np.isnan(columns["reward"])
    elif "action" in columns.given:
        blank = _is_blank(columns["action"])
        if (blank & ~(last | flagged | after_a_flag)).any():  # an empty action may then be an unknown one
            blank &= last | flagged
    else:
        blank = last | flagged
    return (blank & (last | flagged | after_a_flag)) | (last & after_a_flag & has_ids)


def _goes_on(columns: Columns) -> Array:
    """Whether a row's next observation is the following row's, but for rounding."""
    starts, ends = (np.asarray(columns[role]).reshape(len(columns), -1) for role in ("obs", "next_obs"))
    if "f" not in (starts.dtype.kind, ends.dtype.kind):
        return np.append((ends[:-1] == starts[1:]).all(axis=1), False)
    with np.errstate(all="ignore"):
        misses = np.abs(ends[:-1] - starts[1:])
        # Far from the origin, as on a map, a share of the value can be many steps.
        rounding = 10 * np.median(np.nan_to_num(misses), axis=0) if len(misses) else 0
        slack = rounding + 0.01 * np.nan_to_num(np.abs(ends - starts)).mean(axis=0)
        return np.append((misses <= 1e-6 + np.minimum(1e-5 * np.abs(starts[1:]), slack)).all(axis=1), False)


def _cut_where_rows_part(columns: Columns, log: Log) -> None:
    observations, following = columns["obs"], columns["next_obs"]
    if following.shape != observations.shape:
        if following.size != observations.size:
            raise columns.source.fault(
                f"the next observations have shape {following.shape}, and not {observations.shape}."
            )
        columns.arrays["next_obs"] = following = following.reshape(observations.shape)
    if not isinstance(following, Frames) and following.dtype.kind == "f":
        # A step that ends the task often has no next observation, and still has its reward.
        is_paid = ~np.isnan(columns["reward"]) if "reward" in columns.given else False
        ended = columns["terminated"] | columns["done"] | columns["success"]
        blank = columns.arrays["no_next"] = _is_blank(following)
        is_step = ended & is_paid & ~np.roll(columns.flagged & ~blank & ~columns["last"], 1)
        columns["final"][blank & ~is_step] = True
    columns.arrays["goes_on"] = _goes_on(columns)
    parts = ~columns["goes_on"] & ~(columns["last"] | columns["final"] | columns.flagged)
    message = "Cut at {count} row<|s> whose next observation is not the following row's, first at {first}."
    log.tally(message, columns.source, columns["row"][parts])
    columns["last"][parts] = True


def _after_held_flags(columns: Columns, log: Log, has_ids: bool) -> Array:
    """The rows to leave out, where a flag stays on at the goal and resets nothing, as in D4RL's AntMaze."""
    has_next, last, final = "next_obs" in columns.given, columns["last"], columns["final"]
    resets = last | final | columns["truncated"] | (~columns["goes_on"] if has_next else False)

    def held(flag: Array) -> Array | None:
        # A run of episodes of one step each looks alike, but is rare and has no reason to last until a reset.
        still_on = flag & np.roll(flag & ~resets, 1)
        lasts = (still_on & (columns["truncated"] | (last & has_ids))).any()
        is_usual = lasts and (has_next or 2 * still_on.sum() >= flag.sum())
        return still_on if is_usual or ("last" in columns.given and (flag & ~resets).any()) else None

    if (still_done := held(columns["done"])) is not None:
        columns["done"][np.roll(still_done, -1)] = False
    if (still_on := held(columns["terminated"])) is None:
        return np.zeros(len(columns), dtype=bool)
    if not has_next:
        arrivals = np.roll(columns["terminated"] & ~still_on & ~resets, 1)
        final |= arrivals
        still_on &= ~arrivals
    if "reward" in columns.given:
        columns["reward"][np.roll(columns["terminated"] & ~resets, 1) & final] = 0  # it is paid after the end
    message = (
        "Left out {count} row<|s>, rewards and all, where the terminal flag stayed on, first at {first}."
    )
    log.tally(message, columns.source, columns["row"][still_on])
    return still_on


def _autoresets(columns: Columns, log: Log) -> Array:
    """The rows to leave out, where a vector environment's resets were logged as steps."""
    has_next, final = "next_obs" in columns.given, columns["final"]
    ending = columns.flagged & ~final & ~np.roll(columns.flagged | final, -1)
    ending[-1] = False
    before = ending & (columns["goes_on"] if has_next else ~columns["last"])
    after, none = np.roll(before, 1), np.zeros(len(columns), dtype=bool)
    unpaid = "reward" not in columns.given or not columns["reward"][after].any()
    if 2 * before.sum() <= ending.sum() or not (has_next or unpaid):
        return none
    steps = moves.step_lengths(columns["obs"], columns["next_obs"] if has_next else None)
    others = ~(before | after) & (has_next | ~columns["last"])
    usual, into, out = moves.ordinary(steps[others]), np.median(steps[before]), np.median(steps[after])
    always_paid = has_next and "reward" in columns.given and others.any() and columns["reward"][others].all()
    if unpaid and (always_paid or out > max(_RESET * usual, 2 * into)):
        # Gymnasium's way: the row after the flag goes from the final observation to the next start.
        log.tally(
            "Left out {count} reset<|s> logged as steps, first at {first}.",
            columns.source,
            columns["row"][after],
        )
        if has_next:
            return after
        final |= after
    elif has_next and into > _RESET * usual:
        # Stable-Baselines3's way: the flagged row's next observation is already the next start.
        message = (
            "Warning: dropped {count} next observation<|s> that began the next episode, first at {first}."
        )
        log.tally(message, columns.source, columns["row"][before])
        columns["no_next"][before] = True
    return none


def _cut_at_the_limit(columns: Columns, log: Log, horizon: int | None, rows_beyond: int = 0) -> None:
    """`rows_beyond` is how many more rows than steps an episode has."""
    if not horizon:
        return
    last, ends = columns["last"], np.flatnonzero(columns["last"])
    counts = np.diff(ends, prepend=-1)
    is_open = ~columns.flagged[ends] & columns["no_next"][ends]
    too_long = np.repeat(counts - (columns["final"][ends] | is_open) > horizon, counts)
    places = np.arange(len(columns)) - np.repeat(ends - counts, counts)
    cuts = too_long & (places % (horizon + rows_beyond) == 0) & ~last & ~columns.flagged
    message = f"Nothing marks time-outs: cut {{count}} time<|s> after {horizon:,} steps, first at {{first}}."
    log.tally(message, columns.source, columns["row"][cuts])
    last |= cuts
    columns["final"][cuts] = bool(rows_beyond)
