"""From a latent action to a real one, learned from the labels."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Actions, DiscreteActions
from af_agents.dynamics.inverse_model import FORMS, Form, InverseSettings, Regressor, cross_validate, fit_form
from af_agents.training.loop import minimise
from af_agents.training.networks import BATCH, MLP, Net, tensor
from af_agents.training.policies import one_hot
from af_datasets.types import Action, Array, Labels

_FEWEST_STEPS, _MOST_STEPS = 200, 2000
_DECAY = 0.1
_CLEARLY_BETTER = 0.8  # a ratio of errors


@storable
@dataclass(frozen=True)
class DecodedPolicy:
    network: MLP  # from the encoder's latent to a latent action
    decoder: Regressor
    reads_state: bool
    actions: Actions
    demonstrator: Array | None = None  # the one-hot of whom it acts as, if the decoder reads that too
    places: int | None = None  # if set, it reads only so many of the latent's first numbers

    def __call__(self, latent: Array) -> Action:
        return self.actions.to_action(self.decode(self.network(latent[None]), latent[None])[0])

    def vector(self, latent: Array) -> Array:
        return self.actions.bounded(self.decode(self.network(latent[None]), latent[None])[0])

    def decode(self, latent_actions: Array, latents: Array) -> Array:
        inputs = [latent_actions, latents[:, : self.places]] if self.reads_state else [latent_actions]
        if self.demonstrator is not None:
            inputs.append(np.tile(self.demonstrator, (len(latents), 1)))
        return self.decoder(*inputs)


@storable
@dataclass(frozen=True)
class DecodedProbabilities:
    """Of discrete actions, for a policy that may draw them."""

    policy: DecodedPolicy

    def __call__(self, latents: Array) -> Array:
        return softmax(self.policy.decode(self.policy.network(latents), latents), axis=1)


def decoded_policy(
    network: MLP,
    latent_actions: Array,
    states: Array,
    place_size: int,
    groups: Array | None,
    labels: Labels,
    folds: list[Array],
    space: Actions,
    settings: InverseSettings,
) -> tuple[DecodedPolicy, float]:
    """Held-out labels choose what the decoder reads. Also gives the share of their variance that it explains.

    The forward model sees the state, so a latent action may mean one thing here and another there. Where a
    move leaves the action open, the best guess depends on who demonstrates.
    """
    who = np.zeros((len(states), 0)) if groups is None else one_hot(groups)
    wanted, discrete = space.to_vectors(labels.actions), isinstance(space, DiscreteActions)

    def inputs(size: int, told: bool) -> Array:
        parts = latent_actions, states[:, :size], who[:, : who.shape[1] * told]
        return np.hstack([part[labels.transitions] for part in parts])

    def trial(known: Array, form: Form) -> tuple[Form, float]:
        if discrete:
            return "network", _explained_by_classifier(known, wanted, folds, settings)
        return cross_validate(known, wanted, folds, space, settings, (form,))

    # None of the state, the places of a stack's newest frame, or all of it.
    trials = [
        (size, trial(inputs(size, False), form))
        for size in sorted({0, place_size, states.shape[1]})
        for form in (FORMS if folds and not discrete else FORMS[:1])
    ]
    size, (form, explained) = min(trials, key=lambda trial: _handicapped_error(*trial[1]))
    told = who.shape[1] > 1 and trial(inputs(size, True), form)[1] > explained
    if discrete:
        decoder: Regressor = _classifier("decoder", inputs(size, told), wanted, settings)
    else:
        decoder = fit_form("decoder", form, inputs(size, told), wanted, settings)
    leader = np.eye(who.shape[1])[0] if told else None
    return DecodedPolicy(network, decoder, size > 0, space, leader, size), explained


def _handicapped_error(form: Form, explained: float) -> float:
    """Of many candidates on few labels, one wins by luck. So a Gaussian process has to be clearly beaten."""
    return (1 - explained) * (_CLEARLY_BETTER if form == "gaussian-process" else 1)


def action_loss(outputs: Tensor, wanted: Tensor, space: Actions) -> Tensor:
    """Cross-entropy for one-hot actions, and least squares for continuous ones."""
    discrete = isinstance(space, DiscreteActions)
    return (nn.functional.cross_entropy if discrete else nn.functional.mse_loss)(outputs, wanted)


def _classifier(name: str, inputs: Array, wanted: Array, settings: InverseSettings) -> MLP:
    """It gives logits."""
    net, x, y = Net(inputs, wanted.shape[1]), tensor(inputs), tensor(wanted)

    def loss_at(_: int) -> Tensor:
        batch = torch.randperm(len(x))[:BATCH]
        return nn.functional.cross_entropy(net(x[batch]), y[batch])

    steps = settings.inverse_steps or min(_FEWEST_STEPS + len(inputs), _MOST_STEPS)
    minimise(name, loss_at, [net], steps, decay=_DECAY)
    return net.frozen()


def _explained_by_classifier(
    inputs: Array, wanted: Array, folds: list[Array], settings: InverseSettings
) -> float:
    missed = 0.0
    for test in folds:
        logits = _classifier("trial model", inputs[~test], wanted[~test], settings)(inputs[test])
        missed += float(np.square(softmax(logits, axis=1) - wanted[test]).sum())
    return 1 - missed / (float(np.sum(folds) * wanted.var(axis=0).sum()) or 1.0)
