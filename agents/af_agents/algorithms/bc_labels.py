"""`bc-labels`: `bc-best` on the labelled steps alone. It shows what the other observations are worth."""

from dataclasses import dataclass

import numpy as np

from af_agents.algorithms.bc import BC, BCSettings
from af_agents.training.policies import BEST, Focus
from af_datasets.types import ActionFreeData, Labels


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
