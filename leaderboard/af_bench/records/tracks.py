"""Who is ranked against whom. One row here reaches the harness, the schema, the verifier and the site."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Track:
    budgets: float  # the most labels that it allows, as a multiple of a task's label budget
    description: str

    @property
    def has_all_actions(self) -> bool:
        return self.budgets == math.inf


TRACKS = {
    "action-free": Track(
        1,
        "Saw no more labelled actions than each task's small budget. Entries that also used the known "
        "controller, probes of the simulator or online steps, or that learn from their own evaluation steps, "
        "are ranked apart.",
    ),
    "with-actions": Track(math.inf, "May see every action. This track shows the ceiling."),
}

# Within a track, an entry is ranked apart for each of these keys that is set in one of its results.
RANKED_APART = {
    "controller_used": "controller",
    "probes_used": "probes",
    "adapts": "adapts",
    "online_steps": "online",
}
# What tables call a run on a track that allows every action, if it had only some of them.
EXTRA_LABELS = "extra-labels"


def track_of(labels_used: float, label_budget: int, uses_actions: bool) -> str:
    """The strictest track that a run fits."""
    # An agent that uses actions may have been shown labels that the task withholds from others.
    spent = math.inf if uses_actions and labels_used else labels_used
    return min((name for name in TRACKS if spent <= TRACKS[name].budgets * label_budget), key=_budgets)


def widest(tracks: Iterable[str]) -> str:
    """The track of several runs together: the one that allows most."""
    return max(tracks, key=_budgets)


def division_of(results: list[Mapping[str, Any]]) -> str:
    """Entries are ranked only against those with the same kinds of side information."""
    extras = [name for key, name in RANKED_APART.items() if any(result.get(key) for result in results)]
    track = widest(result["track"] for result in results)
    is_short_of_all = TRACKS[track].has_all_actions and not any(map(had_every_action, results))
    return " + ".join([EXTRA_LABELS if is_short_of_all else track, *extras])


def had_every_action(result: Mapping[str, Any]) -> bool:
    return TRACKS[result["track"]].has_all_actions and result["labels_allowed"] is None


def _budgets(track: str) -> float:
    return TRACKS[track].budgets
