"""Turns people's own logs into an action-free dataset. docs/importing.md has the formats.

Each input takes these steps. A new format is a container, and a new layout a preset.

1. `containers` opens it as tables of named fields.
2. `roles`, `presets` and `key_order` say which field is what, and order the keys of a vector.
3. `axes`, `columns` and `shards` split stacked episodes, give each role one array, and join files.
4. `ordering`, `boundaries` and `reading` order the rows, decide where episodes end, and cut them.
5. `action_copies`, `checks` and `validation` drop copies of the action, warn, and check the spaces.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
from gymnasium.envs.registration import EnvSpec
from minari.storage import get_dataset_path

from af_datasets.environments.flattening import as_arrays, numeric_parts
from af_datasets.environments.specs import check_spaces, horizon_of, layers_of, make_env, storable_spec
from af_datasets.errors import DatasetError, disk_errors
from af_datasets.importing.action_copies import leave_out_action_copies
from af_datasets.importing.checks import check_episodes
from af_datasets.importing.containers import is_text
from af_datasets.importing.logs import LARGEST_SIDE, Log, Request, Spool
from af_datasets.importing.names import ColumnNames, listed
from af_datasets.importing.preview import preview
from af_datasets.importing.reading import read_log
from af_datasets.importing.validation import Form
from af_datasets.progress import say
from af_datasets.recording import calibration
from af_datasets.storage.episodes import Episode, Pair
from af_datasets.storage.ground_truth import GroundTruth
from af_datasets.storage.minari_files import METADATA_FILE, Header
from af_datasets.storage.store import LocalStore, is_dataset_id
from af_datasets.storage.writing import build, own_store
from af_datasets.text import natural

_NESTED = (gym.spaces.Dict, gym.spaces.Tuple)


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
    separator: str | None = None,
    episode_axis: int | str | None = None,
    keep_action_copies: bool = False,
    image_size: int | None = None,
    label_budget: int | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> minari.MinariDataset | None:
    """Each input is one demonstrator unless a key says otherwise. Actions go to the ground-truth file.

    `obs` to `truncated` name keys, groups or patterns, and in CSV and TSV files also positions from 0.
    `label_budget` is 1,000 by default. A `dry_run` prints what would be imported, and gives None.
    """
    roles = {"obs": obs, "next_obs": next_obs, "action": action, "reward": reward, "episode": episode}
    roles |= {"time": time, "demonstrator": demonstrator, "terminated": terminated, "truncated": truncated}
    keys = {role: listed(names) for role, names in roles.items() if names is not None}
    paths = [_located(file) for file in ([files] if isinstance(files, str | Path) else files)]
    separator = "\t" if separator in ("tab", r"\t") else separator
    axis = None if episode_axis is None else str(episode_axis).lower()
    _check_options(paths, decimal, separator, axis, image_size)
    label_budget = calibration.check_label_budget(label_budget)
    spec, shape, parts = _environment(env) if env else (None, None, {})
    with _workplace(dataset_id, force, dry_run) as (store, scratch), _memory_errors():
        horizon, has_text = spec.max_episode_steps if spec else None, any(map(is_text, paths))
        spool = Spool(scratch / "frames")
        request = Request(
            keys,
            reward_on_arrival,
            decimal,
            image_size,
            horizon,
            shape,
            has_text,
            spool,
            separator,
            axis,
            parts,
        )
        logs = [read_log(path, request) for path in paths]
        if not spec and all(log.env_spec == logs[0].env_spec for log in logs):
            spec = logs[0].env_spec
        if not keep_action_copies:
            leave_out_action_copies(logs, shape or (_environment(spec)[1] if spec else None))
        names, ids = _demonstrators(logs)
        header, form = _header(dataset_id, logs, names, spec)
        for log in logs:
            check_episodes(log, spec.max_episode_steps if spec else None, form.are_categories)
        notes = [f"{log.path.name}: {note}" for log in logs for note in log.notes()] + _idle_options(request)
        header = replace(header, label_budget=label_budget, notes=notes + header.notes)
        pairs: Iterator[Pair] = (
            pair for log, own in zip(logs, ids, strict=True) for pair in form.pairs(log, own)
        )
        if store is None:
            summary = preview(header, pairs)
        else:
            calibrated = partial(_calibrated, header, spec) if spec else None
            steps = sum(len(run) for log in logs for run in log.runs)
            manifest, truth = build(store, header, pairs, steps, "Writing", calibrated)
            store.publish(manifest, truth)
    if store is None:
        print(summary)
        return None
    for note in manifest.notes:
        say(note)
    return minari.MinariDataset(store.folder / "data")


@contextmanager
def _workplace(dataset_id: str, force: bool, dry_run: bool) -> Iterator[tuple[LocalStore | None, Path]]:
    if dry_run:
        with disk_errors(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield None, Path(folder)
    else:
        with own_store(dataset_id, force) as store:
            yield store, store.scratch


@contextmanager
def _memory_errors() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise DatasetError(
            "The input is over the limit of the memory that this process may use. Import it in parts, and "
            "join those with afbench data merge."
        ) from None


def _located(file: str | Path) -> Path:
    path = Path(file).expanduser()
    if not path.exists() and is_dataset_id(str(file)):
        path = get_dataset_path(str(file))
    if not path.exists():
        raise DatasetError(f"{file} is neither a file, a folder nor a local Minari dataset.")
    for folder in path.absolute().parents[:2]:  # a Minari dataset may be named by its data folder or file
        if (folder / METADATA_FILE).exists() and path.name in ("data", "main_data.hdf5"):
            return folder
    return path


def _check_options(
    paths: list[Path], decimal: str | None, separator: str | None, axis: str | None, image_size: int | None
) -> None:
    if not paths or len({path.resolve() for path in paths}) < len(paths):
        raise DatasetError("Name at least one file to import, and each only once.")
    if decimal not in (None, ".", ","):
        raise DatasetError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise DatasetError(f"The separator is one character other than a quote, or tab, not {separator!r}.")
    if axis not in (None, "0", "1", "none"):
        raise DatasetError(f"The episode axis is 0, 1 or none, not {axis!r}.")
    if image_size is not None and not 1 <= image_size <= LARGEST_SIDE:
        raise DatasetError(f"The image size must lie between 1 and {LARGEST_SIDE}, not {image_size}.")


def _idle_options(request: Request) -> list[str]:
    if request.image_size and "image_size" not in request.used:
        raise DatasetError("--image-size is for frames, and the observations are none. See --obs.")
    reasons = {
        "reward_on_arrival": "no input has a reward or a flag in each row",
        "decimal": "no input is a table of text",
        "separator": "no input is a table of text",
        "episode_axis": "no input has observations with two axes",
    }
    return [
        f"Warning: --{option.replace('_', '-')} had no effect, since {reason}."
        for option, reason in reasons.items()
        if getattr(request, option) and option not in request.used
    ]


def _environment(name: str | EnvSpec) -> tuple[EnvSpec, tuple[int, ...] | None, dict[str, gym.Space[Any]]]:
    """What makes it again, the shape of its observations, and their parts if it flattens any."""
    with as_arrays(make_env(name)) as env:
        check_spaces(env)
        spec = storable_spec(env.spec)
    if spec is None:
        raise DatasetError(
            f"{name} cannot be stored with a dataset: register it with a string as its entry point."
        )
    nested = [
        layer.observation_space for layer in layers_of(env) if isinstance(layer.observation_space, _NESTED)
    ]
    parts = numeric_parts(nested[-1]) if nested else {}
    shape = env.observation_space.shape
    # Another wrapper may have picked one part, or made something else of them.
    return spec, shape, parts if shape == (sum(map(gym.spaces.flatdim, parts.values())),) else {}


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
    spaces: tuple[Any, Any] = (None, None)
    stored_spec, stack = spec, 1
    if spec:
        stack = _missing_stack(spec, logs[0].runs[0].observations)
        stored_spec = replace(spec, kwargs=spec.kwargs | {"frame_stack": 1}) if stack > 1 else spec
        with make_env(stored_spec) as env:
            spaces = env.observation_space, env.action_space
    form = Form(logs, *spaces)
    notes = [] if form.has_rewards else ["There are no rewards, and the dataset is marked so."]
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
