"""The agent interface and the baselines. Only the baselines need the `agents` extra."""

from af_agents.errors import AgentError
from af_agents.interface import Agent, Auditable, Encoding, Reporting, Resettable, Saveable
from af_agents.registry import agent_names, load_agent, make_agent

__all__ = [
    "Agent",
    "AgentError",
    "Auditable",
    "Encoding",
    "Reporting",
    "Resettable",
    "Saveable",
    "agent_names",
    "load_agent",
    "make_agent",
]
