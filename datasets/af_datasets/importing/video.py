"""Video files and folders of frames, one episode each."""

from collections.abc import Iterator
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
from PIL import Image

from af_datasets.importing.delimited import DelimitedText, parse_number
from af_datasets.importing.logs import LARGEST_SIDE, Log, Run, Spool
from af_datasets.importing.table_episodes import natural
from af_datasets.progress import say
from af_datasets.types import Array

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".gif"}
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"}
_UNREADABLE = (OSError, ValueError, RuntimeError, EOFError, SyntaxError, Image.DecompressionBombError)


def read_video(path: Path, spool: Spool, image_size: int | None) -> Log:
    """A video, a folder of frames, or a folder of either."""
    log = Log(path, unit="frame")
    is_collection = path.is_dir() and not _listed(path, _IMAGE_SUFFIXES)
    for source in _listed(path, VIDEO_SUFFIXES, folders=True) if is_collection else [path]:
        say(f"Reading {source}")
        frames = spool.add(_checked(Log(source, unit="frame"), image_size))
        if len(frames) < 2:
            raise Log(source).fault(f"an episode takes at least two frames, and it has {len(frames)}.")
        if log.runs and frames.shape[1:] != log.runs[0].observations.shape[1:]:
            raise Log(source).fault(_mixed_sizes(frames.shape[1:], log.runs[0].observations.shape[1:]))
        log.runs.append(Run(frames, np.arange(len(frames)), _rewards(source, len(frames), log)))
    return log


def _listed(folder: Path, suffixes: set[str], folders: bool = False) -> list[Path]:
    visible = [path for path in folder.iterdir() if not path.name.startswith((".", "__"))]
    found = [path for path in visible if path.suffix.lower() in suffixes or (folders and path.is_dir())]
    return sorted(found, key=lambda path: natural(path.name))


def _decoded(path: Path) -> Iterator[Array]:
    if path.suffix.lower() in VIDEO_SUFFIXES - {".gif"}:
        yield from imageio.imiter(path, plugin="FFMPEG", output_params=["-fps_mode", "passthrough"])
        return
    with Image.open(path) as image:
        if max(image.size) > LARGEST_SIDE:
            raise ValueError(
                f"{image.width}×{image.height} is over the limit of {LARGEST_SIDE} pixels a side"
            )
        if image.mode.startswith(("I", "F")):
            raise ValueError("it has more than 8 bits a channel")
        for number in range(getattr(image, "n_frames", 1)):
            image.seek(number)
            yield np.asarray(image.convert("RGB"))


def _checked(log: Log, image_size: int | None) -> Iterator[Array]:
    shape = None
    for file in _listed(log.path, _IMAGE_SUFFIXES) if log.path.is_dir() else [log.path]:
        try:
            for number, frame in enumerate(_decoded(file)):
                if max(frame.shape) > LARGEST_SIDE:
                    raise ValueError(f"it is over the limit of {LARGEST_SIDE} pixels a side")
                if image_size:
                    frame = np.asarray(
                        Image.fromarray(frame).resize((image_size, image_size), Image.Resampling.BOX)
                    )
                if frame.shape != (shape := shape or frame.shape):
                    raise Log(file, unit="frame").fault(_mixed_sizes(frame.shape, shape), number or None)
                yield frame
        except _UNREADABLE as error:
            raise Log(file).fault(
                f"it cannot be read as frames ({str(error).strip().splitlines()[-1]})."
            ) from error


def _mixed_sizes(shape: tuple[int, ...], earlier: tuple[int, ...]) -> str:
    sizes = f"it is {shape[1]}×{shape[0]} pixels, and earlier frames {earlier[1]}×{earlier[0]}"
    return f"{sizes}. Resize all with --image-size."


def _rewards(source: Path, frames: int, log: Log) -> Array | None:
    """From clip.rewards.txt beside clip.mp4, or rewards.txt among the frames: one number a line."""
    stem = source / "rewards" if source.is_dir() else source.with_suffix(".rewards")
    path = next((path for suffix in ("txt", "csv") if (path := Path(f"{stem}.{suffix}")).exists()), None)
    if path is None:
        return None
    text = DelimitedText(Log(path, unit="line"), decimal=None)
    rows = [(line, text.separator.join(cells)) for line, cells in text.rows()]
    rows = rows[1:] if rows and parse_number(rows[0][1]) is None else rows
    lines = [line for line, _ in rows]
    rewards = text.numbers([cell for _, cell in rows], lines, "reward")
    text.check_decimal_marks()
    if len(rewards) not in (frames - 1, frames):
        raise text.log.fault(f"it has {len(rewards)} rewards, and {frames} frames take {frames - 1}.")
    if not np.isfinite(rewards[: frames - 1]).all():
        raise text.log.fault("the reward is NaN or infinite.", lines[int(np.isfinite(rewards).argmin())])
    if len(rewards) == frames:
        log.notes.append(
            f"{source.name} has no final observation for its last reward, so that step was dropped."
        )
    return rewards[: frames - 1]
