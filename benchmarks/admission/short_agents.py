"""The shortest agents that might solve a core task with its smallest budget, and so show a flaw in it.

Unlike the baselines, some of them know what an observation's coordinates mean.
"""

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.algorithms.bco_best import BestBCO
from af_agents.algorithms.idm_iql import InverseIQL
from af_agents.common.transitions import Transitions
from af_agents.model_free.agent import Learned, TrainingData
from af_agents.training.networks import ridge
from af_datasets.types import ActionFreeData, Array, Grounding
from af_envs.instances.hues import vivid

_HUES, _TERMS = 12, 2
_GAP_AND_SPEEDS = [3, *range(15, 20)]


class EvenSurfaces:
    """For Chance. It takes the odd surfaces for ice, and plans the shortest way over the other steps."""

    def fit(self, data: ActionFreeData, grounding: Grounding, seed: int) -> None:
        observations, labels = np.asarray(data.observations), grounding.labels
        states, numbers = np.unique(observations, axis=0, return_inverse=True)
        is_firm = (observations[data.rows, 3] % 2 == 0) | (observations[data.rows, 3] > 8)
        starts, ends = numbers[data.rows][is_firm], numbers[data.rows + 1][is_firm]
        steps = np.full(len(states), np.inf)
        steps[numbers[data.rows[data.rewards.argmax()] + 1]] = 0
        for _ in range(200):
            np.minimum.at(steps, starts, steps[ends] + 1)
        made = (labels.next_observations - labels.observations)[:, :2]
        effects = np.eye(4)[labels.actions].T @ made
        self._policy = {
            states[start].tobytes(): int((effects @ (states[end] - states[start])[:2]).argmax())
            for start, end in zip(starts, ends, strict=True)
            if steps[end] < steps[start]
        }

    def act(self, observation: Array) -> int:
        return self._policy.get(observation.tobytes(), 0)


class TerrainWirings(BestBCO):
    """For Grounding. It reads the wheels' commands off the rover's moves, and gives each terrain the
    orthogonal matrix that fits its labels best."""

    def learn(self, data: TrainingData) -> Learned:
        raw = Transitions.of(data.labels.data, np.asarray(data.labels.data.observations))
        heading, onward = raw.states[:, 2:4], raw.next_states[:, 2:4]
        forward = (raw.next_states[:, 4:6] * (heading + onward)).sum(axis=1)
        forward, turn = (own / np.abs(own).max() for own in (forward, raw.next_states[:, 6]))
        wheels, terrains = np.column_stack([forward - turn, forward + turn]), raw.states[:, 7:].argmax(axis=1)
        which, actions = data.labels.transitions, np.empty_like(wheels)
        for terrain in np.unique(terrains):
            own = terrains[which] == terrain
            left, _, right = np.linalg.svd(wheels[which[own]].T @ data.labels.actions[own])
            actions[terrains == terrain] = (wheels[terrains == terrain] @ left @ right).clip(-1, 1)
        return Learned(data.clone(data.transitions.states, actions, data.focus, self.settings))


class SparseInverse(InverseIQL):
    """For robots. Each action dimension is regressed on the two coordinates that explain it best."""

    def learn(self, data: TrainingData) -> Learned:
        inputs = np.hstack([data.transitions.states, data.transitions.moves])
        inputs = np.column_stack([np.ones(len(inputs)), inputs])
        known, columns = inputs[data.labels.transitions], []
        for wanted in data.labels.actions.T:
            kept = [0]
            for _ in range(_TERMS):
                trials = [[*kept, other] for other in range(inputs.shape[1])]
                misses = [
                    known[:, own] @ np.linalg.lstsq(known[:, own], wanted)[0] - wanted for own in trials
                ]
                kept = trials[np.square(misses).sum(axis=1).argmin()]
            columns.append(inputs[:, kept] @ np.linalg.lstsq(known[:, kept], wanted)[0])
        actions = data.action_space.bounded(np.column_stack(columns))
        return Learned(self.policy_from(data, np.arange(len(actions)), actions))


class JointSpeeds(InverseIQL):
    """For Play. It regresses the action on the joints' speeds, the fingers' gap, and their changes."""

    def learn(self, data: TrainingData) -> Learned:
        steps, which = data.transitions, data.labels.transitions
        inputs = np.hstack([steps.states[:, _GAP_AND_SPEEDS], steps.moves[:, _GAP_AND_SPEEDS]])
        # Scaled by all the data, since a coordinate may hardly vary within the labelled episode.
        inputs = (inputs - inputs[which].mean(axis=0)) / inputs.std(axis=0)
        level = data.labels.actions.mean(axis=0)
        weights, _ = ridge(inputs[which], data.labels.actions - level, np.logspace(-2, 0, 3), centred=True)
        actions = data.action_space.bounded(inputs @ weights + level)
        return Learned(self.policy_from(data, np.arange(len(actions)), actions))


class HueCentres(nn.Module):
    """The centre of the pixels nearest to each vivid hue."""

    def forward(self, frames: Tensor) -> Tensor:
        chromas = torch.tensor(vivid(np.arange(_HUES) / _HUES), dtype=frames.dtype)
        chromas = nn.functional.normalize(chromas - chromas.mean(dim=1, keepdim=True), dim=1)
        pixels = frames.flatten(2)
        along = chromas @ pixels
        across = (pixels.var(dim=1, keepdim=True) * 2 - along.square()).clamp(min=0).sqrt()
        weights = (along - across - 0.25).relu() + 1e-6
        places = torch.cartesian_prod(*(torch.linspace(-1, 1, side) for side in frames.shape[2:]))
        return weights @ places / weights.sum(dim=2, keepdim=True)


class HueCloning(BestBCO):
    """For frames. It is `bco-best`, on the centres of the hues in place of a trained encoder."""

    defaults = BestBCO.defaults.model_copy(update={"encoder": f"{__name__}:HueCentres"})
