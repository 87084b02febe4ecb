"""Upgrades an earlier release's checkpoint, and the settings in its results. No other code knows of them."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from af_agents.common.checkpoint import Checkpoint, storable
from af_datasets.types import Action, Array

if TYPE_CHECKING:
    from af_agents.planning.graph.plan import GraphPlan
    from af_agents.reachability.graph import Graph

_RENAMED_CLASSES = {
    "Deterministic": "DeterministicPolicy",
    "Dice": "UniformPolicy",
    "LearnerState": "ModelFreeState",
    "PredictedMiss": "ForwardModels",
    "ProposingPlan": "NetworkPlan",
    "Sampling": "CategoricalPolicy",
}
# Each deleted setting, and its value that matches today's behaviour.
_DELETED_SETTINGS = {
    "actor": "sac",
    "cloning": 0,
    "deployment": "on-the-fly",
    "hindsight": False,
    "least_gain": 0.2,
}
_RENAMED_SETTINGS = {"patchwork_temperature": "switching_temperature"}
# Each setting that lost a value: that value, and the nearest one that is left.
_DELETED_VALUES = {"certificate": ("length", "auto"), "inverse_form": ("stiff-network", "network")}


def upgrade(checkpoint: Checkpoint, known: Container[str]) -> None:
    """What was learned is kept whole, so the agent acts as it did. Its settings become today's nearest.

    `known` are the settings of the class that loads it. A fork may have its own under a deleted name.
    """
    if checkpoint.format_version == 1:
        with checkpoint.reading():
            checkpoint.tree = _upgraded_tree(checkpoint.tree)
    settings = {
        _todays_name(name, known): value
        for name, value in _with_false_share(checkpoint.settings, known).items()
        if name in known or name not in _DELETED_SETTINGS
    }
    for name, (deleted, nearest) in _DELETED_VALUES.items():
        if settings.get(name) == deleted:
            settings[name] = nearest
    checkpoint.settings = settings


def without_deleted(settings: Mapping[str, Any], known: Container[str] = ()) -> dict[str, Any]:
    """A result's settings, under today's names and less each deleted one whose absence changes nothing."""
    return {
        _todays_name(name, known): value
        for name, value in _with_false_share(settings, known).items()
        if name in known or (name, value) not in _DELETED_SETTINGS.items()
    }


def _with_false_share(settings: Mapping[str, Any], known: Container[str]) -> Mapping[str, Any]:
    """`afscq-probed`, which alone has a `concentration`, called this `delta`. A copy of it still does."""
    is_copy = "concentration" in known and "false_share" not in known
    if is_copy or "false_share" in settings or not {"concentration", "delta"} <= settings.keys():
        return settings
    return {**settings, "delta": None, "false_share": settings["delta"]}


def _todays_name(name: str, known: Container[str]) -> str:
    return name if name in known else _RENAMED_SETTINGS.get(name, name)


def _upgraded_tree(tree: Any) -> Any:
    if isinstance(tree, list):
        return [_upgraded_tree(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "class" not in tree:
        return {kind: _upgraded_tree(content) for kind, content in tree.items()}
    name = _RENAMED_CLASSES.get(tree["class"], tree["class"])
    fields = {field: _upgraded_tree(content) for field, content in tree["fields"].items()}
    node = {"class": name, "fields": fields}
    if name == "GraphPlan" and fields.pop("snap"):
        return {"class": "SnappingPlan", "fields": {"plan": node}}
    return node


@storable
@dataclass(frozen=True)
class Length:
    """The score of `certificate=length`."""

    def __call__(self, states: Array, next_states: Array) -> Array:
        return np.linalg.norm(next_states - states, axis=1)


@storable
@dataclass(frozen=True)
class SnappingPlan:
    """The plan of `deployment=snap`, which takes the options of the nearest node."""

    plan: "GraphPlan"

    @property
    def graph(self) -> "Graph":
        return self.plan.graph

    @property
    def restless(self) -> bool:
        return self.plan.restless

    def options(self, latent: Array) -> tuple[Array, Array]:
        nodes = self.graph.nodes
        return self.plan.options(nodes.latents[nodes.snap(latent[None])[0]])

    def action(self, state: Array, next_state: Array) -> Action:
        return self.plan.action(state, next_state)

    def summary(self) -> dict[str, float]:
        return self.plan.summary()
