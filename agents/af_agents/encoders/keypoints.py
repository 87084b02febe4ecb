"""The encoder of images: keypoints of each frame, joined over the stack."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.common.checkpoint import storable
from af_agents.encoders.frame_stacks import by_content, history, places_and_moves, split_frames
from af_agents.encoders.networks import ClipNet, DeepKeypointNet, KeypointNet
from af_agents.training.context import one_thread
from af_agents.training.networks import tensor
from af_datasets.types import ActionFreeData, Array, Observations

_FRAMES_AT_ONCE = 64
_BACKGROUND_FRAMES = 256
_NEAR_THE_BEST = 0.8
_TINT = 0.2
_PLANE = 2  # the fewest axes that a picture is cut down to
_NEGLIGIBLE = 1e-3  # share of the variance


@storable
@dataclass(frozen=True)
class Keypoints:
    background: Array  # the median frame, which is subtracted
    count: int
    stack: int
    frames: int  # how many of a stack's latest are joined, unless a GRU reads them all
    recurrent: bool
    parameters: Array
    axes: Array  # the directions in which the keypoints vary
    whitening: Array | None = None  # of the colours. Only the deep network has one.

    def __call__(self, observations: Observations) -> Array:
        frames = split_frames(observations, self.stack)
        return self.joined(self.points(frames).reshape(len(observations), self.stack, -1))

    @cached_property
    def _net(self) -> nn.Sequential:
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            net = _network(self.background, self.count, self.recurrent, self.whitening)
            nn.utils.vector_to_parameters(tensor(self.parameters), net.parameters())
        return net.requires_grad_(False)

    def points(self, frames: Iterable[Array]) -> Array:
        with one_thread(), torch.device("cpu"):
            return by_content(
                lambda batch: self._net[0](tensor(np.stack(batch))).numpy(), frames, _FRAMES_AT_ONCE
            )

    def joined(self, clips: Array) -> Array:
        """Where the keypoints are, and how they have moved."""
        if self.recurrent:
            with one_thread(), torch.device("cpu"):
                return self._net[1](tensor(clips)).numpy().astype(np.float64)
        return places_and_moves(np.einsum("nfk,ka->nfa", clips, self.axes), self.frames)

    def narrowed(self, points: Array, axes: int | None, merits: Array | None = None) -> "Keypoints":
        """On the main axes of the keypoints whose merit is near the best."""
        kept = np.ones(self.count, dtype=bool) if merits is None else merits >= _NEAR_THE_BEST * merits.max()
        chosen = self.axes[:, kept.repeat(2)]
        return replace(self, axes=chosen @ _main_axes(points @ chosen, axes, self.stack))


class KeypointReader(nn.Module):
    """The network while it trains, on the rows of one dataset."""

    def __init__(
        self,
        data: ActionFreeData,
        count: int,
        rng: np.random.Generator,
        recurrent: bool = False,
        deep: bool = False,
    ) -> None:
        super().__init__()
        self.frames, self.stacks, self._recurrent = data.newest_frames, history(data), recurrent
        self.count = count
        sample = self.frames[rng.choice(data.rows, _BACKGROUND_FRAMES)]
        self._background = np.median(sample, axis=0)
        self._whitening = _whitening(sample - self._background) if deep else None
        self.net = _network(self._background, self.count, recurrent, self._whitening)

    def forward(self, rows: Array) -> Tensor:
        """The keypoints of each row's newest frame, along a new last axis. A GRU reads the whole stack."""
        needed, places = np.unique(self.stacks[rows] if self._recurrent else rows, return_inverse=True)
        return self.net[1](self.net[0](_tinted(tensor(self.frames[needed])))[torch.tensor(places)])

    def resumed(self, encoder: Keypoints) -> "KeypointReader":
        """With the weights of an encoder that a reader like this one froze."""
        nn.utils.vector_to_parameters(tensor(encoder.parameters), self.net.parameters())
        return self

    def foreground(self, frames: Tensor) -> Tensor:
        """What the deep network sees of these frames."""
        return cast(DeepKeypointNet, self.net[0]).foreground(frames)

    def thumbnails(self, rows: Array, side: int) -> Tensor:
        """Of the newest frames, less the background, with channels first."""
        pictures = ((tensor(self.frames[rows]) - tensor(self._background)) / 64).permute(0, 3, 1, 2)
        return nn.functional.adaptive_avg_pool2d(pictures, side)

    def frozen(self, frames: int) -> Keypoints:
        """An encoder that keeps every coordinate."""
        parameters = nn.utils.parameters_to_vector(self.net.parameters()).numpy(force=True)
        stack, axes = self.stacks.shape[1], np.eye(2 * self.count)
        return Keypoints(
            self._background, self.count, stack, frames, self._recurrent, parameters, axes, self._whitening
        )


def _network(background: Array, keypoints: int, recurrent: bool, whitening: Array | None) -> nn.Sequential:
    if whitening is not None:
        return nn.Sequential(DeepKeypointNet(tensor(background), tensor(whitening), keypoints), nn.Identity())
    points = KeypointNet(tensor(background), keypoints)
    return nn.Sequential(points, ClipNet(points.size) if recurrent else nn.Identity())


def _whitening(foregrounds: Array) -> Array:
    """Makes hue count as much as brightness, or the keypoints would all follow what is white."""
    colours = foregrounds.reshape(-1, foregrounds.shape[-1])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(colours.T)))
    variances = variances.clip(1e-9)
    gains = (variances + 0.01 * variances.max()) ** -0.5
    return axes * gains @ axes.T * np.sqrt(variances.sum() / (gains**2 @ variances)) / 64


def _tinted(frames: Tensor) -> Tensor:
    """The augmentation. Shifts are left out, since where a thing lies in the picture is the signal."""
    return frames * (1 + _TINT * (2 * torch.rand(len(frames), 1, 1, frames.shape[-1]) - 1))


def _main_axes(points: Array, count: int | None, stack: int) -> Array:
    """The directions in which the keypoints vary most.

    Single frames are planned on as a graph, and each direction that only follows a distractor multiplies
    the nodes it needs. So there the axes end where the variance drops most steeply.
    """
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(np.cov(points.T)))
    if count is None:
        count = int((variances >= _NEGLIGIBLE * variances[0]).sum())
        if stack == 1 and count > _PLANE:
            count = _PLANE + int((variances[_PLANE:count] / variances[_PLANE - 1 : count - 1]).argmin())
    return axes[:, :count].copy()
