"""Changes to the picture that no action controls: a moving background, drifting colours, a shaking camera."""

import numpy as np

from af_envs.arrays import Array

# At full strength.
_LARGEST_SHAKE = 1 / 16  # of the image's side
_LARGEST_TINT = 0.4  # of each channel


class Distractors:
    """One episode's distractors. They are a function of the time, with constants drawn once."""

    def __init__(self, strength: float, size: int, rng: np.random.Generator) -> None:
        self._strength = strength
        self._size = size
        # Two travelling waves for each colour channel.
        ticks = np.linspace(0, 2 * np.pi, size)
        across, down = rng.uniform(-3, 3, (2, 2, 1, 1, 3))
        waves = (
            across * ticks[None, :, None]
            + down * ticks[:, None, None]
            + rng.uniform(0, 2 * np.pi, (2, 1, 1, 3))
        )
        self._waves = waves.astype(np.float32)
        self._wave_speeds = rng.uniform(0.2, 0.6, (2, 1, 1, 3))
        self._tint = rng.uniform(0.03, 0.15, 3), rng.uniform(0, 2 * np.pi, 3)
        self._shake = rng.uniform(0.7, 2.5, 2), rng.uniform(0, 2 * np.pi, 2)

    def apply(self, frame: Array, behind: Array, time: int) -> Array:
        """`behind` marks the pixels that the moving background shows through."""
        strength = self._strength
        pattern = 127.5 + 63.75 * np.sin(self._waves + (self._wave_speeds * time).astype(np.float32)).sum(
            axis=0
        )
        picture = np.where(behind[..., None], (1 - strength) * frame + strength * pattern, frame)
        picture *= 1 + strength * _LARGEST_TINT * _sway(*self._tint, time)
        shift = np.rint(strength * _LARGEST_SHAKE * self._size * _sway(*self._shake, time)).astype(int)
        rows, columns = (np.arange(self._size) + shift[:, None]).clip(0, self._size - 1)
        return picture[rows][:, columns].clip(0, 255).astype(np.uint8)


def _sway(speeds: Array, phases: Array, time: int) -> Array:
    return np.sin(speeds * time + phases)
