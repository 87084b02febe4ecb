"""Agents by name: a built-in one, or `package.module:Class`."""

import difflib
import importlib
import inspect
from pathlib import Path
from typing import Any

from af_agents.errors import AgentError, require_agents_extra
from af_agents.interface import Agent

_BUILT_IN = {
    "afscq": "af_agents.afscq:AFSCQ",
    "afscq-paper": "af_agents.afscq:PaperAFSCQ",
    "afscq-diverse": "af_agents.afscq_diverse:DiverseAFSCQ",
    "afscq-probed": "af_agents.afscq_probed:ProbedAFSCQ",
    "nocert": "af_agents.afscq:NoCert",
    "nn": "af_agents.afscq:NearestNeighbour",
    "bco": "af_agents.rivals.cloning:BCO",
    "scql": "af_agents.scql:SCQL",
    "bc": "af_agents.rivals.cloning:BC",
    "iql": "af_agents.rivals.iql:IQL",
    "cql": "af_agents.rivals.cql:CQL",
    "random": "af_agents.uniform:Uniform",
}


def agent_names() -> list[str]:
    """The names of the built-in agents."""
    return list(_BUILT_IN)


def make_agent(name: str, /, **settings: Any) -> Agent:
    """A new, unfitted agent. The settings are its constructor's keyword arguments."""
    agent_class = _find_class(name)
    try:
        inspect.signature(agent_class).bind(**settings)
    except TypeError as error:
        raise AgentError(
            f"{name} cannot be built with the settings {settings}: {error}. "
            "Settings are the constructor's keyword arguments, and each needs a default."
        ) from error
    return agent_class(**settings)


def load_agent(path: str | Path) -> Agent:
    """A built-in agent from the file that its `save` wrote."""
    require_agents_extra("Loading an agent")
    from af_agents.checkpoint import read_checkpoint

    name, settings, state = read_checkpoint(Path(path))
    # A file must never choose what gets imported.
    if name not in _BUILT_IN:
        raise AgentError(f"{path} holds the unknown agent {name!r}. A newer af-envs may read it.")
    agent: Any = make_agent(name, **settings)
    agent.state = state
    return agent


def _find_class(name: str) -> type[Agent]:
    if name in _BUILT_IN and name != "random":
        require_agents_extra(f"The agent {name}")
    module_name, _, class_name = _BUILT_IN.get(name, name).partition(":")
    module_name = module_name.removesuffix(".py")
    if not class_name or not all(part.isidentifier() for part in module_name.split(".")):
        guesses = difflib.get_close_matches(name, _BUILT_IN, n=1)
        raise AgentError(
            f"There is no agent {name!r}. {f'Did you mean {guesses[0]}? ' if guesses else ''}"
            f"Built in: {', '.join(_BUILT_IN)}. Name your own as package.module:Class."
        )
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise AgentError(
            f"Cannot import the agent {name}: {error}. Install that module, or run from its folder."
        ) from error
    found = getattr(module, class_name, None)
    if not inspect.isclass(found):
        raise AgentError(f"{module_name} has no class {class_name!r}. Name an agent as package.module:Class.")
    if not issubclass(found, Agent):
        raise AgentError(f"{name} is no agent: it needs fit(data, grounding, seed) and act(observation).")
    return found
