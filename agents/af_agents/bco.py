"""`bco`: behavioural cloning from observation (Torabi, Warnell and Stone 2018).

An inverse model learned from the labels names every logged action, and a policy clones those.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from af_agents.action_spaces import Actions, DiscreteActions, actions_of
from af_agents.baseline import Baseline
from af_agents.latent import Transitions
from af_agents.networks import MLP, regress, seeded
from af_agents.settings import BCOSettings
from af_agents.stages.actuate import required_labels
from af_agents.stages.encode import Encoder, fit_encoder
from af_agents.storable import storable
from af_datasets.types import Action, ActionFreeData, Array, Grounding


@storable
@dataclass(frozen=True)
class Clone:
    encoder: Encoder
    policy: MLP
    actions: Actions
    shares: Array | None  # of discrete actions, as inferred for each transition
    seed: int

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class BCO(Baseline[BCOSettings, Clone]):
    name = "bco"
    defaults = BCOSettings()

    def fit(self, data: ActionFreeData, grounding: Grounding, seed: int) -> None:
        labels, actions = required_labels(grounding), actions_of(grounding.action_space)
        with seeded(seed) as rng:
            encoder = fit_encoder(data, self.settings, rng)
            transitions = Transitions.of(data, encoder(data.observations))
            pairs = np.hstack([transitions.sources, transitions.moves])
            taken = actions.to_vectors(labels.actions)
            inferred = regress(pairs[labels.transitions], taken, self.settings.model_steps)(pairs).astype(
                float
            )
            inferred[labels.transitions] = taken
            shares = _probabilities(inferred) if isinstance(actions, DiscreteActions) else None
            policy = regress(
                transitions.sources, inferred if shares is None else shares, self.settings.policy_steps
            )
        self.state = Clone(encoder, policy, actions, shares, int(seed))

    def act(self, observation: Array) -> Action:
        clone = self.fitted
        output = clone.policy(clone.encoder(np.asarray(observation)[None]))[0]
        # The likeliest of several demonstrators' actions may be to walk into a wall for ever.
        return clone.actions.to_action(
            output if clone.shares is None else clone.rng.multinomial(1, _probabilities(output))
        )

    def latent_actions(self) -> Array | None:
        return self.fitted.shares


def _probabilities(scores: Array) -> Array:
    """Least squares on one-hot targets estimates probabilities, but may stray a little outside them."""
    positive = scores.astype(np.float64).clip(1e-9)
    return positive / positive.sum(axis=-1, keepdims=True)
