"""`laom`: `lapo`'s successor for scenes with distractors (Nikulin and others 2025).

Its latent action is wide and not quantised. The inverse model looks several steps ahead, the forward model
predicts a slowly averaged encoder and no pixels, and a linear head predicts the labelled actions throughout.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from af_agents.common.action_spaces import Actions
from af_agents.encoders.end_to_end import Observer, Standardiser
from af_agents.model_free.latent_actions import LatentActionAgent, LatentActionModel, LatentActionSettings
from af_agents.training.networks import mlp, soft_update, target_of, tensor
from af_datasets.types import Array, Labels

_HIDDEN = 128
_LABELS_A_BATCH = 32


class LAOMSettings(LatentActionSettings):
    latent_size: int = Field(default=64, ge=1)
    lookahead: int = Field(default=10, ge=1)
    target_rate: float = Field(default=0.05, gt=0, le=1)
    supervision: float = Field(default=1.0, ge=0)


class SupervisedModel(LatentActionModel):
    def __init__(self, observer: Observer, labels: Labels, space: Actions, settings: LAOMSettings) -> None:
        super().__init__()
        self._settings, size, width = settings, observer.size, settings.latent_size
        self.observer, self.states, self.moves = observer, Standardiser(size), Standardiser(size)
        # It shares the data, and has weights of its own.
        shared = [observer.data, *([observer.reader.frames] if observer.reader else [])]
        self.target = target_of(observer, *shared)
        self.target_moves = Standardiser(size)
        self.inverse = mlp(2 * size, _HIDDEN, _HIDDEN, width)
        self.dynamics = mlp(size + width, _HIDDEN, _HIDDEN, size)
        actions = space.to_vectors(labels.actions)
        self.head, self._labelled = nn.Linear(width, actions.shape[1]), observer.data.rows[labels.transitions]
        self._actions = tensor(
            (actions - actions.mean(axis=0)) / (np.sqrt(actions.var(axis=0).mean()) or 1.0)
        )

    def infer(self, features: Tensor, next_features: Tensor) -> Tensor:
        return self._encode(features, next_features)[1]

    def loss(self) -> Tensor:
        data, settings, drawn = self.observer.data, self._settings, self.observer.draw()
        labelled = torch.randint(len(self._labelled), (_LABELS_A_BATCH,))
        rows, known = data.rows[drawn], self._labelled[labelled.numpy(force=True)]
        starts, ends = np.append(rows, known), np.append(rows + self._steps_ahead(drawn), known + 1)
        states, latents = self._encode(*self.observer(np.stack([starts, ends])))
        soft_update(self.target, self.observer, settings.target_rate)
        with torch.no_grad():
            wanted = self.target_moves(self.target(np.stack([rows, rows + 1])).diff(dim=0)[0])
        predicted = self.dynamics(torch.cat([states, latents], dim=1)[: len(rows)])
        label_loss = nn.functional.mse_loss(self.head(latents[len(rows) :]), self._actions[labelled])
        return nn.functional.mse_loss(predicted, wanted) + settings.supervision * label_loss

    def _steps_ahead(self, drawn: Array) -> Array:
        """From 1 to `lookahead`, within the episode."""
        data = self.observer.data
        steps_left = data.episode_bounds[data.episode_ids[drawn] + 1] - drawn
        return np.minimum(
            1 + torch.randint(self._settings.lookahead, (len(drawn),)).numpy(force=True), steps_left
        )

    def _encode(self, features: Tensor, later_features: Tensor) -> tuple[Tensor, Tensor]:
        states = self.states(features)
        return states, self.inverse(torch.cat([states, self.moves(later_features - features)], dim=1))


class LAOM(LatentActionAgent[LAOMSettings]):
    name = "laom"
    defaults = LAOMSettings()

    def model(self, observer: Observer, labels: Labels, space: Actions) -> LatentActionModel:
        return SupervisedModel(observer, labels, space, self.settings)
