"""Which of the two planners runs. It depends on the dataset and the settings, and on no seed or encoder."""

import numpy as np

from af_agents.common.transitions import Transitions
from af_agents.encoders.encode import StepScaled, is_categorical
from af_agents.planning.settings import GraphSettings
from af_agents.reachability.neighbours import Neighbours
from af_agents.reachability.nodes import Nodes
from af_datasets.types import ActionFreeData

_SAMPLE = 20_000
_FOREGONE = 0.05  # the share of a move's variance that is left open, where the state all but settles it


def uses_network_planner(data: ActionFreeData, settings: GraphSettings) -> bool:
    """The graph takes a step that can land on any node nearby, and few enough nodes to cover the data."""
    if settings.planner != "auto":
        return settings.planner == "network"
    if is_categorical(data) or has_momentum(data, settings):
        return True
    if data.observations.ndim == 4:
        return False
    most = settings.max_nodes
    return len(Nodes.spread_over(_as_logged(data), settings.spacing, np.random.default_rng(0), most)) >= most


def has_momentum(data: ActionFreeData, settings: GraphSettings) -> bool:
    """Whether the state settles the move in some direction, as a velocity does for a position.

    Frames are stacked only where one does not show the state, so a stack is taken to have momentum.
    """
    if data.observations.ndim == 4:
        return data.frame_stack > 1 and settings.frames > 1
    if is_categorical(data) or (transitions := _as_logged(data)).finite:
        return False
    sample = transitions.take(np.random.default_rng(0).permutation(len(data))[:_SAMPLE])
    states, moves = sample.states, sample.moves - sample.moves.mean(axis=0)
    variances, axes = np.linalg.eigh(moves.T @ moves / len(moves))
    varies = variances > 1e-10 * variances.max()
    if not varies.any():
        return False
    whitened, centred = moves @ (axes[:, varies] / np.sqrt(variances[varies])), states - states.mean(axis=0)
    # What a linear model of the state leaves open, and what the nearest other state does.
    by_regression = whitened - centred @ np.linalg.lstsq(centred, whitened)[0]
    by_neighbour = (whitened - whitened[Neighbours(states).nearest(states, 2)[:, 1]]) / np.sqrt(2)
    left_open = (np.linalg.eigvalsh(rest.T @ rest / len(rest))[0] for rest in (by_regression, by_neighbour))
    return bool(min(left_open) < _FOREGONE)


def _as_logged(data: ActionFreeData) -> Transitions:
    return Transitions.of(data, StepScaled.fit(data)(data.observations))
