"""`bc`: behavioural cloning of every true action. The policy minimises the mean of |π(s) - a|²."""

from pydantic import Field

from af_agents.model_free.agent import Learned, ModelFreeAgent, ModelFreeSettings, TrainingData
from af_agents.training.policies import clone


class BCSettings(ModelFreeSettings):
    focus: float = Field(default=0.0, ge=0, le=100)


class BC(ModelFreeAgent[BCSettings]):
    name = "bc"
    defaults = BCSettings()
    uses_actions = True
    needs_rewards = False

    def learn(self, data: TrainingData) -> Learned:
        labelled, actions, weights = data.labelled()
        return Learned(clone(labelled.states, actions, weights, data.action_space, self.settings, data.seed))
