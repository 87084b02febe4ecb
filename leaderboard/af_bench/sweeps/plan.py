"""A sweep's config file, and the jobs that it asks for."""

import hashlib
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from af_agents import make_agent
from af_bench.errors import BenchError
from af_bench.records.folders import folder_for
from af_datasets.tasks import catalog, task_if_any

Count = Annotated[int, Field(ge=0, lt=2**32)]


class Job(BaseModel, frozen=True):
    """One seed of one agent on one dataset."""

    agent: str
    dataset: str
    seed: int
    labels: int | None
    probes: int | None
    device: str
    settings: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.agent} on {self.dataset}, seed {self.seed}"

    def file(self, out: Path) -> Path:
        """Named after all that the job asks for, so that a changed setting is not taken for finished."""
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:10]
        return folder_for(out, self.dataset, self.agent) / f"seed-{self.seed}.{digest}.json"


class _Config(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    agents: Annotated[list[str], Field(min_length=1)]
    datasets: Annotated[list[str], Field(min_length=1)]
    seeds: Annotated[list[Count], Field(min_length=1)] = [0, 1, 2]
    labels: Count | None = None
    probes: Count | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    settings: dict[str, dict[str, Any]] = {}


def read_jobs(path: Path) -> list[Job]:
    """Names and settings are checked now, and not hours into the sweep."""
    config = _read(path)
    if strangers := set(config.settings) - set(config.agents):
        raise BenchError(f"{path} has settings for {strangers.pop()}, which is not among its agents.")
    settings = {agent: dict(sorted(config.settings.get(agent, {}).items())) for agent in config.agents}
    for agent, own in settings.items():
        make_agent(agent, **own)
    shared = config.model_dump(include={"labels", "probes", "device"})
    return [
        Job(agent=agent, dataset=dataset, seed=seed, settings=own, **shared)
        for dataset in dict.fromkeys(found for pattern in config.datasets for found in _matching(pattern))
        for agent, own in settings.items()
        for seed in dict.fromkeys(config.seeds)
    ]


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
