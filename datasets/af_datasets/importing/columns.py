"""A table's arrays as one column a role, all of one length, whatever container they came from."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.frames import Frames, picked
from af_datasets.importing.logs import Log, Request, Source
from af_datasets.importing.names import FLAG_ROLES, MAYBE_FLAG, VECTOR_ROLES, fits
from af_datasets.importing.pictures import as_frames
from af_datasets.importing.presets import PICKLED_BY_RLLIB, RLLIB
from af_datasets.importing.tables import Layout, Roles, Table
from af_datasets.storage.minari_files import are_frames
from af_datasets.text import natural
from af_datasets.types import Array

_FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "f", "no", "n", ""), False
)
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,100})(?:[.,]0*)?|\d\.\d+e\+\d+", re.IGNORECASE)


@dataclass
class Columns:
    """A row's reward, action and flags belong to the step that leaves its observation.

    There is always `row`, each row's place in the source, `no_next`, where a row holds no next observation,
    and a column for every flag. `episode` and `demonstrator` are ranks. Unused flags and ids go by `?` and
    their key.
    """

    source: Source
    layout: Layout
    arrays: dict[str, Any]
    given: set[str]  # the roles that the table has
    per_step: set[str]  # those that came with no row for a final observation
    demonstrators: list[str | None]
    episodes: list[str] = field(default_factory=list)

    def __getitem__(self, role: str) -> Any:
        return self.arrays[role]

    def __len__(self) -> int:
        return len(self["row"])

    @property
    def flagged(self) -> Array:
        return self["terminated"] | self["truncated"] | self["done"]

    @property
    def dropped(self) -> Array:
        """The last rows whose step is dropped: nothing follows them, and no flag ends the task there."""
        return self["last"] & ~self["final"] & self["no_next"] & ~(self["terminated"] | self["done"])

    def take(self, rows: Array) -> "Columns":
        return replace(self, arrays={role: picked(values, rows) for role, values in self.arrays.items()})


def columns_of(
    table: Table, roles: Roles, parts: dict[int, gym.Space[Any]], log: Log, request: Request
) -> Columns:
    """`parts` has the environment's space for each key that is one part of its observation."""
    rows, loaded = table.read(log, roles)
    source, count, unused = table.source, len(rows), loaded.pop("unused")
    if not count or not all(part.shape and np.prod(part.shape) for part in loaded["obs"]):
        raise source.fault("it holds no observations.")
    arrays = {"row": rows, "no_next": np.full(count, "next_obs" not in loaded)}
    columns = Columns(source, table.layout, arrays, set(loaded), set(), [table.demonstrator])
    final = _final_rows(table, roles, loaded, rows)
    steps = count - final.sum()

    def fitted(role: str, key: str, values: Any) -> Any:
        if not values.shape and role in (*FLAG_ROLES, "episode", "demonstrator"):
            whole = np.repeat(values, count)
            if role in FLAG_ROLES:  # an episode's one flag is that of its last step
                whole[np.arange(count) != count - 1 - final[-1]] = 0
            return whole
        if role != "obs" and values.shape[:1] == (steps,) != (count,):
            columns.per_step.add(role)
            whole = values[(~final).cumsum() - 1]
            if role in (*FLAG_ROLES, "reward", "action"):
                whole[final] = 0
            return whole
        if values.shape[:1] != (count,):
            raise source.fault(f"{key} has {next(iter(values.shape), 0):,} rows where {count:,} are needed.")
        return values

    for role, own in loaded.items():
        keyed = []
        for at, values in zip(roles[role], own, strict=True):
            key, values = table.keys[at], fitted(role, table.keys[at], values)
            if role in VECTOR_ROLES and values.dtype.kind not in "biuf":
                raise source.fault(
                    PICKLED_BY_RLLIB
                    if table.layout.preset is RLLIB
                    else f"{key} holds text or objects, and not only numbers."
                )
            keyed.append((key, _flattened(source, rows, key, values, parts[at]) if at in parts else values))
        if role in VECTOR_ROLES:
            arrays[role] = _vector(source, role, keyed, log, request)
        elif role == "success":  # a key of that name may also hold a score
            arrays[role] = np.any([_maybe_flags(values) for _, values in keyed], axis=0)
        elif role in FLAG_ROLES:
            arrays[role] = np.any([_flags(source, rows, *pair) for pair in keyed], axis=0)
        elif role == "demonstrator":
            arrays[role], columns.demonstrators = _demonstrators(source, rows, keyed)
        elif role == "episode":
            arrays[role], columns.episodes = _ranked(*_labels(source, rows, *keyed[0]))
        else:
            arrays[role] = (_times if role == "time" else _numbers)(source, rows, *keyed[0])
    for at, values in zip(roles["unused"], unused, strict=True):
        if len(values) in (steps, count):
            whole = values if len(values) == count else values[(~final).cumsum() - 1]
            is_flag = fits(MAYBE_FLAG.pattern, table.keys[at])
            arrays[f"?{table.keys[at]}"] = _maybe_flags(whole) if is_flag else _factorised(whole)[0]
    for role in FLAG_ROLES:
        arrays.setdefault(role, np.zeros(count, dtype=bool))
    if "discount" in columns.given and "terminated" not in columns.given:
        arrays["terminated"] = arrays["discount"] == 0
    if "step_type" in columns.given:
        final = final | (arrays["step_type"] == 2)
        arrays["first"] |= arrays["step_type"] == 0
    if final.any():
        arrays["final"] |= final
        columns.given.add("final")
    return columns


