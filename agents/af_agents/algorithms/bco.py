"""`bco`: behavioural cloning from observation (Torabi, Warnell and Stone 2018)."""

from pydantic import Field

from af_agents.common.action_spaces import DiscreteActions
from af_agents.dynamics.inverse_model import PseudoLabels, PseudoLabelSettings
from af_agents.model_free.agent import Learned, ModelFreeAgent, ModelFreeSettings, TrainingData
from af_agents.training.policies import clone, probabilities
from af_datasets.types import Array


class BCOSettings(PseudoLabelSettings, ModelFreeSettings):
    focus: float = Field(default=0.0, ge=0, le=100)


class BCO(ModelFreeAgent[BCOSettings]):
    name = "bco"
    defaults = BCOSettings()
    needs_rewards = False

    def learn(self, data: TrainingData) -> Learned:
        settings, space = self.settings, data.action_space

        # The inverse model minimises |I(s, s') - a|² on the labels, and then names every logged action.
        inferred = PseudoLabels.fit(data.transitions, data.demonstrator_ids, data.labels, space, settings)
        shares = probabilities(inferred.actions) if isinstance(space, DiscreteActions) else None
        actions = inferred.actions if shares is None else shares

        # The policy minimises |π(s) - I(s, s')|² on all transitions.
        policy = clone(data.transitions.states, actions, data.sample_weights, space, settings, data.seed)
        return Learned(policy, inferred.corrector, shares)

    def latent_actions(self) -> Array | None:
        return self.fitted.learned.shares
