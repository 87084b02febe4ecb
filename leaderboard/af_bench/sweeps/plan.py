"""A sweep's config file, and the jobs that it asks for."""

import hashlib
import tomllib
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from af_bench.errors import BenchError
from af_bench.records.folders import folder_for, folder_name
from af_bench.running.recipe import Recipe
from af_bench.sweeps.grid import Settings, configurations, spelled
from af_datasets import DatasetError
from af_datasets.loading.obtaining import Stored
from af_datasets.storage.minari_files import METADATA_FILE
from af_datasets.tasks.lookup import catalog, task_if_any

Count = Annotated[int, Field(ge=0, lt=2**32)]
_Counts = Annotated[
    list[Count],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
]


class Job(BaseModel, frozen=True):
    """One seed of one configuration of an agent on one dataset."""

    agent: str
    dataset: str
    seed: int
    labels: int | None
    probes: int | None
    device: str
    adapt: bool
    settings: dict[str, Any]
    copy_hashes: tuple[str, ...]  # of a user's dataset, which can be made anew under its id
    variant: str  # what tells this configuration from the agent's others, such as labels=64

    @property
    def name(self) -> str:
        return f"{self.agent} {self.variant}".strip()

    def __str__(self) -> str:
        return f"{self.name} on {self.dataset}, seed {self.seed}"

    def file(self, out: Path) -> Path:
        """Named after all that the job asks for, so that a changed setting is not taken for finished."""
        folder = folder_for(out, self.dataset, self.agent)
        if self.variant:
            folder /= f"{folder_name(self.variant)[:100]}.{_digest(self.variant)[:4]}"
        return folder / f"seed-{self.seed}.{_digest(self.model_dump_json())}.json"


class _Config(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    agents: Annotated[list[str], Field(min_length=1)]
    datasets: Annotated[list[str], Field(min_length=1)]
    seeds: Annotated[list[Count], Field(min_length=1)] = [0, 1, 2]
    labels: _Counts | None = None
    probes: Count | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    adapt: bool = False
    settings: dict[str, Settings | list[Settings]] = {}


def read_jobs(path: Path) -> list[Job]:
    """Names and settings are checked now, and not hours into the sweep."""
    config = _read(path)
    if strangers := set(config.settings) - set(config.agents):
        raise BenchError(f"{path} has settings for {strangers.pop()}, which is not among its agents.")
    runs = [run for agent in dict.fromkeys(config.agents) for run in _runs_of(agent, config)]
    datasets = {found: _hashes(found) for pattern in config.datasets for found in _matching(pattern)}
    shared = config.model_dump(include={"probes", "device", "adapt"})
    return [
        Job(dataset=dataset, copy_hashes=hashes, seed=seed, **run, **shared)
        for dataset, hashes in datasets.items()
        for run in runs
        for seed in dict.fromkeys(config.seeds)
    ]


def _runs_of(agent: str, config: _Config) -> list[dict[str, Any]]:
    every = configurations(agent, config.settings.get(agent, {}))
    budgets: list[int | None] = [*dict.fromkeys(config.labels)] if config.labels else [None]
    keys = {key for settings in every for key in settings}
    varied = {key for key in keys if len({spelled(settings.get(key)) for settings in every}) > 1}
    runs = []
    for settings in every:
        Recipe(agent, settings).build()
        named = [f"{key}={spelled(value)}" for key, value in settings.items() if key in varied]
        for labels in budgets:
            variant = " ".join(named + [f"labels={labels}"] * (len(budgets) > 1))
            runs.append({"agent": agent, "settings": settings, "labels": labels, "variant": variant})
    return runs


def _hashes(dataset: str) -> tuple[str, ...]:
    if task_if_any(dataset) is None:
        with suppress(DatasetError):  # a Ray node may have it. If not, its job says so.
            manifest = Stored.obtain(dataset).manifest
            return manifest.content_sha256, manifest.ground_truth_sha256, manifest.files[METADATA_FILE]
    return ()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _read(path: Path) -> _Config:
    try:
        return _Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[-1]
        keys = ", ".join(_Config.model_fields)
        raise BenchError(
            f"{path}, {'.'.join(map(str, first['loc']))}: {first['msg']}. The keys are {keys}."
        ) from error
    except (OSError, ValueError) as error:
        raise BenchError(f"Cannot read {path} as TOML in UTF-8: {error}") from error


def _matching(pattern: str) -> list[str]:
    if "*" not in pattern:
        task_if_any(pattern)
        return [pattern]
    if found := [dataset for dataset in catalog() if fnmatchcase(dataset, pattern)]:
        return found
    raise BenchError(f"No dataset matches {pattern!r}. `afbench list` shows them all.")
