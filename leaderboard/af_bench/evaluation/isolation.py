"""Plays a fitted agent's episodes so that each starts from the agent as `fit` left it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from af_bench.errors import warn
from af_bench.evaluation.copies import Copies, parts_of
from af_bench.evaluation.noise import is_generator, rewound
from af_bench.evaluation.outer_state import OuterState
from af_bench.evaluation.rollouts import FunctionPolicy, Rollout, play
from af_bench.evaluation.testbed import Testbed
from af_datasets.progress import progress
from af_datasets.types import Grounding

_APART = "The result is marked as adapting, and ranked apart."


class Isolation:
    """`adapts` tells whether one episode could reach the next after all."""

    def __init__(self, agent: Any, grounding: Grounding, adapt: bool) -> None:
        self.adapts, self._agent = adapt, agent
        self._copies: Copies | None = None
        self._outer: OuterState | None = None
        self._generators: list[Any] = []
        if adapt:
            return
        parts = parts_of(agent)
        try:
            self._copies = Copies(agent, parts)
        except Exception as error:
            self.adapts = True
            warn(
                f"The agent cannot be copied ({type(error).__name__}: {error}), so one object plays all "
                f"episodes. {_APART} To isolate it, drop that part after fit, or define __deepcopy__."
            )
            return
        self._outer = OuterState(agent.code if isinstance(agent, FunctionPolicy) else type(agent), parts)
        self._generators = [*filter(is_generator, parts), *self._outer.generators]
        self._generators += [grounding.action_space.np_random] if grounding.has_action_space else []

    def as_fitted(self, episode: int = 0) -> AbstractContextManager[Any]:
        return self._copies.fresh(episode) if self._copies else nullcontext(self._agent)

    def leaving_no_trace(self) -> AbstractContextManager[None]:
        """So that measuring a policy changes neither its next measurement nor the training around it."""
        return rewound(self._generators)

    @contextmanager
    def playing(self, testbed: Testbed, env_seeds: list[int]) -> Iterator[tuple[list[Rollout], Any]]:
        """Gives the episodes, and the agent that played the last one."""
        rollouts, agent, faulty = [], self._agent, set[str]()
        play_one = partial(play, testbed, faulty=faulty)
        with self.leaving_no_trace(), progress("Evaluating", len(env_seeds)) as advance:
            for episode, env_seed in enumerate(env_seeds):
                with self.as_fitted(episode) as agent:
                    rollouts.append(play_one(agent, env_seed))
                advance(1)
            yield rollouts, agent
        if rollouts and self._outer and (changed := self._outer.changed()):
            # With the same noise, the first episode comes out otherwise only if those changes reach it.
            with self.leaving_no_trace(), self._outer.protected(), self.as_fitted() as agent:
                again = play_one(agent, env_seeds[0])
            if not np.array_equal(np.array(again.actions), np.array(rollouts[0].actions)):
                self.adapts = True
                warn(
                    f"The agent acts on what earlier episodes left in {', '.join(changed)}, which cannot be "
                    f"copied with it. {_APART} To isolate it, keep that in an attribute of the agent."
                )
