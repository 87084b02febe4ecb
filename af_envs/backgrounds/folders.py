"""Finds the files of a user's background folder, and splits them between data and evaluation."""

import hashlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

from af_envs.backgrounds.decoding import PICTURES, VIDEOS

_HELD_OUT = 1 / 4  # of the files, rounded up


def anchored(folder: str | os.PathLike[str]) -> str:
    """The folder's name from any working directory. A `~` stays, so that it suits other machines too."""
    return os.fspath(folder) if Path(folder).expanduser().is_absolute() else os.path.realpath(folder)


def split(folder: str | os.PathLike[str]) -> tuple[list[Path], list[Path]]:
    """The files for data, and those for evaluation. A single file is in both."""
    root = Path(anchored(folder)).expanduser()
    if not root.is_dir():
        raise ValueError(f"background must be 'procedural' or a folder, and {root} is not a folder")
    # By a hash of the name, so that subfolders mix and a new file moves at most one other to the other side.
    paths = sorted(
        _files(root, {root.resolve(), *root.resolve().parents}),
        key=lambda path: hashlib.sha256(os.fsencode(path.relative_to(root).as_posix())).digest(),
    )
    if not paths:
        raise ValueError(
            f"The background folder {root} has no picture or video ({' '.join(PICTURES + VIDEOS)})"
        )
    held_out = math.ceil(_HELD_OUT * len(paths))
    return paths[held_out:] or paths, paths[:held_out]


def _files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links, except to a folder above. What has several names is found once."""
    here = folder.resolve()
    # Unlike iterdir, glob passes over a folder that may not be read, such as lost+found.
    for path in sorted(folder.glob("[!.]*")):
        target = Path(os.path.realpath(path))  # Path.resolve raises at a link that leads to itself
        if target in seen or here.is_relative_to(target):
            continue
        if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises where access is denied)
            seen.add(target)
            yield from _files(path, seen)
        elif path.suffix.lower() in PICTURES + VIDEOS and path.is_file():
            seen.add(target)
            yield path