def _final_rows(table: Table, roles: Roles, loaded: dict[str, list[Any]], rows: Array) -> Array:
    """Where each episode has one more observation than steps, the rows of those final observations."""
    count = len(rows)
    of_steps = {"reward", "action"} & set(loaded) or set(FLAG_ROLES) & set(loaded) - {"success"}
    steps = min((len(part) for role in of_steps for part in loaded[role] if part.shape), default=count)
    if steps == count - 1 or not 0 < steps < count:
        return np.arange(count) == steps
    for length in (steps, count):  # flags and ids may count steps or observations
        ends = np.arange(length) == length - 1
        for role in {*FLAG_ROLES, "episode"} & set(loaded) - {"success"}:
            for at, values in zip(roles[role], loaded[role], strict=True):
                if values.shape[:1] == (length,) and role == "episode":
                    ends[:-1] |= np.diff(_labels(table.source, rows, table.keys[at], values)[0]) != 0
                elif values.shape[:1] == (length,):
                    ends |= np.roll(_flags(table.source, rows, table.keys[at], values), -(role == "first"))
        if ends.sum() == count - steps:
            places = np.flatnonzero(ends)
            return np.isin(np.arange(count), places + (length == steps) * np.arange(1, len(places) + 1))
    return np.zeros(count, dtype=bool)


def _flattened(source: Source, rows: Array, key: str, values: Any, space: gym.Space[Any]) -> Array:
    """As Gymnasium flattens a part of an observation: a category becomes a one-hot vector."""
    flat = np.asarray(values).reshape(len(values), -1)
    is_category = isinstance(space, gym.spaces.Discrete | gym.spaces.MultiDiscrete)
    if not is_category or flat.shape[1] == gym.spaces.flatdim(space):
        return flat
    distinct, places = np.unique(flat, axis=0, return_inverse=True)
    for place, value in enumerate(distinct):
        fits_space = value.size == np.prod(space.shape or ()) and (value == value.round()).all()
        if not (fits_space and space.contains(value.astype(space.dtype).reshape(space.shape)[()])):
            raise source.fault(
                f"{key} is {value}, outside the environment's {space}.", rows[places == place][0]
            )
    categories = distinct.astype(space.dtype).reshape(-1, *space.shape or ())
    return np.array([gym.spaces.flatten(space, category) for category in categories])[places]


def _vector(source: Source, role: str, keyed: list[tuple[str, Any]], log: Log, request: Request) -> Any:
    parts = [values if role == "action" else as_frames(values, log, request) for _, values in keyed]
    if role == "obs" and not log.coordinate_keys and not any(map(are_frames, parts)):
        log.coordinate_keys = [key for key, values in keyed for _ in range(values[0].size)]
    if len(parts) == 1:
        return parts[0]
    if not any(map(are_frames, parts)):
        return np.hstack([part.reshape(len(part), -1) for part in parts])
    if len({(part.shape[1:3], part.ndim, part.dtype) for part in parts}) > 1:
        raise source.fault(f"frames join only others of their size, and {', '.join(dict(keyed))} differ.")
    cameras = (np.concatenate(frames, axis=2) for frames in zip(*parts, strict=True))
    return request.spool.add(cameras) if isinstance(parts[0], Frames) else np.array(list(cameras))


