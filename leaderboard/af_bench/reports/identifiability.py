"""Where a dataset's control can be identified, judged from its action-free data alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from af_agents.common.transitions import Transitions
from af_agents.encoders.encode import EncoderSettings, as_vectors, encoded
from af_agents.errors import require_agents_extra
from af_agents.identify.scatter import MOST_ACTIONS, looks_scattered
from af_agents.identify.sites import FEWEST_VISITS, Site, SurveySettings, survey
from af_bench.reports.tables import Sheet
from af_datasets.types import ActionFreeData, Array

# Each verdict's colour on the map, and its meaning.
_VERDICTS = {
    "identifiable": ("#009e73", "every action shows, and the demonstrators look sufficiently scattered"),
    "partly": ("#56b4e9", "they differ, but not enough to pin every action down"),
    "no difference": ("#d55e00", "nothing tells a choice from a lottery"),
    "too few visits": ("#999999", f"fewer than two demonstrators came {FEWEST_VISITS} times"),
}
BLIND_SPOTS = (
    "a privileged demonstrator, whose moves look like any other choice",
    "hidden state, such as two actions that look alike now and differ later",
    "mistakes that all demonstrators share, which look like noise in the dynamics",
    "an action that nobody takes, and which real action a latent one is",
)
_MAPPED_TRANSITIONS = 20_000


@dataclass(frozen=True)
class Diagnosis:
    dataset: str
    actions: int | None
    demonstrators: int
    finite: bool
    sites: list[Site]
    verdicts: list[str]
    places: Array  # two coordinates for each transition
    axes: str

    def document(self) -> dict[str, Any]:
        return {
            "format_version": 1,
            "dataset": self.dataset,
            "actions": self.actions,
            "shares": {verdict: self._share(verdict) for verdict in _VERDICTS},
            "sites": [
                {
                    "place": self.places[site.members].mean(axis=0).round(3).tolist(),
                    "visits": len(site.members),
                    "demonstrators": len(site.visits),
                    "rank": site.rank,
                    "verdict": verdict,
                }
                for site, verdict in zip(self.sites, self.verdicts, strict=True)
            ],
            "cannot_detect": list(BLIND_SPOTS),
        }

    def sheet(self) -> Sheet:
        rows = [
            [verdict, str(self.verdicts.count(verdict)), f"{self._share(verdict):.0%}", meaning]
            for verdict, (_, meaning) in _VERDICTS.items()
        ]
        title = f"{self.dataset}, " + (
            f"{self.actions} actions" if self.actions else "no finite number of actions"
        )
        note = "There is one demonstrator, so there is nobody to compare with.\n" * (self.demonstrators == 1)
        note += "This cannot detect:" + "".join(f"\n  - {spot}" for spot in BLIND_SPOTS)
        return Sheet(
            title, ["control", "states" if self.finite else "regions", "steps", "meaning"], rows, note
        )

    def draw(self, path: Path) -> None:
        figure = Figure(figsize=(7, 6), layout="constrained")
        axes = figure.subplots()
        stride = max(len(self.places) // _MAPPED_TRANSITIONS, 1)
        few = self.finite and len(self.sites) <= 200
        for verdict, (colour, _) in _VERDICTS.items():
            axes.scatter([], [], color=colour, marker="s", label=verdict)
            for site in self._sites_with(verdict):
                shown = self.places[site.members[:1] if self.finite else site.members[::stride]]
                axes.scatter(
                    shown[:, 0], shown[:, 1], color=colour, marker="s", s=420 if few else 4, linewidths=0
                )
                if len(self.sites) <= 200:
                    axes.text(
                        shown[:, 0].mean(), shown[:, 1].mean(), str(site.rank), ha="center", va="center"
                    )
        axes.margins(0.08)
        axes.set(title=f"{self.dataset}\nNumbers are the latent actions found", xlabel=self.axes)
        axes.set_aspect("equal", adjustable="datalim")
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
        figure.savefig(path, dpi=100)

    def _sites_with(self, verdict: str) -> list[Site]:
        return [site for site, own in zip(self.sites, self.verdicts, strict=True) if own == verdict]

    def _share(self, verdict: str) -> float:
        return sum(len(site.members) for site in self._sites_with(verdict)) / len(self.places)


def diagnose(dataset: str, data: ActionFreeData, actions: int | None) -> Diagnosis:
    """With `actions` unknown or continuous, no site can be called fully identifiable."""
    data = data.observed
    transitions = Transitions.of(data, _latents(data))
    surveyed = survey(
        transitions,
        data.demonstrator_ids,
        actions or MOST_ACTIONS,
        SurveySettings(),
        np.random.default_rng(0),
    )
    verdicts = [_verdict(site, actions) for site in surveyed.sites]
    count = len(np.unique(data.demonstrator_ids))
    return Diagnosis(
        dataset, actions, count, surveyed.finite, surveyed.sites, verdicts, *_places(data, transitions)
    )


def _verdict(site: Site, actions: int | None) -> str:
    if len(site.visits) < 2:
        return "too few visits"
    if site.rank == 1:
        return "no difference"
    complete = site.rank == actions and site.rank <= MOST_ACTIONS
    return "identifiable" if complete and looks_scattered(site.policies, site.visits) else "partly"


def _latents(data: ActionFreeData) -> Array:
    if data.observations.ndim == 4:
        require_agents_extra("Diagnosing pixels")
    return encoded(data, EncoderSettings(), seed=0)[1]


def _places(data: ActionFreeData, transitions: Transitions) -> tuple[Array, str]:
    if (size := int(np.prod(data.observations.shape[1:]))) <= 2:
        return np.pad(as_vectors(data.observations[data.rows]), ((0, 0), (0, 2 - size))), "the observation"
    centred = transitions.states - transitions.states.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1], "the first two principal components"
