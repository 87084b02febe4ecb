"""Actuate: the real action for a wanted latent move. No method learns this from action-free data alone."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from af_agents.action_spaces import Actions, actions_of
from af_agents.errors import AgentError
from af_agents.latent import Transitions
from af_agents.networks import MLP, regress
from af_agents.stages.latent_control import LatentControl
from af_agents.storable import storable
from af_datasets.types import Action, ActionFreeData, Array, Grounding, Labels

_RIDGE = 1e-3
_DECODER_STEPS = 500


class Actuator(Protocol):
    def __call__(self, source: Array, target: Array) -> Action: ...


@storable
@dataclass(frozen=True)
class RidgeDecoder:
    """The action as a linear function of the move, which a few labels pin down everywhere."""

    weights: Array
    actions: Actions

    @classmethod
    def fit(cls, moves: Array, taken: Array, actions: Actions) -> "RidgeDecoder":
        gram = moves.T @ moves
        penalty = _RIDGE * (np.trace(gram) / len(gram) or 1.0) * np.eye(len(gram))
        return cls(np.linalg.solve(gram + penalty, moves.T @ actions.to_vectors(taken)), actions)

    @classmethod
    def from_labels(cls, transitions: Transitions, grounding: Grounding) -> "RidgeDecoder":
        labels = required_labels(grounding)
        return cls.fit(
            transitions.moves[labels.transitions], labels.actions, actions_of(grounding.action_space)
        )

    @classmethod
    def from_controller(
        cls, transitions: Transitions, data: ActionFreeData, grounding: Grounding
    ) -> "RidgeDecoder":
        """The controller labels the logged moves, so a saved agent does not depend on it."""
        if data.observations.ndim != 2:
            raise AgentError(
                "actuator=controller takes displacements of the state, so it cannot work from pixels."
            )
        displacements = data.observations[data.rows + 1] - data.observations[data.rows]
        taken = np.array([grounding.controller(displacement) for displacement in displacements])
        return cls.fit(transitions.moves, taken, actions_of(grounding.action_space))

    def __call__(self, source: Array, target: Array) -> Action:
        return self.actions.to_action((target - source) @ self.weights)


@storable
@dataclass(frozen=True)
class ControlDecoder:
    """The paper's actuator: a network from the state and the latent control to the action."""

    models: LatentControl
    network: MLP
    actions: Actions

    @classmethod
    def fit(cls, models: LatentControl, transitions: Transitions, grounding: Grounding) -> "ControlDecoder":
        labels, actions = required_labels(grounding), actions_of(grounding.action_space)
        labelled = transitions.take(labels.transitions)
        inputs = np.hstack([labelled.sources, models.control(labelled.sources, labelled.targets)])
        return cls(
            models, regress(inputs, actions.to_vectors(labels.actions), _DECODER_STEPS, (64,)), actions
        )

    def __call__(self, source: Array, target: Array) -> Action:
        return self.actions.to_action(
            self.network(source[None], self.models.control(source[None], target[None]))[0]
        )


def required_labels(grounding: Grounding) -> Labels:
    if len(grounding.labels) == 0:
        raise AgentError(
            "Without labels this agent cannot know which action does what. Allow some with --labels, "
            "or, where the task has a controller, use --set actuator=controller."
        )
    return grounding.labels
