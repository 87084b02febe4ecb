"""Plays evaluation episodes, and keeps what the metrics need of them."""

from dataclasses import dataclass, field

from af_agents.interface import Agent, Auditable, Encoding, Resettable
from af_bench.actions import checked_action
from af_bench.arena import Arena
from af_datasets.collection import FIRST_EVALUATION_SEED
from af_datasets.types import Action, Array

_EPISODES_PER_SEED = 100_000


@dataclass
class Rollout:
    states: list[Array]  # one more than there are steps
    actions: list[Action] = field(default_factory=list)
    aims: list[int | None] = field(default_factory=list)
    latents: list[Array] = field(default_factory=list)  # of each step's result, if the agent encodes
    total_reward: float = 0.0
    success: bool | None = None


def evaluation_seed(seed: int, episode: int) -> int:
    return FIRST_EVALUATION_SEED + seed * _EPISODES_PER_SEED + episode


def play(arena: Arena, agent: Agent, env_seed: int) -> Rollout:
    env, simulator = arena.env, arena.simulator
    auditable = agent if isinstance(agent, Auditable) else None
    encoding = agent if isinstance(agent, Encoding) else None
    if isinstance(agent, Resettable):
        agent.reset()
    observation, _ = env.reset(seed=env_seed)
    rollout, done = Rollout([simulator.get_state()]), False
    while not done:
        action = checked_action(agent.act(observation), env.action_space)
        rollout.actions.append(action)
        rollout.aims.append(auditable.chosen_successor() if auditable else None)
        observation, reward, terminated, truncated, info = env.step(action)
        rollout.states.append(simulator.get_state())
        if encoding:
            rollout.latents.append(encoding.encode(observation[None])[0])
        rollout.total_reward += float(reward)
        rollout.success = info.get("is_success")
        done = terminated or truncated
    return rollout
