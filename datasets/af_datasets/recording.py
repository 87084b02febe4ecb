"""Records an action-free dataset from any Gymnasium environment and any policies."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec

from af_datasets import calibration
from af_datasets.building import build, own_store
from af_datasets.collection import FIRST_EVALUATION_SEED, episode_rng, take_turns
from af_datasets.environments import check_spaces, guessed_spec, horizon_of, make_env, stated_spec
from af_datasets.episodes import Episode, Pair, Withheld
from af_datasets.errors import DatasetError
from af_datasets.ground_truth import GroundTruth
from af_datasets.minari_files import Header
from af_datasets.players import Player, players_of
from af_datasets.progress import say
from af_datasets.restoring import restorable
from af_datasets.types import Array
from af_envs.simulator import simulator_of

_NO_ENVIRONMENT = (
    "Its environment cannot be made again in another process, so agents can be fitted on it but not "
    "evaluated. Define it and its wrappers in an importable module, and register it with a string as its "
    "entry point. A wrapper with arguments needs gymnasium.utils.RecordConstructorArgs."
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
    with (
        own_store(dataset_id, force) as store,
        make_env(env) if isinstance(env, str) else nullcontext(env) as live,
    ):
        recorder = _Recorder(live, players_of(demonstrators, live), seed)
        space = recorder.flat.observation_space
        header = Header(dataset_id, space, list(recorder.players), label_budget=label_budget)
        calibrated = partial(recorder.calibrated, header)
        manifest, truth = build(store, header, recorder.episodes(steps), steps, "Recording", calibrated)
        store.publish(manifest, truth)
    for note in manifest.notes:
        say(note)
    return minari.MinariDataset(store.folder / "data")


class _Recorder:
    def __init__(self, env: gym.Env[Any, Any], players: dict[str, Player], seed: int) -> None:
        self._env, self.players, self._seed = env, players, seed
        # Demonstrators see a Dict as it is. The dataset and the agents get it as one vector.
        self._is_dict = isinstance(env.observation_space, gym.spaces.Dict)
        flattens = self._is_dict and env.observation_space.is_np_flattenable
        self.flat: Any = gym.wrappers.FlattenObservation(env) if flattens else env
        check_spaces(self.flat)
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
        spec = stated_spec(self.flat)
        if not spec and not ((spec := guessed_spec(self.flat)) and self._replays(spec, episodes, truth)):
            return replace(header, notes=[_NO_ENVIRONMENT])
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
        return replace(header, env_spec=spec).with_references(worst, best, scales)

    def _replays(self, spec: EnvSpec, episodes: list[Episode], truth: GroundTruth) -> bool:
        """Whether the recorded actions give the very same episodes in the environment that `spec` makes."""
        actions = iter(truth.actions)
        scripted = {name: replace(own, act=lambda *_: next(actions)) for name, own in self.players.items()}
        with suppress(DatasetError), make_env(spec) as remade:
            again = _Recorder(remade, scripted, self._seed).episodes(len(truth.actions))
            return remade.action_space == self._env.action_space and all(
                all(map(np.array_equal, vars(episode).values(), vars(repeated).values()))
                for episode, (repeated, _) in zip(episodes, again, strict=True)
            )
        return False

    def _play(self, who: int, number: int, most_steps: int, whole: bool = False) -> Pair:
        name, player = list(self.players.items())[who]
        env, world, rng = self._env, self._world, episode_rng(self._seed, who, number)
        env_seed = int(rng.integers(FIRST_EVALUATION_SEED))
        observation, _ = env.reset(seed=env_seed)
        if player.own:
            start = player.own.begin(rng)
            if not whole:
                observation, most_steps = (
                    self._begun(observation, start),
                    min(most_steps, player.own.max_steps),
                )
        observations, actions, rewards = [self._stored(observation)], [], []
        states = [world.get_state()] if world else []
        for _ in range(most_steps):
            seen = copy.deepcopy(observation) if self._is_dict else observations[-1].copy()[()]
            actions.append(_checked(player.act(seen, rng), env.action_space, name))
            observation, reward, terminated, truncated, _ = env.step(actions[-1].copy()[()])
            observations.append(self._stored(observation))
            rewards.append(float(reward))
            states += [world.get_state()] if world else []
            if terminated or truncated:
                break
        episode = Episode(who, np.array(observations), np.array(rewards), bool(terminated))
        if not all(np.isfinite(part).all() for part in (episode.observations, episode.rewards, states)):
            raise DatasetError(f"The environment gave NaN or infinity in an episode of demonstrator {name}.")
        return episode, Withheld.whole(env_seed, np.array(actions), np.array(states) if world else None)

    def _stored(self, observation: Any) -> Array:
        """A copy, since an environment may reuse its buffer."""
        return np.array(self.flat.observation(observation) if self._is_dict else observation)

    def _begun(self, observation: Any, start: Array) -> Any:
        """The observation where one of the package's demonstrators wants to start."""
        simulator = simulator_of(self._env)
        if np.array_equal(start, simulator.get_state()):
            return observation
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


def _checked(action: Any, space: gym.Space[Any], name: str) -> Array:
    given = np.asarray(action)
    if given.dtype.kind in ("biuf" if isinstance(space, gym.spaces.Box) else "biu"):
        typed = given.astype(space.dtype)
        if space.contains(typed):
            return typed
    raise DatasetError(f"Demonstrator {name} chose the action {action!r}, which is outside {space}.")
