"""Demonstrators who, taken together, act at random. Only who did what tells ice from firm ground."""

import numpy as np

from af_envs.arrays import Array
from af_envs.chance.rules import LAWN, SURFACES, Rules
from af_envs.simulator import Demonstrator
from af_envs.tabular.demonstrator import TableDemonstrator, greedy, normalised

_CREATURES = 8
_STEPS = 60
_REDEALS = 50
_ON_BRIDGES = 3  # times as many episodes start there, since few walks get that far


def demonstrators_of(rules: Rules, rng: np.random.Generator) -> dict[str, Demonstrator]:
    """In each state, each action is the habit of one creature, and the other four act at random.

    `hasty` takes the way that would be the shortest if nothing slipped, so lucky runs are in the logs.
    """
    dry, allowed = rules.mdp(slip=0.0), ~rules.on(LAWN)[rules.landings]
    moving = allowed & (rules.landings != np.arange(len(allowed))[:, None])
    habits = (_dealt(rules.landings, rng) == np.arange(_CREATURES)[:, None, None]) & moving
    anywhere = ~(dry.terminal | rules.on(LAWN)) * np.where(rules.on(SURFACES), _ON_BRIDGES, 1.0)
    creatures = {
        f"habit-{number}": TableDemonstrator(
            normalised(np.where(own.any(axis=1, keepdims=True), own, allowed)), anywhere, _STEPS
        )
        for number, own in enumerate(habits)
    }
    return {"hasty": TableDemonstrator(_shortest_way(rules, allowed), dry.start, 4 * _STEPS), **creatures}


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
    steps = np.where(rules.on("G"), 0.0, np.inf)
    while True:
        after = np.where(allowed, steps[rules.landings], np.inf)
        steps, previous = np.minimum(steps, after.min(axis=1) + 1), steps
        if np.array_equal(steps, previous):
            return normalised(greedy(-after) * allowed)
