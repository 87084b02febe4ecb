"""Backgrounds from a user's folder: pictures pan, and videos play."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from af_envs.arrays import Array
from af_envs.backgrounds import decoding, folders, noise

MEMORY = 128 * 2**20  # bytes of decoded pictures and clips that one environment keeps
_CLIP_SECONDS, _CLIP_FRAMES, _LARGEST_CLIP = 10, 250, 256
_ZOOM = 1.5  # a picture's shorter side over the frame's
_SPEEDS = 0.004, 0.014  # the least and most along each axis, of the frame's side in a step


class Album:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._for_data, self._for_evaluation = folders.split(folder)
        self._clip_counts: dict[Path, int] = {}
        self._decoded: dict[tuple[Path, int | None, int], Array] = {}

    def __call__(self, rng: np.random.Generator, evaluating: bool = False) -> "_Pan | _Playback":
        paths = self._for_evaluation if evaluating else self._for_data
        path = paths[rng.integers(len(paths))]
        if evaluating and paths == self._for_data:
            warnings.warn(
                f"{path} is the only background in its folder, so evaluation shows the same one as the "
                "data. Add a second file to test on an unseen background.",
                stacklevel=1,
            )
        if path not in self._clip_counts:
            with _naming(path):
                video = decoding.is_video(path)
                self._clip_counts[path] = decoding.clip_count(path, _CLIP_SECONDS) if video else 0
        clips = self._clip_counts[path]
        return _Playback(self, path, int(rng.integers(clips)), rng) if clips else _Pan(self, path, rng)

    def decoded(self, path: Path, clip: int | None, side: int) -> Array:
        """A picture, or the frames of a video's numbered clip."""
        if (key := (path, clip, side)) not in self._decoded:
            with _naming(path):
                self._decoded[key] = (
                    decoding.read_picture(path, side)
                    if clip is None
                    else decoding.read_clip(path, clip * _CLIP_SECONDS, _CLIP_FRAMES, side)
                )
            while sum(kept.nbytes for kept in self._decoded.values()) > MEMORY:
                del self._decoded[next(iter(self._decoded))]
        return self._decoded[key]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_decoded": {}}


class _Pan:
    def __init__(self, album: Album, path: Path, rng: np.random.Generator) -> None:
        self._album, self._path = album, path
        self._start, self._speed = rng.uniform(0, 2, 2), rng.uniform(*_SPEEDS, 2)

    def picture(self, time: float, size: int) -> Array:
        whole = self._album.decoded(self._path, None, round(_ZOOM * size))
        room = np.array(whole.shape[:2]) - size
        corner = _bounce(self._start * room + self._speed * size * time, room)
        return noise.sample(whole, *(corner[:, None] + np.arange(size))).astype(np.uint8)


class _Playback:
    def __init__(self, album: Album, path: Path, clip: int, rng: np.random.Generator) -> None:
        self._album, self._path, self._clip, self._start = album, path, clip, rng.random()

    def picture(self, time: float, size: int) -> Array:
        frames = self._album.decoded(self._path, self._clip, min(size, _LARGEST_CLIP))
        frame = frames[
            int(_bounce(int(self._start * len(frames)) + time, max(len(frames) - 1, 1))) % len(frames)
        ]
        return frame if size <= _LARGEST_CLIP else np.asarray(Image.fromarray(frame).resize((size, size)))


def _bounce(way: Any, room: Any) -> Any:
    """To and fro between 0 and `room`, with no jump."""
    return room - abs(way % (2 * room) - room)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        reason = str(error).strip().rpartition("\n")[2]
        raise ValueError(f"The background {path} cannot be read ({reason}). Replace or remove it.") from error
