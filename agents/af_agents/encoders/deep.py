"""The default encoder of frames: deep keypoints, trained in up to three stages.

1. Redraw the frame. That needs no label, and is the more exact where the picture holds little else.
2. Train a second network as an augmented inverse model, which can learn to ignore distractors.
3. Held-out labels decide whether one of them or both infer every action. The better one then imitates those.
"""

from collections.abc import Callable

import numpy as np

from af_agents.common.baseline import required_labels
from af_agents.common.transitions import Actions, actions_of, labels_at, split_for_encoder
from af_agents.encoders.action_prediction import train_imitation, train_inverse
from af_agents.encoders.encode import Encoder, EncoderSettings, cached
from af_agents.encoders.frame_stacks import history
from af_agents.encoders.keypoints import KeypointReader, Keypoints
from af_agents.encoders.redrawing import train_to_redraw
from af_agents.training.context import seeded
from af_agents.training.gaussian_process import MOST_EXAMPLES, GaussianProcess
from af_agents.training.policies import groups, one_hot
from af_datasets.types import ActionFreeData, Array, Grounding, Labels

_KEYPOINTS = 32
_FEWEST_STEPS = 50


def fit(
    data: ActionFreeData, settings: EncoderSettings, seed: int, grounding: Grounding
) -> tuple[Encoder, Array]:
    stages = KeypointStages(data, settings, seed)
    if settings.encoder == "redraw":
        encoder = stages.redrawn()
    else:
        encoder = _supervised(stages, required_labels(grounding), actions_of(grounding.action_space))
    return stages.finished(encoder)


def _supervised(stages: "KeypointStages", all_labels: Labels, space: Actions) -> Keypoints:
    (labels, held_out), count = split_for_encoder(all_labels), len(stages.data)
    inverse = stages.as_inverse_model(labels, space)
    teachers = [inverse] if stages.settings.encoder == "augmented" else [stages.redrawn(), inverse]
    best = teachers[0]
    if len(held_out) and len(teachers) > 1:
        guesses = [stages.guesses(encoder, labels, space, held_out.transitions) for encoder in teachers]
        guesses.append(np.mean(guesses, axis=0))  # the two err in different ways, so this may beat both
        errors = np.square(guesses - space.to_vectors(held_out.actions)).mean(axis=(1, 2))
        best = teachers[errors[:-1].argmin()]
        teachers = teachers if errors[-1] < errors[:-1].min() else [best]
    known, unknown = space.to_vectors(labels.actions), np.setdiff1d(np.arange(count), labels.transitions)
    actions = np.empty((count, known.shape[1]))
    actions[labels.transitions] = known
    if len(unknown):
        actions[unknown] = np.mean([stages.guesses(own, labels, space, unknown) for own in teachers], axis=0)
    # Augmented frames take longer to learn from.
    steps = stages.steps(count // 5, most=4800 if best is inverse else 3200)
    return stages.imitating(best, actions, steps, redraws=best is not inverse)


class KeypointStages:
    """Each has a random stream of its own, so it is the same whether or not the one before was cached."""

    def __init__(self, data: ActionFreeData, settings: EncoderSettings, seed: int) -> None:
        self.data, self.settings, self._seed = data, settings, seed
        self._frames = settings.frames if data.frame_stack > 1 else 1

    def redrawn(self) -> Keypoints:
        data, steps = self.data, self.steps(len(self.data) // 10, most=1000)

        def fit() -> list[Keypoints]:
            return [self.trained(lambda reader: train_to_redraw(reader, data.rows, steps))]

        return cached(
            data, self._seed, f"redrawn {steps} {self.settings.keypoints} {self._frames}".encode(), fit
        )[0]

    def as_inverse_model(self, labels: Labels, space: Actions) -> Keypoints:
        actions, steps = space.to_vectors(labels.actions), self.steps(2 * len(labels), most=1800)
        return self.trained(
            lambda reader: train_inverse(reader, self.data, labels.transitions, actions, steps)
        )

    def imitating(self, start: Keypoints, actions: Array, steps: int, redraws: bool) -> Keypoints:
        return self.trained(lambda reader: train_imitation(reader, self.data, actions, steps, redraws), start)

    def guesses(self, encoder: Keypoints, labels: Labels, space: Actions, transitions: Array) -> Array:
        """The actions of these transitions, by a Gaussian process that is fitted to the labels."""
        labels = labels_at(labels, np.arange(0, len(labels), -(-len(labels) // MOST_EXAMPLES)))
        with seeded(self._seed):
            inputs = self._inverse_inputs(encoder, labels.transitions)
            model = GaussianProcess.fit("encoder's trial", inputs, space.to_vectors(labels.actions))
        return space.bounded(model(self._inverse_inputs(encoder, transitions)))

    def trained(self, train: Callable[[KeypointReader], None], start: Keypoints | None = None) -> Keypoints:
        with seeded(self._seed) as rng:
            reader = KeypointReader(self.data, self.settings.keypoints or _KEYPOINTS, rng, deep=True)
            train(reader.resumed(start) if start else reader)
            return reader.frozen(self._frames)

    def steps(self, wanted: int, most: int) -> int:
        return self.settings.encoder_steps or min(_FEWEST_STEPS + wanted, most)

    def latents(self, encoder: Keypoints) -> Array:
        """Of every row."""
        return encoder.joined(encoder.points(self.data.newest_frames)[history(self.data)])

    def finished(self, encoder: Keypoints) -> tuple[Keypoints, Array]:
        """With the latent of every row.

        By default the keypoints stay as they are. On their main axes, a policy would scale up the jitter.
        """
        points = encoder.points(self.data.newest_frames)
        if self.settings.axes:
            encoder = encoder.narrowed(points, self.settings.axes)
        return encoder, encoder.joined(points[history(self.data)])

    def _inverse_inputs(self, encoder: Keypoints, transitions: Array) -> Array:
        """The latent, its move, and who demonstrates."""
        data = self.data
        needed, places = np.unique(
            history(data)[data.rows[transitions] + np.array([[0], [1]])], return_inverse=True
        )
        points = encoder.points(data.newest_frames[row] for row in needed)
        states, next_states = (encoder.joined(points[clips]) for clips in places)
        return np.hstack([states, next_states - states, one_hot(groups(data))[transitions]], dtype=np.float32)
