"""What all built-in agents share: checked settings and labels, one fitted state, and saving."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from threadpoolctl import ThreadpoolController

from af_agents.common.checkpoint import write_checkpoint
from af_agents.errors import AgentError, require_agents_extra, warn_unused
from af_datasets.types import Grounding, Labels

Count = Annotated[int | None, Field(ge=1)]  # None leaves it to the stage


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def applying(settings: type[Settings], **conditions: bool) -> dict[str, bool]:
    """For `warn_of_unused`: all of these settings have an effect, but some only under a condition."""
    return dict.fromkeys(settings.model_fields, True) | conditions


def single_threaded() -> AbstractContextManager[object]:
    """As torch's do, NumPy's sums depend on how threads split them, and so on the machine's cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes longer than acting does."""
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)

    return ThreadpoolController()


SettingsT = TypeVar("SettingsT", bound=Settings)
StateT = TypeVar("StateT")


class Baseline(Generic[SettingsT, StateT]):
    name: ClassVar[str]
    defaults: SettingsT

    def __init__(self, **settings: Any) -> None:
        known = self.defaults.model_dump()
        if unknown := sorted(set(settings) - set(known)):
            raise AgentError(
                f"{self.name} has no setting {unknown[0]!r}. It has: {', '.join(known) or 'none at all'}."
            )
        try:
            self.settings = self.defaults.model_validate(known | settings)
        except ValidationError as error:
            first = error.errors()[0]
            raise AgentError(
                f"{self.name} cannot take {first['loc'][0]}={first['input']!r}. {first['msg']}."
            ) from error
        self.state: StateT | None = None
        if getattr(self.settings, "has_own_encoder", False) and not getattr(self, "outside_data", None):
            self.outside_data = f"the weights of {self.settings.model_dump()['encoder']}"

    @property
    def fitted(self) -> StateT:
        if self.state is None:
            raise AgentError(f"{self.name} has not been fitted: call fit first, or use load_agent.")
        return self.state

    def warn_of_unused(self, applicable: Mapping[str, bool]) -> None:
        """Warns of each setting that was changed and does not apply. A fork may have its own use for one."""
        reason = f"on this dataset, with these settings, no stage of {self.name} takes it"
        for name, default in self.defaults if self.is_built_in() else ():
            if not applicable.get(name, True) and (given := getattr(self.settings, name)) != default:
                warn_unused(name, given, reason)

    @classmethod
    def is_built_in(cls) -> bool:
        """And no fork. A built-in agent learns nothing after `fit`, so its copies can share its state."""
        return "name" in vars(cls) and cls.__module__ == module_of(cls.name)

    @classmethod
    def checkpoint_name(cls) -> str:
        """A built-in agent's name. A subclass or a copy gets its class's, so that it never loads as ours."""
        return cls.name if cls.is_built_in() else f"{cls.__module__}:{cls.__qualname__}"

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `load_agent` reads."""
        require_agents_extra("Saving an agent")
        write_checkpoint(
            Path(path), self.checkpoint_name(), self.settings.model_dump(mode="json"), self.fitted
        )


@dataclass
class Tally:
    """A planner's steps so far. Like a random generator, it runs on from one episode to the next."""

    steps: int = 0
    fallbacks: int = 0  # also seeds the next fallback's draw


def module_of(agent: str) -> str:
    """Where the built-in agent of this name is defined."""
    return f"af_agents.algorithms.{agent.replace('-', '_')}"


def required_labels(grounding: Grounding) -> Labels:
    if not grounding.has_action_space:
        raise AgentError("This agent needs an action space and some actions: import the dataset with --env.")
    if len(grounding.labels) == 0:
        raise AgentError(
            "Without labels this agent cannot know which action does what. Allow some with --labels; "
            "imported logs must hold some actions. Where the task has a controller, afscq can take "
            "--set actuator=controller instead."
        )
    return grounding.labels
