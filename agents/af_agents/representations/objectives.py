"""What an encoder is trained for. Each objective gives a loss for a batch of consecutive latents."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.settings import EncoderSettings
from af_agents.training.loop import minimise
from af_datasets.types import ActionFreeData, Array

_EPISODES, _PAIRS_EACH = 8, 8
_DISCOUNT = 0.9


def train(
    encoder: nn.Module,
    latents_at: Callable[[Array], Tensor],
    likeness_at: Callable[[Array], Tensor],
    data: ActionFreeData,
    settings: EncoderSettings,
    learning_rate: float,
) -> None:
    """Both functions take rows. `likeness_at` gives the vectors that an autoencoder has to restore."""
    size, likeness_size = (at(data.rows[:1]).shape[1] for at in (latents_at, likeness_at))
    head = nn.Sequential(
        nn.Linear(size, 128),
        nn.ReLU(),
        nn.Linear(128, likeness_size if settings.encoder == "autoencoder" else size),
    )
    reward_unit = float(data.rewards.std()) or 1.0

    def loss_at(_: int) -> Tensor:
        batch = _draw(data)
        rows = data.rows[batch]
        if settings.encoder == "autoencoder":
            return nn.functional.mse_loss(head(latents_at(rows)), likeness_at(rows))
        now, then = latents_at(np.concatenate([rows, rows + 1])).chunk(2)
        if settings.encoder == "forward":
            return _prediction_error(now, then, head)
        if settings.encoder == "bisimulation":
            rewards = torch.tensor(data.rewards[batch] / reward_unit, dtype=torch.float32)
            return _contrast(now, then) + _bisimulation_penalty(now, then, rewards)
        return _contrast(now, then)

    minimise("encoder", loss_at, [encoder, head], settings.encoder_steps, learning_rate)


def _draw(data: ActionFreeData) -> Array:
    """Transitions, several from each episode: its look alone must not be enough to tell them apart."""
    episodes = data.episode_ids[torch.randint(len(data), (_EPISODES,)).numpy(force=True)].repeat(_PAIRS_EACH)
    first, end = data.episode_bounds[episodes], data.episode_bounds[episodes + 1]
    return first + torch.randint(2**31, (len(episodes),)).numpy(force=True) % (end - first)


def _contrast(now: Tensor, then: Tensor) -> Tensor:
    """Temporal InfoNCE: each observation must pick its own successor out of the batch, by distance."""
    logits, own = -(now[:, None] - then[None]).square().sum(dim=-1), torch.arange(len(now))
    return nn.functional.cross_entropy(logits, own) + nn.functional.cross_entropy(logits.T, own)


def _prediction_error(now: Tensor, then: Tensor, head: nn.Module) -> Tensor:
    """In units of the batch's spread and with unlike coordinates, or a constant would predict best."""
    mean, spread = now.mean(dim=0), now.std(dim=0) + 1e-4
    now, then = (now - mean) / spread, (then - mean) / spread
    overlap = (now.T @ now / len(now) - torch.eye(now.shape[1])).square().mean()
    return nn.functional.mse_loss(now + head(now), then) + overlap


def _bisimulation_penalty(now: Tensor, then: Tensor, rewards: Tensor) -> Tensor:
    """Two states lie as far apart as their rewards and successors do (Zhang et al. 2021)."""
    wanted = (rewards - rewards.roll(1)).abs() + _DISCOUNT * (then - then.roll(1, 0)).norm(dim=1)
    return nn.functional.smooth_l1_loss((now - now.roll(1, 0)).norm(dim=1), wanted.detach())
