"""LeRobot datasets: Parquet tables, with videos beside them. In v3 episodes share a video."""

import re
import shlex
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError

from af_datasets.frames import Frames
from af_datasets.importing.containers.arrow import fields_of, read_arrow
from af_datasets.importing.containers.files import open_text
from af_datasets.importing.containers.video import VIDEO_SUFFIXES, read_video
from af_datasets.importing.logs import Log, Request, Source
from af_datasets.importing.tables import Field, Layout, Table, preset_of
from af_datasets.text import natural
from af_datasets.types import Array

_INFO = "meta/info.json"


class Feature(BaseModel):
    dtype: str
    shape: tuple[int, ...] = ()


class Info(BaseModel):
    fps: PositiveFloat
    features: dict[str, Feature]
    total_episodes: int = 0
    chunks_size: PositiveInt = 1000
    video_path: str | None = None


def is_root(path: Path) -> bool:
    return (path / _INFO).is_file()


def refuse_shared_videos(path: Path) -> None:
    is_video = path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES
    for root in filter(is_root, path.absolute().parents):
        if is_video and (root / "meta/episodes").is_dir() and path.absolute().is_relative_to(root / "videos"):
            camera = (*path.absolute().relative_to(root).parts, "CAMERA")[1]
            command = shlex.join(["afbench", "data", "import", str(root), "--obs", camera, "--dry-run"])
            raise Source(path).fault(
                f"a LeRobot video holds many episodes. Import the dataset's folder: {command}"
            )


def lerobot_tables(root: Path, log: Log, request: Request) -> Iterator[Table]:
    try:
        info = Info.model_validate_json(text := open_text(Source(root / _INFO)).read())
    except ValidationError as error:
        first = error.errors()[0]
        fault = ": ".join([*map(str, first["loc"]), first["msg"]])
        cause = f"it is not LeRobot's ({fault})" if text.strip() else "it is empty"
        raise Source(root / _INFO).fault(f"{cause}. Download it again.") from error
    cameras, episodes = _Cameras(root, info, log, request), 0
    for path in sorted(root.glob("data/**/[!.]*.parquet"), key=lambda path: natural(str(path))):
        whole = read_arrow(Source(path))
        if not {"episode_index", "frame_index"} <= set(whole.column_names):
            raise Source(path).fault("it lacks LeRobot's episode_index or frame_index.")
        owners = np.asarray(whole["episode_index"])
        order = np.argsort(owners, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(order) else ():
            own, episodes = whole.take(rows), episodes + 1
            fields = fields_of(own, Source(path), request)
            for key, feature in info.features.items():
                if feature.dtype == "video":
                    load = partial(cameras.frames, key, int(owners[rows[0]]), np.asarray(own["frame_index"]))
                    fields[key] = Field((len(rows), *feature.shape), np.dtype(np.uint8), load, streamed=True)
            yield Table(Source(path), fields, Layout(preset_of(fields), is_episode=True), rows=rows)
    if episodes < info.total_episodes:
        log.note(f"Warning: {_INFO} counts {info.total_episodes:,} episodes, and {episodes:,} are there.")


class _Cameras:
    def __init__(self, root: Path, info: Info, log: Log, request: Request) -> None:
        self._root, self._info = root, info
        self._decoded = cache(lambda path: read_video(path, log, request))
        self._places = cache(self._read_places)

    def frames(self, key: str, episode: int, indices: Array) -> Frames:
        names: dict[str, Any] = {"episode_index": episode, "episode_chunk": episode // self._info.chunks_size}
        start = 0
        if place := self._places().get(episode):
            names |= {name: place.get(f"videos/{key}/{name}") for name in ("chunk_index", "file_index")}
            start = round(place.get(f"videos/{key}/from_timestamp") * self._info.fps)
        path = self._path(names | {"video_key": key})
        if not path.is_file():
            raise Source(path).fault("the video is missing. Download it, or import the state alone.")
        frames, wanted = self._decoded(path), start + indices.ravel()
        if wanted.min() < 0 or wanted.max() >= len(frames):
            raise Source(path).fault(
                f"it has {len(frames):,} frames, and episode {episode} takes {wanted.max() + 1:,}."
            )
        return frames.subset(wanted)

    def _read_places(self) -> dict[int, Any]:
        places: dict[int, Any] = {}
        for path in self._root.glob("meta/episodes/**/[!.]*.parquet"):
            table = read_arrow(Source(path))
            keys = [key for key in table.column_names if key.startswith(("videos/", "episode_index"))]
            places |= {row.get("episode_index"): row for row in table.select(keys).to_pylist()}
        return places

    def _path(self, names: dict[str, Any]) -> Path:
        """The template is somebody else's, so it is not given to str.format, and may not leave the folder."""
        filled = re.sub(
            r"\{(\w+)(?::0(\d)d)?\}",
            lambda slot: str(names.get(slot[1])).zfill(int(slot[2] or 0)),
            self._info.video_path or "",
        )
        if Path(filled).anchor or ".." in Path(filled).parts:
            raise Source(self._root / _INFO).fault(f"the video {filled} lies outside the dataset's folder.")
        return self._root / filled
