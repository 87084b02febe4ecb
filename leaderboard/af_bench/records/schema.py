"""The schemas of result.json and submission.json, and a reader that trusts neither."""

import codecs
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError, create_model

from af_bench.errors import RejectedError
from af_bench.metrics.measure import METRICS
from af_bench.records.results import LARGEST_SEED
from af_bench.records.tracks import TRACKS
from af_datasets.tasks.criteria import LabelsIn
from af_datasets.tasks.pins import Origin

FORMAT_VERSION = 3
FILE_NAME = "submission.json"
LARGEST_BYTES = 2_000_000
LONGEST_TEXT = 300
MOST_ONLINE_STEPS = 10**15
_MOST_KEYS = 70_000  # since each can be an error, and an error takes a kilobyte


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it must be one line of printable text")
    return text


def web_link(text: str) -> str:
    if not re.fullmatch(r"https?://\S+", text, re.IGNORECASE) or not urlsplit(text).hostname:
        raise ValueError("it must be an http or https link")
    return text


def _known_track(name: str) -> str:
    if name not in TRACKS:
        raise ValueError(f"it must be one of {', '.join(TRACKS)}")
    return name


def _never_stated(_: bool) -> bool:
    raise ValueError("a file may not have this key")


Text = Annotated[str, Field(max_length=LONGEST_TEXT), AfterValidator(_one_line)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Share = Annotated[float, Field(ge=0, le=1 + 1e-9)] | None
Figure = Annotated[float, Field(gt=-1e12, lt=1e12)]
Amount = Annotated[float, Field(ge=0, lt=1e12)]
Count = Annotated[int, Field(ge=0, le=LARGEST_SEED)]
SetByUpgrade = Annotated[bool, Field(exclude=True), AfterValidator(_never_stated)]


class Strict(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True
    )


class _FirstMetrics(Strict):
    """Those that every record has. A new metric needs no line here."""

    return_: Figure | None = Field(alias="return")
    score: Figure | None
    success_rate: Share
    violation_proxy: Share
    violation_proxy_latent: Share
    reachability_precision: Share
    reachability_recall: Share
    chosen_edge_precision: Share
    kernel_error: Share
    policy_error: Share
    label_accuracy: Share
    labels_used: Amount
    probes_used: Amount
    controller_used: bool


if TYPE_CHECKING:
    _Metrics = _FirstMetrics
else:
    _FIRST = {field.alias or name for name, field in _FirstMetrics.model_fields.items()}
    _LATER = {
        key: (Share if metric.share else Figure | None, None)
        for key, metric in METRICS.items()
        if key not in _FIRST
    }
    _Metrics = create_model("_Metrics", __base__=_FirstMetrics, **_LATER)


class SeedRecord(_Metrics):
    seed: Count
    return_std: Amount | None
    diagnostics: dict[Text, float | None]
    fit_seconds: Amount
    evaluation_seconds: Amount
    adapts: bool | None = None
    validation_episodes: Count = 0
    earlier_tests: Count = 0


class RunRecord(_Metrics):
    format_version: Literal[1, 2, 3]
    agent: Text
    dataset: Text
    track: Annotated[str, AfterValidator(_known_track)]
    intervals: dict[Text, tuple[float, float] | None]
    seeds: Annotated[list[SeedRecord], Field(min_length=1, fail_fast=True)]
    episodes_per_seed: Count
    labels_allowed: Count | None
    probes_allowed: Count
    settings: dict[Text, JsonValue]
    dataset_sha256: Sha256
    ground_truth_sha256: Sha256
    dataset_origin: Origin
    versions: dict[Text, Text]
    hardware: dict[Text, Text]
    device: Text
    adapts: bool | None = None
    validation_episodes: Count = 0
    seeds_missing: list[Count] = Field([], fail_fast=True)
    earlier_tests: Count = 0
    source_sha256: Sha256 | None = None
    labels_in: LabelsIn = "steps"
    adapt_allowed: bool = False
    hide_rewards: bool = False
    hide_ids: bool = False
    outside_data: Text | None = None
    online_steps: Annotated[int, Field(ge=0, le=MOST_ONLINE_STEPS)] = 0
    budget_unscaled: SetByUpgrade = False  # a small variant had the label budget of the whole dataset
    precision_on_any_edges: SetByUpgrade = False  # it states a precision however few edges were audited


class Submission(Strict):
    format_version: Literal[1, 2, 3]
    method: Annotated[str, Field(min_length=1, max_length=60), AfterValidator(_one_line)]
    description: Text
    code: Annotated[Text, AfterValidator(web_link)] | None  # None only for a built-in agent
    suite: Text
    results: Annotated[list[RunRecord], Field(fail_fast=True)]
    curve: list[RunRecord] = Field([], fail_fast=True)  # at other label budgets
    outdated: SetByUpgrade = False  # it or one of its runs was stored in format 1


RecordT = TypeVar("RecordT", bound=Strict)


def read(kind: type[RecordT], path: Path) -> tuple[RecordT, bytes]:
    """The record as stored, and the very bytes that it was parsed from. submissions.reading upgrades it."""
    try:
        if not path.is_file():
            raise RejectedError(f"{path} is not a file.")
        if path.stat().st_size > LARGEST_BYTES:
            raise RejectedError(f"{path} is larger than {LARGEST_BYTES:,} bytes.")
        stored = path.read_bytes()
        if stored.count(b":") > _MOST_KEYS:
            raise RejectedError(f"{path} has more than {_MOST_KEYS:,} keys.")
        return parsed(kind, stored), stored
    except OSError as error:
        raise RejectedError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        raise RejectedError(f"{path} is malformed: {explained(error)}") from error


def parsed(kind: type[RecordT], stored: bytes) -> RecordT:
    return kind.model_validate_json(stored.removeprefix(codecs.BOM_UTF8))


def explained(error: ValidationError) -> str:
    problems = error.errors(include_url=False, include_context=False, include_input=False)
    if any(p["loc"][-1:] == ("format_version",) and p["type"] == "literal_error" for p in problems):
        return "this release does not read its format_version. A newer af-envs may read it."
    where = ".".join(map(str, problems[0]["loc"]))[:100]
    return f"{f'{where!r}: ' if where else ''}{problems[0]['msg'].removeprefix('Value error, ')}."
