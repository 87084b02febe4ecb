"""What `lapo` and `laom` share: learn latent actions, clone them, and decode them with the labels."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from af_agents.common.baseline import applying, required_labels, single_threaded
from af_agents.common.transitions import (
    Actions,
    DiscreteActions,
    Transitions,
    actions_of,
    label_folds,
    observed,
    split_for_encoder,
)
from af_agents.dynamics.inverse_model import (
    CorrectedSettings,
    Corrector,
    InverseModel,
    correction_gain,
    fit_form,
)
from af_agents.encoders.deep import KeypointStages
from af_agents.encoders.encode import Encoder, EncoderSettings, cached, encoded, encoder_applicable
from af_agents.encoders.end_to_end import Observer, place_size
from af_agents.encoders.keypoints import KeypointReader, Keypoints
from af_agents.errors import AgentError, require_rewards
from af_agents.model_free.agent import Learned, ModelFreeState, PolicyAgent
from af_agents.model_free.latent_decoder import DecodedProbabilities, decoded_policy
from af_agents.model_free.paper_size.training import PaperModel, PaperSettings, train_at_paper_size
from af_agents.training.context import seeded
from af_agents.training.loop import minimise
from af_agents.training.networks import steps_for
from af_agents.training.policies import BEST, CategoricalPolicy, Focus, policy_network
from af_datasets.types import ActionFreeData, Array, Grounding, Labels, read_only

_STEPS = 3000
_END_TO_END_STEPS, _END_TO_END_RATE = 300, 3e-4
_CLEARLY_BETTER = 0.7  # a ratio of errors. A few held-out labels cannot tell a smaller gain from luck.
_ROWS_AT_ONCE = 4096
_ONLY_SMALL = (
    "width",
    "policy_decay",
    "input_spread",
    "sharing",
    "visit_counter",
    "correction",
    *EncoderSettings.model_fields,
)


class LatentActionSettings(PaperSettings, CorrectedSettings, EncoderSettings):
    size: Literal["small", "paper"] = "small"
    focus: float = Field(default=BEST, ge=0, le=100)


SettingsT = TypeVar("SettingsT", bound=LatentActionSettings)


class LatentActionModel(nn.Module, ABC):
    @abstractmethod
    def loss(self) -> Tensor:
        """Of a new batch."""

    @abstractmethod
    def infer(self, rows: Array) -> Tensor:
        """The latent actions of the transitions that start at these rows."""

    def train_through(self, reader: KeypointReader) -> None:
        """From now on, its loss trains the encoder too. Only a model that reads labels is asked."""
        raise NotImplementedError


class LatentActionAgent(PolicyAgent[SettingsT], ABC):
    model_is_label_free: ClassVar[bool] = False  # then one model serves every label budget

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._inferred: Array | None = None  # too large to be worth saving
        if self.settings.size == "paper" and self.settings.encoder != "auto":
            raise AgentError(f"size=paper has the encoder of {self.name}'s paper. Leave `encoder` out.")
        if self.model_is_label_free and self.settings.encoder in ("inverse", "augmented"):
            raise AgentError(
                f"{self.name} learns its latent actions without labels, and encoder={self.settings.encoder} "
                "trains on them. Choose another encoder, or laom."
            )

    @abstractmethod
    def model(self, observer: Observer, labels: Labels, space: Actions) -> LatentActionModel:
        """Of `size=small`. The labels leave out those that choose the decoder."""

    @abstractmethod
    def paper_model(self, data: ActionFreeData, labels: Labels, space: Actions) -> PaperModel: ...

    def fit(self, data: ActionFreeData, grounding: Grounding, seed: int) -> None:
        data, grounding = observed(data, grounding)
        labels, space = required_labels(grounding), actions_of(grounding.action_space)
        if self.settings.focus:
            require_rewards(self.name, data.has_rewards)
        if self.settings.size == "paper" and data.observations.ndim != 4:
            raise AgentError("size=paper reads frames, and this dataset holds states. Use size=small.")
        self.warn_of_unused(self.applicable(data, space))
        with single_threaded():
            focus = Focus.of(data, self.settings.focus)
            if self.settings.size == "small":
                self.state, inferred = self._fit_small(data, grounding, focus, seed)
            else:
                with seeded(seed):
                    model = self.paper_model(data, labels, space)
                    self.state, inferred = train_at_paper_size(model, labels, space, focus, self.settings)
        self._inferred = read_only(inferred)
        self.reset()

    def applicable(self, data: ActionFreeData, space: Actions) -> dict[str, bool]:
        if self.settings.size == "paper":
            return dict.fromkeys(_ONLY_SMALL, False)
        if self.trains_encoder(data):
            of_encoder = applying(EncoderSettings, frames=data.frame_stack > 1)
        else:
            of_encoder = encoder_applicable(data, self.settings)
        discrete = isinstance(space, DiscreteActions)
        return of_encoder | {"correction": not discrete, "visit_counter": discrete, "batch_size": False}

    def latent_actions(self) -> Array | None:
        return self._inferred

    def _fit_small(
        self, data: ActionFreeData, grounding: Grounding, focus: Focus, seed: int
    ) -> tuple[ModelFreeState, Array]:
        settings, labels, space = self.settings, grounding.labels, actions_of(grounding.action_space)
        if self.trains_encoder(data):
            encoder, latents, inferred = self._shared(
                data, seed, b"", lambda: self._through_keypoints(data, labels, space, seed)
            )
        else:
            encoder, latents = encoded(data, settings, seed, None if self.model_is_label_free else grounding)

            def fit() -> list[Array]:
                with seeded(seed):
                    return [_inferred(self._trained(Observer(data, encoder, latents), labels, space), data)]

            (inferred,) = self._shared(data, seed, hashlib.sha256(latents.tobytes()).digest(), fit)

        # The policy minimises |π(s) - z|² on all steps, and the decoder predicts the labels from z.
        with seeded(seed):
            states, folds = latents[data.rows], label_folds(labels, not self.model_is_label_free)
            network = policy_network(states, inferred, focus, settings)
            policy, explained = decoded_policy(
                network,
                inferred,
                states,
                place_size(encoder, latents),
                focus.groups,
                labels,
                folds,
                space,
                settings,
            )
            transitions, corrector = Transitions.of(data, latents), None
            if gain := correction_gain(settings, space, transitions, explained):
                # `bco`'s, around an inverse model that copies the decoded actions, and so shares their bias.
                inputs, decoded = np.hstack([states, transitions.moves]), policy.decode(inferred, states)
                copy = fit_form("inverse model", "network", inputs, space.bounded(decoded), settings)
                corrector = Corrector(InverseModel(copy, space), gain)
        draws = isinstance(space, DiscreteActions) and settings.visit_counter
        acting = CategoricalPolicy(DecodedProbabilities(policy), space, int(seed)) if draws else policy
        return ModelFreeState(encoder, Learned(acting, corrector)), inferred

    def _through_keypoints(
        self, data: ActionFreeData, labels: Labels, space: Actions, seed: int
    ) -> tuple[Encoder, Array, Array]:
        """The policy's encoder, its latents, and the latent actions."""
        stages = KeypointStages(data, self.settings, seed)
        encoder = (
            stages.redrawn() if self.model_is_label_free else _redrawn_or_supervised(stages, labels, space)
        )
        with seeded(seed):
            observer = Observer(data, encoder, stages.latents(encoder))
            model = self._trained(observer, labels, space)

        def end_to_end(reader: KeypointReader) -> None:
            model.train_through(reader)
            steps = stages.steps(len(data) // 100, _END_TO_END_STEPS)
            minimise("encoder, by latent actions", lambda _: model.loss(), [model], steps, _END_TO_END_RATE)

        if not self.model_is_label_free:
            encoder = stages.trained(end_to_end, encoder)
            observer.freeze(stages.latents(encoder))
        with seeded(seed):
            inferred = _inferred(model, data)
        # It is trained end to end, as the first layers of the latent policy.
        encoder = stages.imitating(encoder, inferred, stages.steps(len(data) // 10, most=1200), redraws=False)
        return *stages.finished(encoder), inferred

    def _trained(self, observer: Observer, labels: Labels, space: Actions) -> LatentActionModel:
        model = self.model(observer, split_for_encoder(labels)[0], space)
        steps = steps_for(len(observer.data), self.settings.model_steps, _STEPS)
        minimise("latent-action model", lambda _: model.loss(), [model], steps)
        return model

    def _shared(
        self, data: ActionFreeData, seed: int, key: bytes, fit: Callable[[], Sequence[Any]]
    ) -> Sequence[Any]:
        # A fork's model may read the labels.
        if not (self.model_is_label_free and self.is_built_in()):
            return fit()
        return cached(data, seed, f"{self.name} {self.settings.model_dump_json()}".encode() + key, fit)

    def trains_encoder(self, data: ActionFreeData) -> bool:
        return self.settings.encoder == "auto" and data.observations.ndim == 4


def _redrawn_or_supervised(stages: KeypointStages, labels: Labels, space: Actions) -> Keypoints:
    """Redrawing follows distractors too. Held-out labels tell whether an inverse model does better."""
    (training, held_out), redrawn = split_for_encoder(labels), stages.redrawn()
    if not len(held_out):
        return redrawn

    def error(encoder: Keypoints) -> float:
        guesses = stages.guesses(encoder, training, space, held_out.transitions)
        return float(np.square(guesses - space.to_vectors(held_out.actions)).mean())

    supervised = stages.as_inverse_model(training, space)
    return supervised if error(supervised) < _CLEARLY_BETTER * error(redrawn) else redrawn


@torch.no_grad()
def _inferred(model: LatentActionModel, data: ActionFreeData) -> Array:
    """Centred, and with a mean variance of 1."""
    parts = np.split(data.rows.copy(), range(_ROWS_AT_ONCE, len(data), _ROWS_AT_ONCE))
    latent_actions = np.concatenate([model.eval().infer(part).numpy(force=True) for part in parts])
    return (latent_actions - latent_actions.mean(axis=0)) / (np.sqrt(latent_actions.var(axis=0).mean()) or 1)
