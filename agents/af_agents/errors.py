"""Errors that a user can fix."""

import warnings
from importlib.util import find_spec


class AgentError(Exception):
    """An agent cannot be built, fitted, loaded or run as asked. The message says what to do."""


class NotIdentifiableWarning(UserWarning):
    """The data do not determine what was asked for: so many latent actions, or what is controllable."""


class GraphWarning(UserWarning):
    """An agent's graph is empty or falls apart, so it can plan little."""


class UnusedSettingWarning(UserWarning):
    """A setting was given, and had no effect on this dataset or beside the other settings."""


def warn_unused(setting: str, given: object, reason: str) -> None:
    warnings.warn(f"{setting}={given} had no effect: {reason}.", UnusedSettingWarning, stacklevel=2)


def require_rewards(agent: str, has_rewards: bool) -> None:
    if not has_rewards:
        raise AgentError(f"{agent} plans for rewards, and this dataset has none. bco needs none.")


def require_agents_extra(purpose: str) -> None:
    missing = [name for name in ("torch", "safetensors") if find_spec(name) is None]
    if missing:
        raise AgentError(
            f"{purpose} needs the `agents` extra ({', '.join(missing)} not found). "
            "In your af-envs checkout, run: pip install -c constraints.txt '.[agents]'"
        )
