"""The demonstrators of the finite controls."""

import numpy as np

from af_envs.arrays import Array
from af_envs.simulator import Demonstrator
from af_envs.tabular.demonstrator import TableDemonstrator, habits
from af_envs.tabular.mdp import FiniteMDP

_SCATTERED = 6
_STEPS = 10


def diverse_demonstrators(mdp: FiniteMDP, places: Array | None = None) -> dict[str, Demonstrator]:
    """A uniform rambler, and six who are sufficiently scattered in every state.

    For each action, one of the six always takes it there; the others blend two of those habits.
    States with the same number in `places` get the same habits.
    """
    states, actions, _ = mdp.chances.shape
    pure = habits(states, actions, seed=0)[:, np.arange(states) if places is None else places]
    blends = [
        share * pure[number % actions] + (1 - share) * pure[(number + 1) % actions]
        for number, share in enumerate(np.linspace(0.8, 0.3, _SCATTERED - actions))
    ]
    policies = {f"habit-{number}": policy for number, policy in enumerate([*pure, *blends])}
    anywhere = (~mdp.terminal).astype(float)
    return {
        name: TableDemonstrator(policy, anywhere, _STEPS)
        for name, policy in (policies | {"rambler": mdp.uniform_policy()}).items()
    }
