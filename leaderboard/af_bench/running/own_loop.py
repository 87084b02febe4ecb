"""A task for somebody's own training loop: the official data and labels, validation, and the test."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from af_agents.common.baseline import Baseline
from af_agents.training.context import TrainingOptions
from af_bench.errors import BenchError
from af_bench.evaluation.copies import Uncopied
from af_bench.evaluation.rollouts import EPISODES_PER_SEED, FunctionPolicy
from af_bench.evaluation.testbed import open_testbed
from af_bench.metrics.measure import METRICS
from af_bench.records.curves import Curves
from af_bench.records.results import LARGEST_SEED, Result
from af_bench.records.run_folder import RunFolder, save_agent
from af_bench.running.arguments import checked_count, checked_seeds
from af_bench.running.assessment import Assessment, Terms, assess
from af_bench.running.grounding import grounding_for
from af_bench.running.recipe import path_of, recorded_settings
from af_bench.running.workspace import checked_device


class OpenTask(Uncopied):
    """What `open_task` gives. `data` and `grounding` are exactly what an agent's `fit` would get."""

    def __init__(
        self, dataset: str, seed: int, labels: int | None, probes: int, uses_actions: bool, device: str
    ) -> None:
        (self.seed,), self._uses_actions, self._device = (
            checked_seeds([seed]),
            uses_actions,
            checked_device(device),
        )
        self._labels = None if labels is None else checked_count("labels", labels)
        self._probes = checked_count("probes", probes)
        with ExitStack() as stack:
            self._testbed = stack.enter_context(open_testbed(dataset))
            self.data = self._testbed.data_copy()
            self.grounding = grounding_for(
                self._testbed, self._labels, self._probes, self.seed, uses_actions, self.data
            )
            self._open = stack.pop_all()
        self._points: list[tuple[str, int, float]] = []
        self._validation_episodes, self._training_since, self._closed = 0, time.perf_counter(), False

    def __enter__(self) -> Self:
        options = TrainingOptions(self._device, record=lambda *point: self._points.append(point))
        self._open.enter_context(options.applied())
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        self._open.close()

    def validate(self, policy: Any, *, episodes: int | None = None) -> dict[str, Any]:
        """The metrics, on episodes that no test uses. They are the same at every call, and are counted."""
        if episodes is not None and checked_count("episodes", episodes, least=1) > EPISODES_PER_SEED:
            raise BenchError(f"There are {EPISODES_PER_SEED:,} validation episodes, fewer than {episodes:,}.")
        # No run can have this seed.
        assessment = self._assessed(_actor(policy), self.seed + LARGEST_SEED + 1, False, episodes)
        self._validation_episodes += assessment.episodes
        return {key: assessment.metrics[key] for key in (*METRICS, "return_std", "adapts")}

    def test(
        self,
        policy: Any,
        *,
        out: str | Path | None = None,
        name: str | None = None,
        settings: Mapping[str, Any] | None = None,
        adapt: bool = False,
        pictures: bool = True,
    ) -> Result:
        """The document that `evaluate` gives, for this seed. `name` and `settings` are only recorded."""
        actor, seconds = _actor(policy), time.perf_counter() - self._training_since
        if name is None:
            code = actor.code if isinstance(actor, FunctionPolicy) else type(actor)
            name = actor.checkpoint_name() if isinstance(actor, Baseline) else path_of(code)
        recorded = recorded_settings(actor, {}) | recorded_settings(None, settings or {})
        terms = Terms(name, recorded, self._labels, self._probes, self._uses_actions, self._device, adapt)
        with ExitStack() as stack:
            folder = (
                None
                if out is None
                else stack.enter_context(RunFolder(Path(out), terms.stated(self._testbed)))
            )
            assessment = self._assessed(actor, self.seed, adapt, None)
            result = assessment.result(self._testbed, terms, seconds, self._validation_episodes)
            if folder:
                folder.keep(result, self.seed, assessment.trace)
                save_agent(policy, folder.path, self.seed)
                with Curves(folder.path, self.seed) as curves:
                    for point in self._points:
                        curves.record(*point)
            if folder and pictures:
                from af_bench.reports.plots import write_pictures

                write_pictures(self._testbed, name, assessment.first, assessment.audit, folder.path)
        return result

    def _assessed(self, actor: Any, seed: int, adapt: bool, episodes: int | None) -> Assessment:
        if self._closed:
            raise BenchError("This task is closed: validate and test inside its `with` block.")
        if self._testbed.optional_env is None:
            raise BenchError(
                f"{self._testbed.dataset_id} has no environment to play in: import it with --env."
            )
        assessment = assess(self._testbed, actor, self.grounding, seed, adapt, episodes)
        self._training_since += assessment.metrics["evaluation_seconds"]
        return assessment


def open_task(
    dataset: str,
    seed: int = 0,
    labels: int | None = None,
    *,
    probes: int = 0,
    uses_actions: bool = False,
    device: str = "auto",
) -> OpenTask:
    """One seed of a task, for a `with` block around a training loop. The arguments are those of `evaluate`.

    With `uses_actions`, the labels are every action, as for an agent class that sets it.
    """
    return OpenTask(dataset, seed, labels, probes, uses_actions, device)


def _actor(policy: Any) -> Any:
    if isinstance(policy, type) or not (hasattr(policy, "act") or callable(policy)):
        raise BenchError(
            f"A policy is an object with act(observation), or a function of the observation, not {policy!r}."
        )
    return policy if hasattr(policy, "act") else FunctionPolicy(policy)
