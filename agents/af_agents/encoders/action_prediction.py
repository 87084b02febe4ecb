"""The objectives that train the deep keypoints to predict actions: an inverse model, and imitation."""

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.encoders.keypoints import KeypointReader
from af_agents.encoders.redrawing import Painter
from af_agents.training.loop import minimise
from af_agents.training.networks import mlp, sampler, tensor
from af_agents.training.policies import BEST, Focus, groups, one_hot
from af_datasets.types import ActionFreeData, Array

_FRAMES_A_BATCH = 64
_WIDTH = 128
_TINT, _OFFSET, _SHIFT = 0.2, 13.0, 0.05  # of each colour, in colour levels, and of a frame's side
_DECAY = 0.01


class ActionHead(nn.Module):
    """Its loss is that of a network that reads a clip's keypoints, their moves, and who demonstrates."""

    def __init__(self, size: int, demonstrators: Array, actions: Array) -> None:
        super().__init__()
        self._who = tensor(one_hot(demonstrators))
        self._actions = tensor(actions / (np.sqrt(actions.var(axis=0).mean()) or 1.0))
        # The keypoints' spread changes while they train.
        self.standardise = nn.BatchNorm1d(size, affine=False, track_running_stats=False)
        self.layers = mlp(size + self._who.shape[1], _WIDTH, _WIDTH, actions.shape[1], smooth=True)

    def forward(self, clips: Tensor, examples: Tensor) -> Tensor:
        motion = self.standardise(torch.cat([clips[:, -1], clips.diff(dim=1).flatten(1)], dim=1))
        predicted = self.layers(torch.cat([motion, self._who[examples]], dim=1))
        return nn.functional.mse_loss(predicted, self._actions[examples])


def train_inverse(
    reader: KeypointReader, data: ActionFreeData, labelled: Array, actions: Array, steps: int
) -> None:
    """On the labelled transitions. Only the augmentation keeps it from learning so few by heart."""
    rows = _clip_rows(reader, data)[labelled]
    head = ActionHead(2 * reader.count * rows.shape[1], groups(data)[labelled], actions)

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(rows), (_FRAMES_A_BATCH // rows.shape[1],))
        return head(_points(reader, augmented(tensor(reader.frames[rows[batch.numpy(force=True)]]))), batch)

    minimise("encoder, as an inverse model", loss_at, [reader, head], steps, decay=_DECAY)


def train_imitation(
    reader: KeypointReader, data: ActionFreeData, actions: Array, steps: int, redraws: bool
) -> None:
    """On an inferred action for every transition. A policy needs what no action moves, such as a target.

    If it `redraws`, the frames are clean. Otherwise they are augmented, to keep distractors out.
    """
    rows, who, size = _clip_rows(reader, data), groups(data), 2 * reader.count
    policy, inverse = (
        ActionHead(size * frames, who, actions) for frames in (rows.shape[1] - 1, rows.shape[1])
    )
    painter = Painter(reader.count, reader.frames.shape[-1])
    draw = sampler(2 + Focus.of(data, BEST * data.has_rewards).weights, _FRAMES_A_BATCH // rows.shape[1])

    def loss_at(_: int) -> Tensor:
        batch = draw()
        frames = tensor(reader.frames[rows[batch.numpy(force=True)]])
        clips = _points(reader, frames if redraws else augmented(frames))
        loss = policy(clips[:, :-1], batch) + inverse(clips, batch)
        return loss + painter(clips[:, -1], reader.foreground(frames[:, -1])) if redraws else loss

    minimise("encoder, by imitation", loss_at, [reader, policy, inverse, painter], steps, 2e-3, decay=_DECAY)


def augmented(clips: Tensor) -> Tensor:
    """Each clip is tinted and shifted as a whole, so the moves within it stay as they were."""
    count, _, height, width, channels = clips.shape
    tints, offsets = 2 * torch.rand(2, count, 1, 1, 1, channels) - 1
    for_sides = []
    for side in height, width:
        reach = round(_SHIFT * side)
        for_sides.append(
            (torch.arange(side) + torch.randint(-reach, reach + 1, (count, 1))).clamp(0, side - 1)
        )
    shifted = [
        clip.index_select(1, down).index_select(2, across)
        for clip, down, across in zip(clips, *for_sides, strict=True)
    ]
    return torch.stack(shifted) * (1 + _TINT * tints) + _OFFSET * offsets


def _clip_rows(reader: KeypointReader, data: ActionFreeData) -> Array:
    """Each transition's frames: the two at its ends, and from a stack the one before, for accelerations."""
    return np.column_stack([reader.stacks[data.rows, -2:], data.rows + 1])


def _points(reader: KeypointReader, clips: Tensor) -> Tensor:
    return torch.unflatten(reader.net(clips.flatten(0, 1)), 0, clips.shape[:2])
