"""Records an action-free dataset from any Gymnasium environment and any policies."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import minari
import numpy as np

from af_datasets.environments.flattening import as_arrays, other_parts
from af_datasets.environments.restoring import restorable
from af_datasets.environments.specs import (
    check_spaces,
    guessed_spec,
    horizon_of,
    make_env,
    stated_spec,
    with_statistics,
)
from af_datasets.errors import DatasetError
from af_datasets.generating.rollouts import episode_rng, take_turns
from af_datasets.progress import say
from af_datasets.recording import calibration, remake_check
from af_datasets.recording.players import Player, players_of
from af_datasets.recording.seeding import seeded_action_spaces, seeded_globals
from af_datasets.storage.episodes import Episode, Pair, Withheld
from af_datasets.storage.ground_truth import GroundTruth
from af_datasets.storage.minari_files import Header
from af_datasets.storage.writing import build, own_store
from af_datasets.types import Array
from af_envs.simulator import FIRST_EVALUATION_SEED, simulator_of

_NO_ENVIRONMENT = (
    "Its environment cannot be made again in another process, so agents can be fitted on it but not "
    "evaluated. Define it and its wrappers in an importable module, and register it with a string as its "
    "entry point. A wrapper with arguments needs gymnasium.utils.RecordConstructorArgs."
)
_NOT_REPRODUCIBLE = (
    "Its environment does not repeat an episode from its seed and actions, so a small difference between the "
    "recorded environment and the evaluated one would go unnoticed."
)


def record(
    dataset_id: str,
    env: str | gym.Env[Any, Any],
    demonstrators: Sequence[Any] | Mapping[str, Any],
    *,
    steps: int,
    seed: int = 0,
    label_budget: int | None = None,
    force: bool = False,
) -> minari.MinariDataset:
    """Store `steps` steps, shared evenly among the demonstrators, with the actions kept apart.

    A demonstrator is a function from an observation to an action, a stable-baselines3 model, such a model
    paired with its VecNormalize, or one of `env.unwrapped.demonstrators()`. A mapping gives them names.
    `label_budget` is 1,000 by default. An existing dataset is replaced only with `force`.
    `seed` also seeds `env.action_space` and the global generators, whose states are put back afterwards.
    """
    if not isinstance(steps, int) or steps < 1 or not isinstance(seed, int) or seed < 0:
        raise DatasetError(
            f"steps must be a positive integer and seed not negative, not {steps!r} and {seed!r}."
        )
    if not isinstance(env, str | gym.Env):
        raise DatasetError(
            f"The environment is an id or one Gymnasium environment, not a {type(env).__name__}. "
            "A VecNormalize goes with its model, as the demonstrator (model, vec_normalize)."
        )
    label_budget = calibration.check_label_budget(label_budget)
    with own_store(dataset_id, force) as store, ExitStack() as stack:
        # Spawned, since default_rng(seed) is also the generator of the first episode.
        for_globals, for_spaces = np.random.default_rng(seed).spawn(2)
        stack.enter_context(seeded_globals(for_globals))
        live = stack.enter_context(make_env(env)) if isinstance(env, str) else env
        stack.enter_context(seeded_action_spaces(live, for_spaces))
        recorder = _Recorder(live, players_of(demonstrators, live), seed, is_fresh=isinstance(env, str))
        notes = [
            f"The observation's {path!r} is left out, since it is not a fixed count of numbers."
            for path in other_parts(live.observation_space)
        ]
        space = recorder.flat.observation_space
        header = Header(dataset_id, space, list(recorder.players), notes=notes, label_budget=label_budget)
        calibrated = partial(recorder.calibrated, header)
        manifest, truth = build(store, header, recorder.episodes(steps), steps, "Recording", calibrated)
        store.publish(manifest, truth)
    for note in manifest.notes:
        say(note)
    return minari.MinariDataset(store.folder / "data")


class _Recorder:
    def __init__(self, env: gym.Env[Any, Any], players: dict[str, Player], seed: int, is_fresh: bool) -> None:
        self._env, self.players, self._seed, self._is_fresh = env, players, seed, is_fresh
        # Demonstrators see a Dict or Tuple as it is. The dataset and the agents get it as one vector.
        self.flat: Any = as_arrays(env)
        check_spaces(self.flat)
        stated = stated_spec(self.flat)
        spec = stated or guessed_spec(self.flat)
        self._spec, self._is_guessed = spec and with_statistics(spec, env), not stated
        self._scripts: list[remake_check.Script] = []
        self._world = restorable(env)
        if self._world:
            env.reset(seed=0)
            try:
                self._world.set_state(self._world.get_state())
            except (TypeError, ValueError):
                say("The environment's get_state() gives no array of numbers, so precision is left out.")
                self._world = None

    def episodes(self, steps: int) -> Iterator[Pair]:
        # However long an episode could last, everybody gets a turn.
        share = -(-steps // len(self.players))
        return take_turns(
            lambda who, number, steps_left: self._play(who, number, min(steps_left, share)),
            len(self.players),
            steps,
        )

    def calibrated(self, header: Header, episodes: list[Episode], truth: GroundTruth) -> Header:
        """Refuses an environment that evaluation would get in another form than it was recorded in."""
        if not self._spec:
            return _noting(header, _NO_ENVIRONMENT)
        say("Replaying the episodes in a new copy of the environment")
        try:
            remade = remake_check.remake(self._spec)
        except Exception as error:  # such as a device that can be opened only once at a time
            if self._is_guessed:
                return _noting(header, _NO_ENVIRONMENT)
            unchecked = f"Its environment is unchecked, since making a second copy of it failed: {error}"
            return self._measured(_noting(header, unchecked), episodes, truth)
        with remade:
            unrepeated = remake_check.first_unrepeated(remade, self.flat, self._scripts, episodes)
            if unrepeated and self._is_guessed:
                return _noting(header, _NO_ENVIRONMENT)
            if remade.action_space == self._env.action_space:
                # Only an episode with rewards can show a drift in their scale.
                rewarded = np.argmax([np.abs(episode.rewards).sum() for episode in episodes])
                remake_check.refuse_drifting_wrappers(remade, self._scripts[rewarded])
            # Before the copy is closed, which may shut down a library that the two share.
            header = self._measured(header, episodes, truth)
        if unrepeated and not self._is_fresh:
            remake_check.refuse_changes(self.flat, self._spec, unrepeated)
        return _noting(header, _NOT_REPRODUCIBLE) if unrepeated else header

    def _measured(self, header: Header, episodes: list[Episode], truth: GroundTruth) -> Header:
        say("Measuring the returns at scores 0 and 100")

        # Logged episodes may be cut short, so the demonstrators play whole ones.
        def rewards(who: int, number: int) -> Array:
            return self._play(who, len(episodes) + number, horizon_of(self._env), whole=True)[0].rewards

        best = max(
            calibration.mean_return(self._env, partial(rewards, who)) for who in range(len(self.players))
        )
        worst = calibration.random_return(self._env)
        if self._world:
            scales = calibration.restored_scales(episodes, truth, self._world)
        else:
            scales = calibration.observed_scales(episodes, header.observation_space)
        return replace(header, env_spec=self._spec).with_references(worst, best, scales)

    def _play(self, who: int, number: int, most_steps: int, whole: bool = False) -> Pair:
        name, player = list(self.players.items())[who]
        env, world, rng = self._env, self._world, episode_rng(self._seed, who, number)
        env_seed = int(rng.integers(FIRST_EVALUATION_SEED))
        observation, _ = env.reset(seed=env_seed)
        start = player.own.begin(rng) if player.own else None
        if start is None or whole or np.array_equal(start, simulator_of(env).get_state()):
            start = None  # the episode begins where the reset put it
        else:
            observation = self._begun(observation, start)
        if player.own and not whole:
            most_steps = min(most_steps, player.own.max_steps)
        policy = player.new_policy(rng)
        observations, actions, rewards = [self._stored(observation)], [], []
        states = [world.get_state()] if world else []
        for _ in range(most_steps):
            seen = observations[-1].copy()[()] if self.flat is env else copy.deepcopy(observation)
            actions.append(_checked(policy(seen), env.action_space, name))
            observation, reward, terminated, truncated, _ = env.step(actions[-1].copy()[()])
            observations.append(self._stored(observation))
            rewards.append(float(reward))
            states += [world.get_state()] if world else []
            if terminated or truncated:
                break
        episode = Episode(who, np.array(observations), np.array(rewards), bool(terminated))
        if not all(np.isfinite(part).all() for part in (episode.observations, episode.rewards, states)):
            raise DatasetError(f"The environment gave NaN or infinity in an episode of demonstrator {name}.")
        withheld = Withheld.whole(env_seed, np.array(actions), np.array(states) if world else None)
        if not whole:
            self._scripts.append(remake_check.Script(env_seed, start, withheld.actions))
        return episode, withheld

    def _stored(self, observation: Any) -> Array:
        """A copy, since an environment may reuse its buffer."""
        return np.array(observation if self.flat is self._env else self.flat.observation(observation))

    def _begun(self, observation: Any, start: Array) -> Any:
        """The observation where one of the package's demonstrators wants to start."""
        simulator = simulator_of(self._env)
        as_wrapped = self._env.observation_space == simulator.observation_space and (
            simulator.pixels or np.array_equal(observation, simulator.state_observation())
        )
        if not as_wrapped:
            raise DatasetError(
                "This demonstrator picks its own start, which a wrapper that changes observations cannot "
                "follow. Record without that wrapper."
            )
        simulator.set_state(start)
        return simulator.observe()


def _noting(header: Header, note: str) -> Header:
    return replace(header, notes=[*header.notes, note])


def _checked(action: Any, space: gym.Space[Any], name: str) -> Array:
    given = np.asarray(action)
    if given.dtype.kind in ("biuf" if isinstance(space, gym.spaces.Box) else "biu"):
        typed = given.astype(space.dtype)
        if space.contains(typed):
            return typed
    raise DatasetError(f"Demonstrator {name} chose the action {action!r}, which is outside {space}.")
