"""A sweep's config file, and the jobs that it asks for."""

import hashlib
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from af_bench.errors import BenchError
from af_bench.records.folders import folder_for, folder_name
from af_bench.records.results import DECLARED, HIDDEN
from af_bench.records.schema import MOST_ONLINE_STEPS, Text
from af_bench.running.recipe import Recipe, Traits
from af_bench.suites import budgets_of, parts_of, suite_runs
from af_bench.sweeps.grid import Settings, configurations, spelled
from af_datasets import DatasetError
from af_datasets.loading.obtaining import Stored
from af_datasets.storage.minari_files import METADATA_FILE
from af_datasets.tasks.criteria import LabelsIn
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
    labels_in: LabelsIn | None
    hide_rewards: bool
    hide_ids: bool
    outside_data: str | None
    online_steps: int | None
    settings: dict[str, Any]
    source_sha256: str | None
    copy_hashes: tuple[str, ...]  # of a user's dataset, which can be made anew under its id
    variant: str  # what tells this configuration from the agent's others, such as labels=64

    @property
    def name(self) -> str:
        return f"{self.agent} {self.variant}".strip()

    def __str__(self) -> str:
        return f"{self.name} on {self.dataset}, seed {self.seed}"

    def file(self, out: Path) -> Path:
        """Named after all that the job asks for, so that an edited agent is not taken for finished."""
        folder = folder_for(out, self.dataset, self.agent)
        if self.variant:
            folder /= f"{folder_name(self.variant)[:100]}.{_digest(self.variant)[:4]}"
        return folder / f"seed-{self.seed}.{_digest(self.model_dump_json())}.json"


class _Config(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    agents: Annotated[list[str], Field(min_length=1)]
    datasets: list[str] = []
    suite: str | None = None
    instances: Annotated[list[Count], Field(min_length=1)] | None = None
    seeds: Annotated[list[Count], Field(min_length=1)] = [0, 1, 2]
    labels: _Counts | None = None
    probes: Count | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    adapt: bool = False
    labels_in: LabelsIn | None = None
    hide_rewards: bool = False
    hide_ids: bool = False
    outside_data: Text | None = None
    online_steps: Annotated[int, Field(ge=0, le=MOST_ONLINE_STEPS)] | None = None
    settings: dict[str, Settings | list[Settings]] = {}


def read_jobs(path: Path) -> list[Job]:
    """Names and settings are checked now, and not hours into the sweep."""
    config = _read(path)
    if strangers := set(config.settings) - set(config.agents):
        raise BenchError(f"{path} has settings for {strangers.pop()}, which is not among its agents.")
    if bool(config.datasets) == bool(config.suite):
        raise BenchError(f"{path} must name either datasets or a suite.")
    if misplaced := config.model_fields_set & {"seeds" if config.suite else "instances"}:
        raise BenchError(
            f"{path} cannot have {misplaced.pop()}: seeds go with datasets, and instances with a suite."
        )
    methods = [method for agent in dict.fromkeys(config.agents) for method in _methods(agent, config)]
    shared = config.model_dump(include={"probes", "device", "adapt", "labels_in", *HIDDEN, *DECLARED})
    jobs = []
    for dataset, seeds, own_budgets in _datasets(config):
        hashes = _hashes(dataset)
        for traits, settings, named in methods:
            budgets = [*dict.fromkeys(config.labels or (not traits.uses_actions and own_budgets) or [None])]
            own = {"agent": traits.name, "settings": settings, "source_sha256": traits.source_sha256}
            for labels, seed in product(budgets, seeds):
                variant = " ".join(named + [f"labels={labels}"] * (len(budgets) > 1))
                place = {"dataset": dataset, "copy_hashes": hashes, "seed": seed, "labels": labels}
                jobs.append(Job.model_validate(shared | own | place | {"variant": variant}))
    return jobs


def _datasets(config: _Config) -> list[tuple[str, Sequence[int], Sequence[int | None]]]:
    """Each with its seeds, and with its label budgets if its suite has several."""
    if config.suite:
        parts = parts_of(suite_runs(config.suite, config.instances), each_budget=False)
        return [(part.dataset, part.seeds, budgets_of(part.task)) for part in parts]
    found = dict.fromkeys(dataset for pattern in config.datasets for dataset in _matching(pattern))
    return [(dataset, list(dict.fromkeys(config.seeds)), ()) for dataset in found]


def _methods(agent: str, config: _Config) -> list[tuple[Traits, Settings, list[str]]]:
    """Each configuration of the agent, with the settings that tell it from the others."""
    every = configurations(agent, config.settings.get(agent, {}))
    keys = {key for settings in every for key in settings}
    varied = {key for key in keys if len({spelled(settings.get(key)) for settings in every}) > 1}
    for settings in every[1:]:
        Recipe(agent, settings).build()
    traits = Recipe(agent, every[0]).traits()
    return [
        (traits, settings, [f"{key}={spelled(value)}" for key, value in settings.items() if key in varied])
        for settings in every
    ]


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
