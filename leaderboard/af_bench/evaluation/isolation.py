"""Plays a fitted agent's episodes so that each starts from the agent as `fit` left it, and checks that."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from af_bench.errors import warn
from af_bench.evaluation.copies import Copies, is_built_in
from af_bench.evaluation.generators import generators_in_reach
from af_bench.evaluation.noise import Bookmark, rewound
from af_bench.evaluation.retakes import Retake
from af_bench.evaluation.rollouts import Rollout, play
from af_bench.evaluation.testbed import Testbed
from af_datasets.progress import progress
from af_datasets.types import Array, Grounding

APART = "The result is marked as adapting, and ranked apart."
_STEPS_TO_RETAKE = 100  # the first episodes are replayed until they have this many
# Rounding can tip a tie between two discrete actions. It does so on few steps, and not at every replay.
_FEW_STEPS, _SECOND_LOOKS = 0.05, 7


class Isolation:
    """`leaks` tells whether one episode could reach the next after all."""

    def __init__(self, agent: Any, grounding: Grounding, adapt: bool) -> None:
        self.leaks, self._agent = adapt, agent
        self._copies: Copies | None = None
        self._given = [grounding.action_space.np_random] if grounding.has_action_space else []
        self._generators: list[Any] = []
        self._retakes: list[Retake] = []
        self._faulty = set[str]()
        if adapt:
            return
        try:
            self._copies = Copies(agent)
        except Exception as error:
            self.leaks = True
            warn(
                f"The agent cannot be copied ({type(error).__name__}: {error}), so one object plays all "
                f"episodes. {APART} To isolate it, drop that part after fit, or define __deepcopy__."
            )
            return
        self._generators = self._find_generators()

    def as_fitted(self, episode: int = 0) -> AbstractContextManager[Any]:
        return self._copies.fresh(episode) if self._copies else nullcontext(self._agent)

    def leaving_no_trace(self) -> AbstractContextManager[None]:
        """So that measuring a policy changes neither its next measurement nor the training around it."""
        return rewound(self._generators)

    @contextmanager
    def playing(self, testbed: Testbed, env_seeds: list[int]) -> Iterator[tuple[list[Rollout], Any]]:
        """Gives the episodes, and the agent that played the last one."""
        rollouts, agent = [], self._agent
        if env_seeds and not self.leaks and not is_built_in(agent):
            self._warm_up(testbed, env_seeds[0])
        with self.leaving_no_trace(), progress("Evaluating", len(env_seeds)) as advance:
            for episode, env_seed in enumerate(env_seeds):
                with self.as_fitted(episode) as agent:
                    rollouts.append(self._play(testbed, agent, episode, env_seed))
                if episode == 0 and self._retakes:
                    self._take_in_late_generators()
                advance(1)
            yield rollouts, agent

    def check(self) -> None:
        """No copy reaches what an agent keeps outside itself, so the first episodes are put to it again."""
        if not self._retakes:
            return
        try:
            changed = self._changed_steps()
            for _ in range(_SECOND_LOOKS):
                if 0 < changed.mean() <= _FEW_STEPS:
                    changed &= self._changed_steps()
            finding = changed.any() and f"took another action on {changed.sum()} of {len(changed)} steps"
        except Exception as error:
            finding = f"raised {type(error).__name__}: {error}"
        if finding:
            self.leaks = True
            warn(
                f"After the evaluation, the agent was shown its first episodes again with the same noise, "
                f"and {finding}. So it acts on something that earlier episodes left outside it, such as in a "
                f"global or a class attribute. {APART} To isolate it, keep that in an attribute of the agent."
            )

    def _play(self, testbed: Testbed, agent: Any, episode: int, env_seed: int) -> Rollout:
        if self.leaks or sum(map(len, self._retakes)) >= _STEPS_TO_RETAKE:
            return play(testbed, agent, env_seed, self._faulty)
        self._retakes.append(Retake(testbed, episode, env_seed, Bookmark(self._generators)))
        return self._retakes[-1].record(agent, self._faulty)

    def _warm_up(self, testbed: Testbed, env_seed: int) -> None:
        """One step makes what a policy builds on first use, so that the first episode has its generators."""
        with self.leaving_no_trace(), self.as_fitted() as agent:
            play(testbed, agent, env_seed, self._faulty, steps=1)
        self._generators = self._find_generators()

    def _take_in_late_generators(self) -> None:
        """One that the first episode made cannot go back to before it, so the next episodes are replayed."""
        generators = self._find_generators()
        if len(generators) > len(self._generators):
            self._generators, self._retakes = generators, []

    def _find_generators(self) -> list[Any]:
        return self._given + generators_in_reach(self._agent)

    def _changed_steps(self) -> Array:
        changed = []
        with self.leaving_no_trace():
            for retake in self._retakes:
                with self.as_fitted(retake.episode) as agent:
                    changed.append(retake.changed_steps(agent, self._faulty))
        return np.concatenate(changed)
