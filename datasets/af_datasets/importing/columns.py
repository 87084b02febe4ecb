"""A table's arrays as one column a role, all of one length, whatever container they came from."""

import re
import unicodedata
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from af_datasets.frames import Frames
from af_datasets.importing.logs import Log, Request, Source, natural
from af_datasets.importing.names import FLAG_ROLES, MAYBE_FLAG, VECTOR_ROLES, fits
from af_datasets.importing.pictures import as_frames
from af_datasets.importing.tables import Roles, Table
from af_datasets.types import Array

_FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "f", "no", "n", ""), False
)
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,100})(?:[.,]0*)?|\d\.\d+e\+\d+", re.IGNORECASE)


@dataclass
class Columns:
    """A row's reward, action and flags belong to the step that leaves its observation.

    There is always `row`, each row's place in the source, and a column for every flag. `episode` and
    `demonstrator` are ranks. Unused flags and ids go by `?` and their key.
    """

    source: Source
    arrays: dict[str, Any]
    given: set[str]  # the roles that the table has
    per_step: set[str]  # those that came with one row fewer than the observations
    demonstrators: list[str | None]

    def __getitem__(self, role: str) -> Any:
        return self.arrays[role]

    def __len__(self) -> int:
        return len(self["row"])

    @property
    def flagged(self) -> Array:
        return self["terminated"] | self["truncated"] | self["done"]

    def take(self, rows: Array) -> "Columns":
        return replace(self, arrays={role: picked(values, rows) for role, values in self.arrays.items()})


def picked(values: Any, rows: Array | slice) -> Any:
    return values.subset(rows) if isinstance(values, Frames) else values[rows]


def columns_of(table: Table, roles: Roles, log: Log, request: Request) -> Columns:
    rows, loaded = table.read(log, roles)
    source, count, unused = table.source, len(rows), loaded.pop("unused")
    if not count or not all(part.shape and np.prod(part.shape) for part in loaded["obs"]):
        raise source.fault("it holds no observations.")
    # Where the steps are one fewer than the observations, the last row holds the final observation.
    steps = [role for role in ("reward", "action") if role in loaded] or set(FLAG_ROLES) & set(loaded)
    has_final = any(part.shape[:1] == (count - 1,) for role in steps for part in loaded[role])
    columns = Columns(source, {"row": rows}, set(loaded), set(), [table.demonstrator])

    def fitted(role: str, key: str, values: Any) -> Any:
        if not values.shape and role in (*FLAG_ROLES, "episode", "demonstrator"):
            whole = np.repeat(values, count)
            if role in FLAG_ROLES:  # an episode's one flag is that of its last step
                whole[np.arange(count) != count - 1 - has_final] = 0
            return whole
        if has_final and role != "obs" and values.shape[:1] == (count - 1,):
            columns.per_step.add(role)
            filler = np.zeros((1, *values.shape[1:]), values.dtype)
            return np.concatenate(
                [values, filler if role in (*FLAG_ROLES, "reward", "action") else values[-1:]]
            )
        if values.shape[:1] != (count,):
            raise source.fault(f"{key} has {next(iter(values.shape), 0):,} rows where {count:,} are needed.")
        return values

    for role, parts in loaded.items():
        keyed = [
            (table.keys[at], fitted(role, table.keys[at], part))
            for at, part in zip(roles[role], parts, strict=True)
        ]
        if role in VECTOR_ROLES:
            columns.arrays[role] = _vector(source, role, keyed, log, request)
        elif role in FLAG_ROLES:
            columns.arrays[role] = np.any([_flags(source, rows, *pair) for pair in keyed], axis=0)
        elif role == "demonstrator":
            columns.arrays[role], columns.demonstrators = _demonstrators(source, rows, keyed)
        else:
            convert = {"episode": _episodes, "time": _times}.get(role, _numbers)
            columns.arrays[role] = convert(source, rows, *keyed[0])
    for at, values in zip(roles["unused"], unused, strict=True):
        codes, texts = _factorised(
            np.resize(values, count) if len(values) == count else np.append(values, values[-1:])
        )
        is_flag = fits(MAYBE_FLAG.pattern, table.keys[at])
        meanings = np.array([_FLAGS.get(text.lower(), False) for text in texts])
        columns.arrays[f"?{table.keys[at]}"] = meanings[codes] if is_flag else codes
    for role in FLAG_ROLES:
        columns.arrays.setdefault(role, np.zeros(count, dtype=bool))
    if "discount" in columns.given and "terminated" not in columns.given:
        columns.arrays["terminated"] = columns["discount"] == 0
    if has_final:
        columns["final"][-1] = True
        columns.given.add("final")
    return columns


def _vector(source: Source, role: str, keyed: list[tuple[str, Any]], log: Log, request: Request) -> Any:
    for key, values in keyed:
        if values.dtype.kind not in "biuf":
            raise source.fault(f"{key} holds text or objects, and not only numbers.")
    parts = [values if role == "action" else as_frames(values, log, request) for _, values in keyed]
    if len(parts) == 1:
        return parts[0]
    if not any(part.ndim == 4 and part.dtype == np.uint8 for part in parts):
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


def _labels(source: Source, rows: Array, key: str, values: Array) -> tuple[Array, list[str]]:
    codes, texts = _factorised(_single(source, key, values))
    if "" in texts:
        raise source.fault(f"column {key} is empty.", rows[(codes == texts.index("")).argmax()])
    return codes, texts


def _ranked(codes: Array, texts: list[str]) -> tuple[Array, list[str]]:
    ranks = {text: rank for rank, text in enumerate(sorted(sorted(set(texts)), key=natural))}
    return np.array([ranks[text] for text in texts])[codes], list(ranks)


def _episodes(source: Source, rows: Array, key: str, values: Array) -> Array:
    return _ranked(*_labels(source, rows, key, values))[0]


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
