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
_CLEAR_GAIN = 0.5
_DECODER_STEPS = 500


class Actuator(Protocol):
    def __call__(self, source: Array, target: Array) -> Action: ...


@storable
@dataclass(frozen=True)
class RidgeDecoder:
    """The action as a linear function of the move, which a few labels pin down everywhere.

    Where the world drifts by itself, the state joins the move as an input.
    """

    weights: Array
    actions: Actions

    @classmethod
    def fit(cls, labelled: Transitions, taken: Array, actions: Actions) -> "RidgeDecoder":
        wanted, inputs = actions.to_vectors(taken), _inputs(labelled.sources, labelled.moves)
        plain, plain_error = _ridge(labelled.moves, wanted)
        full, full_error = _ridge(inputs, wanted)
        if full_error < _CLEAR_GAIN * plain_error:
            return cls(full, actions)
        return cls(np.pad(plain, ((0, len(full) - len(plain)), (0, 0))), actions)

    @classmethod
    def from_labels(cls, transitions: Transitions, grounding: Grounding) -> "RidgeDecoder":
        labels = required_labels(grounding)
        return cls.fit(
            transitions.take(labels.transitions), labels.actions, actions_of(grounding.action_space)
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
        return cls.fit(transitions, taken, actions_of(grounding.action_space))

    def vectors(self, sources: Array, moves: Array) -> Array:
        return _inputs(sources, moves) @ self.weights

    def __call__(self, source: Array, target: Array) -> Action:
        return self.actions.to_action(self.vectors(source[None], (target - source)[None])[0])


def _inputs(sources: Array, moves: Array) -> Array:
    return np.column_stack([moves, sources, np.ones(len(moves))])


def _ridge(inputs: Array, wanted: Array) -> tuple[Array, float]:
    """The weights, and their leave-one-out error."""
    gram = inputs.T @ inputs
    solver = np.linalg.solve(
        gram + _RIDGE * np.diag(np.diag(gram) + 1e-3 * np.trace(gram) / len(gram) + 1e-9), inputs.T
    )
    weights, leverages = solver @ wanted, (inputs * solver.T).sum(axis=1, keepdims=True)
    return weights, float(np.square((wanted - inputs @ weights) / (1 - leverages)).mean())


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


@storable
@dataclass(frozen=True)
class Ungrounded:
    """For data without an environment: the plan can be inspected, but not carried out."""

    def __call__(self, source: Array, target: Array) -> Action:
        raise AgentError("This agent was fitted without an action space, so it has a plan but cannot act.")


def required_labels(grounding: Grounding) -> Labels:
    if not grounding.has_action_space:
        raise AgentError("This agent needs an action space and some actions: import the dataset with --env.")
    if len(grounding.labels) == 0:
        raise AgentError(
            "Without labels this agent cannot know which action does what. Allow some with --labels; "
            "imported logs must hold some actions. Where the task has a controller, afscq can take "
            "--set actuator=controller instead."
        )
    return grounding.labels
