"""The encoder of images: keypoints of each frame, joined over the stack."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.common.checkpoint import storable
from af_agents.encoders.encode import EncoderSettings
from af_agents.encoders.frame_stacks import history, places_and_moves, split_frames
from af_agents.encoders.networks import ClipNet, KeypointNet
from af_agents.encoders.objectives import train
from af_agents.training.context import one_thread
from af_agents.training.networks import tensor
from af_datasets.types import ActionFreeData, Array, Observations

_FRAMES_AT_ONCE = 64
_BACKGROUND_FRAMES = 256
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

    @classmethod
    def fit(
        cls, data: ActionFreeData, settings: EncoderSettings, rng: np.random.Generator
    ) -> tuple["Keypoints", Array]:
        """The encoder, and the dataset's latents."""
        frames, recurrent = data.newest_frames, settings.encoder == "recurrent"
        background = np.median(frames[rng.choice(data.rows, _BACKGROUND_FRAMES)], axis=0)
        net, stacks = _network(background, settings.keypoints, recurrent), history(data)

        def latents_at(rows: Array) -> Tensor:
            needed, places = np.unique(stacks[rows] if recurrent else rows, return_inverse=True)
            points = net[0](_tinted(tensor(frames[needed])))[torch.tensor(places)]
            return net[1](points)

        def likeness_at(rows: Array) -> Tensor:
            pictures = ((tensor(frames[rows]) - tensor(background)) / 64).permute(0, 3, 1, 2)
            return nn.functional.adaptive_avg_pool2d(pictures, 16).flatten(1)

        train(net, latents_at, likeness_at, data, settings, 1e-2)
        parameters = nn.utils.parameters_to_vector(net.parameters()).numpy(force=True)
        encoder = cls(
            background,
            settings.keypoints,
            data.frame_stack,
            settings.frames,
            recurrent,
            parameters,
            np.empty(0),
        )
        points = encoder._points(frames)
        encoder = replace(encoder, axes=_main_axes(points, settings.axes, data.frame_stack))
        return encoder, encoder._joined(points[stacks])

    def __call__(self, observations: Observations) -> Array:
        frames = split_frames(observations, self.stack)
        return self._joined(self._points(frames).reshape(len(observations), self.stack, -1))

    @cached_property
    def _net(self) -> nn.Sequential:
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            net = _network(self.background, self.count, self.recurrent)
            nn.utils.vector_to_parameters(tensor(self.parameters), net.parameters())
        return net.requires_grad_(False)

    def _points(self, frames: Iterable[Array]) -> Array:
        """Equal frames get the very same keypoints, however they were batched."""
        known: dict[bytes, Array] = {}
        points, remaining = [], iter(frames)
        with one_thread(), torch.device("cpu"):
            while chunk := list(islice(remaining, _FRAMES_AT_ONCE)):
                digests = [hashlib.sha256(frame.tobytes()).digest() for frame in chunk]
                if new := {key: frame for key, frame in zip(digests, chunk, strict=True) if key not in known}:
                    found = self._net[0](tensor(np.stack(list(new.values())))).numpy()
                    known.update(zip(new, found, strict=True))
                points += [known[key] for key in digests]
        return np.array(points, dtype=np.float64)

    def _joined(self, clips: Array) -> Array:
        """Where the keypoints are, and how they have moved."""
        if self.recurrent:
            with one_thread(), torch.device("cpu"):
                return self._net[1](tensor(clips)).numpy().astype(np.float64)
        return places_and_moves(np.einsum("nfk,ka->nfa", clips, self.axes), self.frames)


def _network(background: Array, keypoints: int, recurrent: bool) -> nn.Sequential:
    points = KeypointNet(tensor(background), keypoints)
    return nn.Sequential(points, ClipNet(points.size) if recurrent else nn.Identity())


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
