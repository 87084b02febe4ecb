"""Counts what each discrete action does at each node."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from af_agents.latent import Transitions
from af_agents.stages.retrieve import Nodes
from af_datasets.types import Array

_BORROWED = 32


def outcome_weights(
    nodes: Nodes, logged: Transitions, shares: Array, prior: float, rng: np.random.Generator
) -> Any:
    """A sparse matrix with a row for each node and action, and a column for each next node.

    `shares` divides each transition among the actions. Every row also gets `prior` counts of what
    its action did nearby, which lets a plan take a step that nobody took. A borrowed move that would
    leave the dataset's states counts as going nowhere: that is the state constraint.
    """
    count = shares.shape[1]
    shape = (len(nodes) * count, len(nodes))
    pairs = nodes.snap(logged.sources)[:, None] * count + np.arange(count)
    weights = sparse.csr_array(
        (shares.ravel(), (pairs.ravel(), nodes.snap(logged.targets).repeat(count))), shape
    )
    if prior == 0:
        return weights
    taken = rng.multinomial(1, shares).argmax(axis=1)
    moved = np.linalg.norm(logged.moves, axis=1) > logged.step / 4
    for action in np.unique(taken[moved]):
        examples = logged.take(moved & (taken == action))
        borrowed = min(_BORROWED, len(examples.rows))
        sources = np.arange(len(nodes)).repeat(borrowed)
        nearby = KDTree(examples.sources).query(nodes.latents, borrowed)[1].ravel()
        landings = nodes.latents[sources] + examples.moves[nearby]
        targets = nodes.snap(landings)
        on_data = np.linalg.norm(nodes.latents[targets] - landings, axis=1) < logged.step / 2
        cells = (sources * count + action, np.where(on_data, targets, sources))
        weights += sparse.csr_array((np.full(len(sources), prior / borrowed), cells), shape)
    return weights
