"""`bc`, and `bco`: behavioural cloning from observation (Torabi, Warnell and Stone 2018)."""

from af_agents.action_models import InverseModel
from af_agents.action_spaces import Actions, DiscreteActions
from af_agents.latent import Transitions
from af_agents.networks import regress, steps_for
from af_agents.policies import Deterministic, Sampling, probabilities
from af_agents.proposing.plan import Policy
from af_agents.rivals.learner import Learner
from af_agents.settings import BCOSettings, PolicySettings
from af_datasets.types import Array, Labels


class BC(Learner[PolicySettings]):
    name = "bc"
    defaults = PolicySettings()
    uses_actions = True
    needs_rewards = False

    def _learn(
        self, transitions: Transitions, labels: Labels, actions: Actions, seed: int
    ) -> tuple[Policy, None]:
        latents, taken = transitions.sources[labels.transitions], actions.to_vectors(labels.actions)
        return _clone(latents, taken, actions, self.settings, seed), None


class BCO(Learner[BCOSettings]):
    """An inverse model learned from the labels names every logged action, and a policy clones those."""

    name = "bco"
    defaults = BCOSettings()
    needs_rewards = False

    def _learn(
        self, transitions: Transitions, labels: Labels, actions: Actions, seed: int
    ) -> tuple[Policy, Array | None]:
        inverse = InverseModel.fit(
            transitions.take(labels.transitions), labels.actions, actions, self.settings
        )
        inferred = inverse.vectors(transitions.sources, transitions.targets).astype(float)
        inferred[labels.transitions] = actions.to_vectors(labels.actions)
        shares = probabilities(inferred) if isinstance(actions, DiscreteActions) else None
        wanted = inferred if shares is None else shares
        return _clone(transitions.sources, wanted, actions, self.settings, seed), shares

    def latent_actions(self) -> Array | None:
        return self.fitted.shares


def _clone(latents: Array, wanted: Array, actions: Actions, settings: PolicySettings, seed: int) -> Policy:
    network = regress(
        "policy", latents, wanted, steps_for(len(latents), settings.policy_steps), (settings.width,) * 2
    )
    if isinstance(actions, DiscreteActions):
        return Sampling(network, actions, seed)
    return Deterministic(network, actions)
