"""`bc-labels`: `bc-best` on the labelled steps alone. It shows what the other observations are worth."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import ttest_rel

from af_agents.algorithms.bc import BC, BCSettings
from af_agents.common.transitions import Actions, BoxActions
from af_agents.dynamics.inverse_model import Regressor
from af_agents.model_free.agent import Learned, ModelFreeSettings, TrainingData
from af_agents.training.gaussian_process import GaussianProcess
from af_agents.training.policies import BEST, DeterministicPolicy, Focus, policy_network
from af_datasets.types import ActionFreeData, Array, Labels

_FOLDS, _FEWEST_EXAMPLES = 3, 30
_SIGNIFICANCE = 0.01


@dataclass(frozen=True, eq=False)
class LabelledSteps(ActionFreeData):
    """An episode for each label: the frames of its stack, or its one state, and then what came next."""

    stack: int = 1

    @property
    def frame_stack(self) -> int:
        return self.stack


class LabelsBC(BC):
    name = "bc-labels"
    defaults = BCSettings(
        focus=BEST, sample=False, sharing=0, policy_steps=2000, policy_decay=0.3, input_spread=2
    )
    uses_actions = False

    def learn(self, data: TrainingData) -> Learned:
        """Continuous actions are cloned by a Gaussian process if that predicts them significantly better."""
        (labelled, actions, _), space, groups = data.labelled(), data.action_space, data.focus.groups
        if groups is not None and isinstance(space, BoxActions):
            best = groups[data.labels.transitions] == 0
            states, actions = labelled.states[best], actions[best]
            if len(states) >= _FEWEST_EXAMPLES and _process_wins(states, actions, space, self.settings):
                return Learned(DeterministicPolicy(GaussianProcess.fit("policy", states, actions), space))
        return super().learn(data)

    def studied(self, data: ActionFreeData, labels: Labels, focus: Focus) -> tuple[Labels, Focus]:
        """Not even the encoder sees another observation."""
        stack, now, then = data.frame_stack, labels.observations, labels.next_observations
        if stack > 1:
            seen = np.stack([*np.split(now, stack, axis=-1), np.split(then, stack, axis=-1)[-1]], axis=1)
        else:
            seen = np.stack([now, then], axis=1)
        owners = labels.transitions.repeat(stack)
        last = np.arange(len(owners)) % stack == stack - 1
        steps = LabelledSteps(
            observations=seen.reshape(-1, *seen.shape[2:]),
            rewards=data.rewards[owners] * last,
            terminations=data.terminations[owners] & last,
            truncations=~data.terminations[owners] & last,
            demonstrator_ids=data.demonstrator_ids[owners],
            episode_bounds=np.arange(len(labels) + 1) * stack,
            has_rewards=data.has_rewards,
            stack=stack,
        )
        return Labels(steps, np.flatnonzero(last), labels.actions), focus.take(owners)


def _process_wins(states: Array, actions: Array, space: Actions, settings: ModelFreeSettings) -> bool:
    """A paired test of its cross-validated errors against a network's."""
    errors, folds = np.empty((2, len(states))), np.arange(len(states)) % _FOLDS
    for fold in range(_FOLDS):
        test = folds == fold
        known = states[~test], actions[~test]
        models: list[Regressor] = [
            GaussianProcess.fit("trial policy", *known),
            policy_network(*known, Focus(np.ones(len(known[0])), None), settings, space=space),
        ]
        for own, model in zip(errors, models, strict=True):
            own[test] = np.square(space.bounded(model(states[test])) - actions[test]).mean(axis=1)
    return bool(ttest_rel(*errors, alternative="less").pvalue < _SIGNIFICANCE)
