"""Video files and folders of frames, one episode each."""

import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageOps, ImageSequence

from af_datasets.frames import Frames
from af_datasets.importing.containers.cells import Numbers, parse_number
from af_datasets.importing.containers.files import open_text
from af_datasets.importing.logs import LARGEST_SIDE, Log, Request, Source
from af_datasets.importing.pictures import resized
from af_datasets.importing.presets import VIDEO
from af_datasets.importing.tables import UNREADABLE, Field, Layout, Table
from af_datasets.text import natural
from af_datasets.types import Array

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".gif"}
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"}
_MOST_REPEATS = 1000


def holds_frames(folder: Path) -> bool:
    """One picture beside an episode's arrays is a preview."""
    folders = [folder, *_listed(folder, set(), folders=True)]
    return bool(_listed(folder, VIDEO_SUFFIXES)) or any(
        len(_listed(own, _IMAGE_SUFFIXES)) > 1 for own in folders
    )


def is_rewards(path: Path) -> bool:
    return bool(re.fullmatch(r"(.*\.)?rewards\.(txt|csv)", path.name))


def video_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    """A video, a folder of frames, or a folder of either."""
    is_collection = path.is_dir() and not _listed(path, _IMAGE_SUFFIXES)
    for own in _listed(path, VIDEO_SUFFIXES, folders=True) if is_collection else [path]:
        source, frames = Source(own, "frame"), read_video(own, log, request)
        if len(frames) < 2:
            raise source.fault(f"an episode takes at least two frames, and it has {len(frames)}.")
        if log.runs and frames.shape[1:] != log.runs[0].observations.shape[1:]:
            raise source.fault(_mixed_sizes(frames.shape[1:], log.runs[0].observations.shape[1:]))
        fields = {"frames": Field(frames.shape, frames.dtype, frames.unstacked, streamed=True)}
        if (rewards := _rewards(own, len(frames), request)) is not None:
            fields["rewards"] = Field.of(rewards)
        yield Table(source, fields, Layout(VIDEO, is_episode=True))


def read_video(path: Path, log: Log, request: Request) -> Frames:
    files = _listed(path, _IMAGE_SUFFIXES) if path.is_dir() else [path]
    is_film = path.is_file() and path.suffix.lower() != ".gif"
    decoded = (
        (Source(file, "frame"), _filmed(file) if is_film else pictures_in(file, log)) for file in files
    )
    return request.spool.add(checked_frames(decoded, request))


def checked_frames(decoded: Iterable[tuple[Source, Iterator[Array]]], request: Request) -> Iterator[Array]:
    shape = None
    for source, frames in decoded:
        try:
            for number, original in enumerate(frames):
                frame = resized(original, request)
                if frame.shape != (shape := shape or frame.shape):
                    raise source.fault(_mixed_sizes(frame.shape, shape), number or None)
                yield frame
        except (*UNREADABLE, SyntaxError, Image.DecompressionBombError) as error:
            raise source.fault(f"it cannot be read as frames ({error}).") from error


def pictures_in(file: Path | IO[bytes], log: Log | None = None) -> Iterator[Array]:
    """Upright. An animation stores equal frames as one that lasts longer, and they are given again."""
    with Image.open(file) as image:
        _check_side(*image.size)
        if image.mode.startswith(("I", "F")):
            raise ValueError("it has more than 8 bits a channel")
        repeats = np.ones(
            1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        )  # an MPO adds previews
        if image.format == "GIF":
            times = np.array([frame.info.get("duration", 0) for frame in ImageSequence.Iterator(image)])
            repeats = np.round(times / times.min()) if times.all() else repeats
        if repeats.max() > _MOST_REPEATS:
            raise ValueError(f"one frame lasts over {_MOST_REPEATS:,} times as long as another")
        if log and isinstance(file, Path):
            message = "{count} long frame<|s> stood for repeats, which were restored, first at {first}."
            log.tally(message, Source(file, "frame"), np.flatnonzero(repeats > 1))
        for number, count in enumerate(repeats):
            image.seek(number)
            yield from [np.asarray(ImageOps.exif_transpose(image).convert("RGB"))] * int(count)


def _filmed(path: Path) -> Iterator[Array]:
    """imageio hides what ffmpeg says, and ffmpeg skips over damage unless it is told to stop."""
    reading = ["-nostdin", "-v", "error", "-xerror", "-i", f"file:{path.absolute()}"]
    writing = ["-fps_mode", "passthrough", "-f", "image2pipe", "-c:v", "ppm", "-pix_fmt", "rgb24", "-"]
    command, count = [imageio_ffmpeg.get_ffmpeg_exe(), *reading, *writing], 0
    with tempfile.TemporaryFile() as complaints:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=complaints) as ffmpeg:
            stream = ffmpeg.stdout
            assert stream
            while stream.readline():
                width, height, _ = map(int, (stream.readline() + stream.readline()).split())
                _check_side(width, height)
                yield np.frombuffer(stream.read(3 * width * height), np.uint8).reshape(height, width, 3)
                count += 1
        complaints.seek(0)
        said = complaints.read(10_000).decode(errors="replace").splitlines()
    # The writer's complaints about equal time stamps say nothing of the frames.
    faults = [
        re.sub(r"\[.*?\] ", "", line) for line in said if not re.search("image2pipe|ppm|repeated", line)
    ]
    if faults or ffmpeg.returncode:
        raise ValueError(
            f"it is damaged or cut short after {count:,} frames: {faults[0] if faults else 'no reason given'}"
        )


def _check_side(width: int, height: int) -> None:
    if max(width, height) > LARGEST_SIDE:
        raise ValueError(f"{width}×{height} is over the limit of {LARGEST_SIDE} pixels a side")


def _listed(folder: Path, suffixes: set[str], folders: bool = False) -> list[Path]:
    visible = [path for path in folder.iterdir() if not path.name.startswith((".", "__"))]
    found = [path for path in visible if path.suffix.lower() in suffixes or (folders and path.is_dir())]
    return sorted(found, key=lambda path: natural(path.name))


def _mixed_sizes(shape: tuple[int, ...], earlier: tuple[int, ...]) -> str:
    sizes = f"it is {shape[1]}×{shape[0]} pixels, and earlier frames {earlier[1]}×{earlier[0]}"
    return f"{sizes}. Resize all with --image-size."


def _rewards(clip: Path, frames: int, request: Request) -> Array | None:
    """From clip.rewards.txt beside clip.mp4, or rewards.txt among the frames: one number a line."""
    stem = clip / "rewards" if clip.is_dir() else clip.with_suffix(".rewards")
    path = next((path for suffix in ("txt", "csv") if (path := Path(f"{stem}.{suffix}")).exists()), None)
    if path is None:
        return None
    request.used.add("decimal")
    source = Source(path, "line")
    cells = {
        number: cell for number, line in enumerate(open_text(source), 1) if (cell := line.strip(' \t\r\n",;'))
    }
    lines = list(cells)[1:] if cells and parse_number(cells[min(cells)]) is None else list(cells)
    numbers = Numbers(source, "\t", request.decimal)
    rewards = np.asarray(numbers.read([cells[line] for line in lines], lines, "reward"), dtype=np.float64)
    numbers.check_decimal_marks()
    if len(rewards) not in (frames - 1, frames):
        raise source.fault(f"it has {len(rewards)} rewards, and {frames} frames take {frames - 1}.")
    if not np.isfinite(rewards[: frames - 1]).all():
        raise source.fault("the reward is NaN or infinite.", lines[int(np.isfinite(rewards).argmin())])
    return rewards
