"""The objective that needs no label: redraw the frame from its keypoints alone.

An action can be inferred only from what the keypoints follow, so no small or faint thing may be left out.
"""

from typing import cast

import torch
from torch import Tensor, nn

from af_agents.encoders.keypoints import KeypointReader
from af_agents.encoders.networks import DeepKeypointNet, cell_centres
from af_agents.training.loop import minimise
from af_agents.training.networks import tensor
from af_datasets.types import Array

_FRAMES_A_BATCH, _SAMPLED_FRAMES, _SAMPLED_PIXELS = 32, 128, 4000
_SIDE = 32  # of the drawing
_CONTRAST = 0.3  # the power to which a pixel's distance from the background is raised
_ATTENDING = 0.15  # share of the steps
_RATE = 5e-3
_ROUNDS = 10  # of k-means
_COLOUR_RATE = 5  # colours have farther to go than the network's weights


class Painter(nn.Module):
    """Draws one coloured blob at each keypoint, so that a keypoint has to follow a thing in the picture."""

    def __init__(self, keypoints: int, channels: int) -> None:
        super().__init__()
        # Blobs that started with a colour would overfill a small thing, and the spare ones would flee it.
        self.colours = nn.Parameter(torch.zeros(keypoints, channels))
        self.log_sharpness = nn.Parameter(torch.full((keypoints, 1, 1), 2.3))

    def forward(self, points: Tensor, foregrounds: Tensor) -> Tensor:
        """The share of the foregrounds' energy that the drawings miss."""
        offsets = torch.unflatten(points, -1, (-1, 2))[..., None] - cell_centres(_SIDE)
        down, across = (-(offsets * self.log_sharpness.exp()).square()).exp().unbind(dim=-2)
        drawn = torch.einsum("nkh,kc,nkw->nchw", down, _COLOUR_RATE * self.colours, across)
        wanted = _flattened(foregrounds)
        return (drawn - wanted).square().mean() / (wanted.square().mean() + 1e-8)


def train_to_redraw(reader: KeypointReader, rows: Array, steps: int) -> None:
    """Each keypoint is given one of the picture's colours, and learns to attend to it before it draws."""

    def draw(count: int) -> Tensor:
        return tensor(reader.frames[rows[torch.randint(len(rows), (count,)).numpy(force=True)]])

    colours = _palette(_pixels(_flattened(reader.foreground(draw(_SAMPLED_FRAMES)))), reader.count)
    painter, net = Painter(reader.count, colours.shape[1]), cast(DeepKeypointNet, reader.net[0])

    def loss_at(step: int) -> Tensor:
        frames = draw(_FRAMES_A_BATCH)
        foregrounds = reader.foreground(frames)
        if step < _ATTENDING * steps:
            return _attention_loss(net.attention(foregrounds), _flattened(foregrounds), colours)
        return painter(net(frames), foregrounds)

    minimise("encoder, by redrawing", loss_at, [reader, painter], steps, _RATE)


def _flattened(foregrounds: Tensor) -> Tensor:
    """At the drawing's size, and with less contrast between bright and faint things."""
    pictures = nn.functional.adaptive_avg_pool2d(foregrounds, _SIDE)
    return pictures * (pictures.square().sum(dim=1, keepdim=True) + 0.01) ** ((_CONTRAST - 1) / 2)


def _pixels(pictures: Tensor) -> Tensor:
    return pictures.permute(0, 2, 3, 1).flatten(0, 2)


def _attention_loss(logits: Tensor, pictures: Tensor, colours: Tensor) -> Tensor:
    """The cross-entropy between each keypoint's attention and where its colour is.

    Drawing pulls a blob only toward what is near it, so one that starts on the wrong thing would stay there.
    """
    nearest = torch.cdist(_pixels(pictures), torch.cat([colours, torch.zeros_like(colours[:1])])).argmin(
        dim=1
    )
    found = nearest.view(len(pictures), 1, _SIDE, _SIDE) == torch.arange(len(colours))[:, None, None]
    wanted = nn.functional.adaptive_avg_pool2d(found.float(), (logits.shape[2], logits.shape[3])).flatten(2)
    wanted = wanted / wanted.sum(dim=-1, keepdim=True).clamp(min=1e-6)
    return -(wanted * logits.flatten(2).log_softmax(dim=-1)).sum(dim=-1).mean()


def _palette(pixels: Tensor, count: int) -> Tensor:
    """The foreground's colours, by k-means++, which gives a rare colour a centre of its own."""
    pixels = pixels[torch.multinomial(pixels.square().sum(dim=1) + 1e-12, _SAMPLED_PIXELS, replacement=True)]
    centres = pixels[:1]
    while len(centres) < count:
        gaps = torch.cdist(pixels, centres).amin(dim=1).square()
        centres = torch.cat([centres, pixels[torch.multinomial(gaps + 1e-12, 1)]])
    for _ in range(_ROUNDS):
        members = nn.functional.one_hot(torch.cdist(pixels, centres).argmin(dim=1), count).T.float()
        centres = (members @ pixels + centres) / (members.sum(dim=1, keepdim=True) + 1)
    return centres
