"""Demonstrators who, taken together, act at random. Only who did what tells ice from firm ground."""

import numpy as np
from scipy import sparse

from af_envs.arrays import Array
from af_envs.chance.rules import LAWN, SURFACES, Rules
from af_envs.tabular.demonstrator import TableDemonstrator, greedy, normalised
from af_envs.tabular.mdp import FiniteMDP

_CREATURES = 8
_STEPS, _HASTY_STEPS = 60, 240
_ROUNDS = 8
_REDEALS = 50
_ON_BRIDGES = 3  # times as many visits are wanted there, where a fall tells ice from firm ground


def demonstrators_of(rules: Rules, mdp: FiniteMDP, rng: np.random.Generator) -> dict[str, TableDemonstrator]:
    """In each state, each action is the habit of one creature, and the other four act at random.

    `hasty` takes the way that would be the shortest if nothing slipped, so lucky runs are in the logs.
    """
    dry, allowed = rules.mdp(slip=0.0), ~rules.on(LAWN)[rules.landings]
    moving = allowed & (rules.landings != np.arange(len(allowed))[:, None])
    habits = (_dealt(rules.landings, rng) == np.arange(_CREATURES)[:, None, None]) & moving
    wanted = ~(dry.terminal | rules.on(LAWN)) * np.where(rules.on(SURFACES), _ON_BRIDGES, 1.0)
    policies = (normalised(np.where(own.any(axis=1, keepdims=True), own, allowed)) for own in habits)
    creatures = {
        f"habit-{number}": TableDemonstrator(policy, _starts(mdp, policy, wanted), _STEPS)
        for number, policy in enumerate(policies)
    }
    return {"hasty": TableDemonstrator(_shortest_way(rules, allowed), dry.start, _HASTY_STEPS), **creatures}


def _starts(mdp: FiniteMDP, policy: Array, wanted: Array) -> Array:
    """More episodes start where walks seldom lead. Habits on both sides can turn a creature from a square."""
    sources = np.indices(mdp.successors.shape)[0].ravel()
    chances = (policy[..., None] * mdp.chances * ~mdp.terminal[mdp.successors]).ravel()
    step = sparse.csr_array((chances, (mdp.successors.ravel(), sources)), (len(wanted),) * 2)
    starts = wanted
    for _ in range(_ROUNDS):
        visits = starts
        for _ in range(_STEPS - 1):
            visits = starts + step @ visits
        starts = starts * wanted / np.maximum(visits, 1e-12)
    # Whole numbers, so that no processor's rounding shows in the data.
    return np.ceil(starts / starts.max() * 1000 - 1e-6)


def _dealt(landings: Array, rng: np.random.Generator) -> Array:
    """Whose habit each action is in each state. Habits that step to and fro for ever are dealt again."""
    states, actions = landings.shape
    owners, redeal = np.zeros_like(landings), np.ones(states, dtype=bool)
    for _ in range(_REDEALS):
        owners[redeal] = rng.random((redeal.sum(), _CREATURES)).argsort(axis=1)[:, :actions]
        returns = landings[landings] == np.arange(states)[:, None, None]
        trapped = (returns & (owners[landings] == owners[..., None])).any(axis=2)
        redeal = (trapped & (landings > np.arange(states)[:, None])).any(axis=1)
    return owners


def _shortest_way(rules: Rules, allowed: Array) -> Array:
    after = np.where(allowed, rules.steps_left(allowed)[rules.landings], np.inf)
    return normalised(greedy(-after) * allowed)
