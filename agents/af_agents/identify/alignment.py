"""From one order of latent actions a site, to one order a connected region, to the real actions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from af_agents.common.transitions import Transitions
from af_agents.identify.sites import Survey
from af_datasets.types import Array

_POLISHING_ROUNDS = 3
# The weight of the whole component, which decides about an action that walls hide all around a site.
_AFAR = 0.1
_TIE_BREAK = 1e-3  # among actions that share one latent action
_CLEARLY_BETTER = 0.1  # in the mean share of the labelled actions
_MOSTLY = 2 / 3


@dataclass(frozen=True)
class Alignment:
    shares: Array  # (transition, action)
    components: Array  # for each transition; -1 where its site shows no choice


def align(survey: Survey, transitions: Transitions, actions: int) -> Alignment:
    """Match neighbouring sites by what their latent actions do, outward from the clearest site.

    Sites are neighbours if a logged transition joins them, so a gap in the data divides components.
    """
    sites = survey.sites
    ranks = np.array([site.rank for site in sites])
    links = _links(survey, transitions, ranks > 1)
    component_of = np.where(ranks > 1, connected_components(links, directed=False)[1], -1)
    near = sparse.csr_array(links + links @ links / 4)

    # For each site and action, one of the site's latent actions. A site of lower rank repeats some.
    slots = np.arange(actions) % ranks[:, None]
    effects = np.zeros((len(sites), actions, sites[0].effects.shape[1]))
    placed = np.zeros(len(sites))

    def place(number: int) -> None:
        others = (component_of == component_of[number]) & (np.arange(len(sites)) != number)
        weights = (near[[number]].toarray()[0] + _AFAR / len(sites)) * others * placed * ranks**2
        if weights.any():
            template = np.average(effects, axis=0, weights=weights)
            slots[number] = _covering(cdist(template, sites[number].effects, "sqeuclidean"))
        effects[number], placed[number] = sites[number].effects[slots[number]], 1

    clarity = ranks + np.array([site.effects.var(axis=0).sum() for site in sites])
    choosing = np.flatnonzero(ranks > 1)
    for _ in choosing:
        waiting = choosing[placed[choosing] == 0]
        bordering = waiting[(links @ placed)[waiting] > 0]
        candidates = bordering if len(bordering) else waiting
        place(candidates[clarity[candidates].argmax()])
    for number in np.tile(choosing, _POLISHING_ROUNDS):
        place(number)

    shares = np.empty((len(survey.site_of), actions))
    for site, slot in zip(sites, slots, strict=True):
        shares[site.members] = _dealt(site.posterior, slot)
    return Alignment(shares, component_of[survey.site_of])


def anchor(alignment: Alignment, labelled: Array, taken: Array, guesses: Array) -> Array:
    """The shares in the order of the real actions, as the labels within each component have it.

    `taken` and `guesses` are one-hot. A guess for each transition breaks ties, and is all that there is
    to go by in a component without labels.
    """
    evidence = guesses / len(guesses)
    evidence[labelled] += taken
    shares = alignment.shares.copy()
    for component in np.unique(alignment.components):
        within = alignment.components == component
        # Which latent action a deficient rank repeats is for the labels to say.
        distinct, copies = np.unique(shares[within], axis=1, return_counts=True)
        merged = distinct * copies
        shares[within] = _dealt(merged, _covering(-evidence[within].T @ merged))
    return shares


def named_by_moves(survey: Survey, guesses: Array, moved: Array) -> Array:
    """Shares in the order of the real actions, where each action has one typical move in the whole world.

    Each site names its latent actions by those moves, so no error passes from one site to the next.
    """
    shares = np.empty_like(guesses)
    for site in survey.sites:
        typical = guesses[site.members] * moved[site.members, None]
        # A standstill is put down to the actions whose moves are never seen here.
        unseen = ~typical.any(axis=0)
        typical[~moved[site.members]] = unseen / unseen.sum() if unseen.any() else 1 / guesses.shape[1]
        # Actions that nobody tried get no share, unless there are more latent actions than others.
        tried = typical.any(axis=0) | (typical.any(axis=0).sum() < site.rank)
        dealt = np.zeros_like(typical)
        fits = typical[:, tried].T @ (site.posterior / site.posterior.sum(axis=0))
        dealt[:, tried] = _dealt(site.posterior, _covering(-fits))
        shares[site.members] = (1 - _TIE_BREAK) * dealt + _TIE_BREAK * typical
    return shares


def prefers_naming(
    named: Array, aligned: Array, guesses: Array, moved: Array, labelled: Array, taken: Array, finite: bool
) -> bool:
    """Whether to take the shares of `named_by_moves` over the aligned ones.

    Among finite states an alignment drifts, so naming is the default there if each action has a typical move
    of its own. In any world, labels that clearly favour one of the two decide.
    """
    lead = ((named - aligned)[labelled] * taken).sum() / len(taken)
    typical = (guesses[labelled] * taken).sum(axis=1)[moved[labelled]]
    by_default = finite and guesses.any(axis=0).all() and typical.sum() > _MOSTLY * len(typical)
    return bool(lead > (-_CLEARLY_BETTER if by_default else _CLEARLY_BETTER))


def _links(survey: Survey, transitions: Transitions, usable: Array) -> Any:
    goes_on = np.diff(transitions.rows) == 1
    here, there = survey.site_of[:-1][goes_on], survey.site_of[1:][goes_on]
    kept = usable[here] & usable[there] & (here != there)
    ends = here[kept].astype(np.int32), there[kept].astype(np.int32)  # csgraph's own index type
    crossings = sparse.csr_array((np.ones(kept.sum()), ends), (len(usable), len(usable)))
    return (crossings + crossings.T > 0).astype(float)


def _dealt(posterior: Array, slots: Array) -> Array:
    """Each latent action's share, split evenly among the actions that it stands for."""
    return posterior[:, slots] / np.bincount(slots)[slots]


def _covering(costs: Array) -> Array:
    """For each action (row) a latent action (column), at least cost, using every column at least once."""
    slots = costs.argmin(axis=1)
    # What it costs an action to take another latent action than its nearest.
    taken_by, latent = linear_sum_assignment(costs - costs.min(axis=1, keepdims=True))
    slots[taken_by] = latent
    return slots