def _single(source: Source, key: str, values: Array) -> Array:
    if values.size != len(values):
        raise source.fault(f"{key} must be one value a row, not of shape {values.shape[1:]}.")
    return values.ravel()


def _numbers(source: Source, _: Array, key: str, values: Array) -> Array:
    if values.dtype.kind not in "biuf":
        raise source.fault(f"{key} is not an array of numbers.")
    return _single(source, key, values).astype(np.float64)


def _factorised(values: Array) -> tuple[Array, list[str]]:
    """Each value's place among the distinct ones, and those as text."""
    if values.dtype != object:
        distinct, codes = np.unique(values.ravel(), return_inverse=True)
        return codes, [_identifier(value) for value in distinct.tolist()]
    places = {value: place for place, value in enumerate(dict.fromkeys(values.ravel()))}
    return np.fromiter(map(places.__getitem__, values.ravel()), np.intp), list(map(_identifier, places))


def _identifier(value: Any) -> str:
    """A spreadsheet turns the id 1 into 1.0, and NumPy into 1.000e+00."""
    text = (
        value.decode(errors="replace") if isinstance(value, bytes) else "" if value != value else str(value)
    )
    whole = _WHOLE_NUMBER.fullmatch(text := text.strip())
    if whole and whole[1]:
        return str(int(whole[1]))
    return str(int(float(text))) if whole and float(text).is_integer() else text


def _flags(source: Source, rows: Array, key: str, values: Array) -> Array:
    if values.dtype == bool:
        return _single(source, key, values)
    codes, texts = _factorised(_single(source, key, values))
    meanings = [_FLAGS.get(text.lower()) for text in texts]
    if None in meanings:
        wrong = meanings.index(None)
        raise source.fault(
            f"column {key} holds {texts[wrong]!r}, not true, false, 1 or 0.", rows[(codes == wrong).argmax()]
        )
    return np.array(meanings)[codes]


def _maybe_flags(values: Array) -> Array:
    codes, texts = _factorised(values)
    return np.array([_FLAGS.get(text.lower(), False) for text in texts])[codes]


def _labels(source: Source, rows: Array, key: str, values: Array) -> tuple[Array, list[str]]:
    codes, texts = _factorised(_single(source, key, values))
    if "" in texts:
        raise source.fault(f"column {key} is empty.", rows[(codes == texts.index("")).argmax()])
    return codes, texts


def _ranked(codes: Array, texts: list[str]) -> tuple[Array, list[str]]:
    ranks = {text: rank for rank, text in enumerate(sorted(sorted(set(texts)), key=natural))}
    return np.array([ranks[text] for text in texts])[codes], list(ranks)


def _demonstrators(source: Source, rows: Array, keyed: list[tuple[str, Any]]) -> tuple[Array, list[Any]]:
    if len(keyed) > 1 or (keyed[0][1].dtype == bool and "/" in keyed[0][0]):
        # A mask for each demonstrator. Rows in none are the file's own.
        masks = np.array([_flags(source, rows, *pair) for pair in keyed])
        if (twice := masks.sum(axis=0) > 1).any():
            both = [key for (key, _), mask in zip(keyed, masks, strict=True) if mask[twice.argmax()]]
            raise source.fault(
                f"it is in {' and '.join(both)}. Name masks that do not overlap.", rows[twice.argmax()]
            )
        masked = np.where(masks.any(axis=0), masks.argmax(axis=0), len(keyed))
        return masked, [*(key.rpartition("/")[2] for key, _ in keyed), None]
    # Ann, ann and ann. are one person, whose episodes must not fall apart over a spelling.
    codes, texts = _labels(source, rows, *keyed[0])
    spelling: dict[str, str] = {}
    settled = {
        text: spelling.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), text)
        for text in sorted(texts)
    }
    return _ranked(codes, [settled[text] for text in texts])


def _times(source: Source, rows: Array, key: str, values: Array) -> Array:
    values = _single(source, key, values)
    if values.dtype.kind in "OSU":
        codes, texts = _factorised(values)
        moments = np.array([_moment(text) for text in texts])[codes]
    else:
        moments = values.astype(np.float64)
    if not np.isfinite(moments).all():
        wrong = int(np.isfinite(moments).argmin())
        raise source.fault(
            f"the time {str(values[wrong])!r} is neither a number nor like 2026-01-31 12:00:00.", rows[wrong]
        )
    return moments


def _moment(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
