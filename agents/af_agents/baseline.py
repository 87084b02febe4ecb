"""What all built-in agents share: checked settings, one fitted state, and saving."""

from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from af_agents.errors import AgentError, require_agents_extra


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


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

    @property
    def fitted(self) -> StateT:
        if self.state is None:
            raise AgentError(f"{self.name} has not been fitted: call fit first, or use load_agent.")
        return self.state

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `load_agent` reads."""
        require_agents_extra("Saving an agent")
        from af_agents.checkpoint import write_checkpoint

        write_checkpoint(Path(path), self.name, self.settings.model_dump(), self.fitted)
