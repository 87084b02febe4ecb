"""Turns people's own logs into an action-free dataset. docs/importing.md has the formats."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import minari
from gymnasium.envs.registration import EnvSpec
from minari.storage import get_dataset_path

from af_datasets import calibration
from af_datasets.building import build, own_store
from af_datasets.environments import check_spaces, horizon_of, make_env, storable_spec
from af_datasets.episodes import Episode
from af_datasets.errors import DatasetError
from af_datasets.ground_truth import GroundTruth
from af_datasets.importing.arrays import read_hdf5, read_npz
from af_datasets.importing.columns import ColumnNames
from af_datasets.importing.logs import LARGEST_SIDE, Log, Spool
from af_datasets.importing.minari_source import read_minari
from af_datasets.importing.table_episodes import natural, read_table
from af_datasets.importing.validation import Form, demote_time_outs
from af_datasets.importing.video import VIDEO_SUFFIXES, read_video
from af_datasets.minari_files import METADATA_FILE, Header
from af_datasets.progress import say
from af_datasets.store import is_dataset_id

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".tab", ".log", ".dat"}


def import_logs(
    files: str | Path | Iterable[str | Path],
    dataset_id: str,
    *,
    env: str | None = None,
    obs: ColumnNames | None = None,
    next_obs: ColumnNames | None = None,
    action: ColumnNames | None = None,
    reward: str | int | None = None,
    episode: str | int | None = None,
    time: str | int | None = None,
    demonstrator: str | int | None = None,
    terminated: str | int | None = None,
    truncated: str | int | None = None,
    reward_on_arrival: bool = False,
    decimal: str | None = None,
    image_size: int | None = None,
    label_budget: int | None = None,
    force: bool = False,
) -> minari.MinariDataset:
    """Each file is one demonstrator unless a column says otherwise. Actions go to the ground-truth file.

    `obs` to `truncated` name the columns of CSV and TSV files, by header or by position from 0.
    `label_budget` is 1,000 by default.
    """
    roles = {
        "obs": obs,
        "next_obs": next_obs,
        "action": action,
        "reward": reward,
        "episode": episode,
        "time": time,
    }
    roles |= {"demonstrator": demonstrator, "terminated": terminated, "truncated": truncated}
    columns = {role: names for role, names in roles.items() if names is not None}
    paths = [_located(file) for file in ([files] if isinstance(files, str | Path) else files)]
    _check_options(paths, bool(columns), decimal, image_size)
    label_budget = calibration.check_label_budget(label_budget)
    spec = _spec_of(env) if env else None
    horizon = spec.max_episode_steps if spec else None
    with own_store(dataset_id, force) as store:
        spool = Spool(store.scratch / "frames")

        def read(path: Path) -> Log:
            suffix = path.suffix.lower()
            if (path / METADATA_FILE).exists():
                return read_minari(path / "data", spool)
            if path.is_dir() or suffix in VIDEO_SUFFIXES:
                return read_video(path, spool, image_size)
            say(f"Reading {path}")
            if suffix in _TABLE_SUFFIXES:
                return read_table(path, columns, decimal, reward_on_arrival)
            return (read_npz if suffix == ".npz" else read_hdf5)(path, horizon)

        logs = [read(path) for path in paths]
        for log in logs:
            if not log.runs:
                raise log.fault(
                    "it holds no whole transition. Are its episodes or frames where they should be?"
                )
            demote_time_outs(log, horizon)
        if not spec and all(log.env_spec == logs[0].env_spec for log in logs):
            spec = logs[0].env_spec
        names, ids = _demonstrators(logs)
        header, form = _header(dataset_id, logs, names, spec)
        header = replace(header, label_budget=label_budget)
        calibrated = partial(_calibrated, header, spec) if spec else None
        pairs = (pair for log, own in zip(logs, ids, strict=True) for pair in form.pairs(log, own))
        steps = sum(len(run.observations) - 1 for log in logs for run in log.runs)
        manifest, truth = build(store, header, pairs, steps, "Writing", calibrated)
        store.publish(manifest, truth)
    for note in manifest.notes:
        say(note)
    return minari.MinariDataset(store.folder / "data")


def _located(file: str | Path) -> Path:
    path = Path(file).expanduser()
    if not path.exists() and is_dataset_id(str(file)):
        path = get_dataset_path(str(file))
    if not path.exists():
        raise DatasetError(f"{file} is neither a file, a folder nor a local Minari dataset.")
    for folder in path.absolute().parents[:2]:  # a Minari dataset may be named by its data folder or file
        if (folder / METADATA_FILE).exists() and path.name in ("data", "main_data.hdf5"):
            return folder
    if path.is_file() and path.suffix.lower() not in {
        *_TABLE_SUFFIXES,
        *VIDEO_SUFFIXES,
        ".npz",
        ".hdf5",
        ".h5",
    }:
        raise DatasetError(
            f"{file} has no suffix of a known format, and pickles are never loaded. "
            "Give CSV, TSV, NPZ, HDF5, a video, a folder of frames or a Minari dataset."
        )
    return path


def _check_options(
    paths: list[Path], names_columns: bool, decimal: str | None, image_size: int | None
) -> None:
    if not paths or len({path.resolve() for path in paths}) < len(paths):
        raise DatasetError("Name at least one file to import, and each only once.")
    if names_columns and not any(path.suffix.lower() in _TABLE_SUFFIXES for path in paths):
        raise DatasetError("The column options are for CSV and TSV files, and none of these is one.")
    if decimal not in (None, ".", ","):
        raise DatasetError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if image_size is not None and not 1 <= image_size <= LARGEST_SIDE:
        raise DatasetError(f"The image size must lie between 1 and {LARGEST_SIDE}, not {image_size}.")
    if image_size and not any(path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES for path in paths):
        raise DatasetError("The image size is for videos and folders of frames, and none of these is one.")


def _spec_of(env_id: str) -> EnvSpec | None:
    with make_env(env_id) as env:
        check_spaces(env)
        spec = storable_spec(env.spec)
    if spec is None:
        raise DatasetError(
            f"{env_id} cannot be stored with a dataset: register it with a string as its entry point."
        )
    return spec


def _demonstrators(logs: list[Log]) -> tuple[list[str], list[dict[str | None, int]]]:
    """All names, and for each file the id of each name in it. A file without names goes by its own."""
    stems = [log.path.absolute().stem for log in logs]
    numbers: dict[str, int] = {}
    ids = []
    for log, stem in zip(logs, stems, strict=True):
        own = stem if stems.count(stem) == 1 else str(log.path)
        found = sorted({run.demonstrator for run in log.runs}, key=lambda name: natural(name or ""))
        ids.append({name: numbers.setdefault(name or own, len(numbers)) for name in found})
    return list(numbers), ids


def _header(dataset_id: str, logs: list[Log], names: list[str], spec: EnvSpec | None) -> tuple[Header, Form]:
    notes = [f"{log.path.name}: {note}" for log in logs for note in log.notes]
    spaces: tuple[Any, Any] = (None, None)
    stored_spec, stack = spec, 1
    if spec:
        stack = _missing_stack(spec, logs[0].runs[0].observations)
        stored_spec = replace(spec, kwargs=spec.kwargs | {"frame_stack": 1}) if stack > 1 else spec
        with make_env(stored_spec) as env:
            spaces = env.observation_space, env.action_space
    form = Form(logs, *spaces)
    if not form.has_rewards:
        notes.append("There are no rewards, and the dataset is marked so.")
    header = Header(
        dataset_id,
        form.observation_space,
        names,
        stored_spec,
        spec,
        None,
        form.has_rewards,
        stack,
        None,
        notes,
    )
    return header, form


def _calibrated(header: Header, spec: EnvSpec, episodes: list[Episode], _: GroundTruth) -> Header:
    scales = calibration.observed_scales(episodes, header.observation_space)
    if not header.has_rewards:
        return replace(header, scales=scales)
    with make_env(spec) as env:
        best, whole = calibration.best_logged_return(episodes, horizon_of(env))
        header = header.with_references(calibration.random_return(env), best, scales)
    note = "A score of 100 is the best demonstrator's logged return, and its episodes are mostly cut short."
    return header if whole else replace(header, notes=[*header.notes, note])


def _missing_stack(spec: EnvSpec, observations: Any) -> int:
    """How many frames our own environment stacks, where the log holds them one by one."""
    return (
        int(spec.kwargs.get("frame_stack", 1))
        if spec.namespace == "AF" and observations.shape[-1] == 3
        else 1
    )
