"""`bc`: behavioural cloning of every true action. The policy minimises the mean of |π(s) - a|²."""

from af_agents.model_free.agent import Learned, ModelFreeAgent, ModelFreeSettings, TrainingData
from af_agents.training.policies import clone


class BC(ModelFreeAgent[ModelFreeSettings]):
    name = "bc"
    defaults = ModelFreeSettings(focus=0)
    uses_actions = True
    needs_rewards = False

    def learn(self, data: TrainingData) -> Learned:
        labelled, actions, weights = data.labelled()
        return Learned(clone(labelled.states, actions, weights, data.action_space, self.settings, data.seed))
