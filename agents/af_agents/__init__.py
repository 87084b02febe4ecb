"""The agent interface and the baselines. Only the baselines need the `agents` extra."""

from af_agents.errors import AgentError, GraphWarning, NotIdentifiableWarning
from af_agents.identify.finite import min_volume
from af_agents.identify.scatter import sufficiently_scattered
from af_agents.interface import Agent, Auditable, Encoding, Labelling, Reporting, Resettable, Saveable
from af_agents.registry import agent_names, load_agent, make_agent

__all__ = [
    "Agent",
    "AgentError",
    "Auditable",
    "Encoding",
    "GraphWarning",
    "Labelling",
    "NotIdentifiableWarning",
    "Reporting",
    "Resettable",
    "Saveable",
    "agent_names",
    "load_agent",
    "make_agent",
    "min_volume",
    "sufficiently_scattered",
]
