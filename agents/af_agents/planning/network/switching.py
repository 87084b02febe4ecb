"""Whether anybody does better than the best demonstrator, in that one's own states."""

import numpy as np

from af_agents.common.transitions import Transitions
from af_agents.reachability.neighbours import Exhaustive
from af_agents.training.networks import spread_of
from af_agents.training.policies import mean_returns
from af_datasets.types import ActionFreeData, Array

_MOST_REGIONS = 256
_STEPS_A_REGION = 400
_FEWEST_VISITS = 5
_MOST_RIVALS = 32


def switching_gain(
    data: ActionFreeData, transitions: Transitions, td_errors: Array, rng: np.random.Generator
) -> float:
    """What a step gains by following whoever is best in its region, in standard deviations of the TD error.

    Half of the episodes pick that demonstrator and the other half measure the gain, so luck adds nothing.
    """
    demonstrators, means = mean_returns(data)
    ranks = np.minimum(np.argsort(np.argsort(-means)), _MOST_RIVALS)[demonstrators]
    states = transitions.states / spread_of(transitions.states)
    count = int(np.clip(len(states) // _STEPS_A_REGION, 1, _MOST_REGIONS))
    regions = Exhaustive(rng.choice(states, count, replace=False)).search(states, 1)[1][:, 0]
    cells = rng.integers(2, size=len(data.episode_bounds))[data.episode_ids], regions, ranks
    visits, sums = np.zeros((2, 2, count, ranks.max() + 1))
    np.add.at(visits, cells, 1)
    np.add.at(sums, cells, td_errors)
    averages = sums / np.maximum(visits, 1)
    gains, seen = averages - averages[..., :1], visits.min(axis=0) >= _FEWEST_VISITS
    picked = np.where(seen & seen[:, :1], gains, 0).argmax(axis=2, keepdims=True)
    measured = np.take_along_axis(gains[::-1], picked, axis=2).mean(axis=(0, 2))
    return float(np.average(measured, weights=visits[..., 0].sum(axis=0)) / (td_errors.std() or 1.0))
