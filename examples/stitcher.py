"""A whole submission. It plans on the logged steps, and copies the labelled action that moves alike."""

import numpy as np
from scipy.spatial import KDTree

from af_datasets import ActionFreeData, Grounding
from af_datasets.types import Action, Array


class Stitcher:
    def __init__(self, discount: float = 0.95) -> None:  # --set discount=0.9 arrives here
        self.discount = discount

    def fit(self, data: ActionFreeData, grounding: Grounding, seed: int) -> None:
        data = data.observed  # an imported log's last steps may have no next observation
        self.observations = np.asarray(data.observations)
        states, state_of_row = np.unique(self.observations, axis=0, return_inverse=True)
        starts, ends = state_of_row[data.rows], state_of_row[data.rows + 1]
        values = np.zeros(len(states))
        for _ in range(200):
            worth = data.rewards + self.discount * ~data.terminations * values[ends]
            values = np.full(len(states), data.rewards.min() / (1 - self.discount))
            np.maximum.at(values, starts, worth)

        # The best logged step out of each state.
        by_worth = np.argsort(-worth, kind="stable")
        best = by_worth[np.unique(starts[by_worth], return_index=True)[1]]
        self.places, self.aims = KDTree(states[starts[best]]), data.rows[best] + 1

        # Reading the labels spends them, and the result says so.
        labels = grounding.labels
        self.moves, self.actions = KDTree(labels.next_observations - labels.observations), labels.actions

    def act(self, observation: Array) -> Action:
        self.aim = int(self.successors(observation)[0])
        return self.action_toward(observation, self.aim)

    # The rest is optional. It lets the harness measure the precision of the agent's edges.

    def successors(self, observation: Array) -> Array:
        return self.aims[[self.places.query(observation)[1]]]

    def action_toward(self, observation: Array, row: int) -> Action:
        return self.actions[self.moves.query(self.observations[row] - observation)[1]]

    def chosen_successor(self) -> int:
        return self.aim
