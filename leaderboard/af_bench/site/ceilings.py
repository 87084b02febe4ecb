"""A suite's ceiling: on each task, the best of the entries that see every action."""

from dataclasses import dataclass

from af_bench.comparing.statistics import interquartile_mean, mean_of_tasks
from af_bench.site.standings import Standing
from af_bench.suites import is_ranked_by_mean


@dataclass(frozen=True)
class Ceiling:
    score: float  # by the statistic that ranks the suite
    on_tasks: dict[str, float]
    entries: list[str]

    @classmethod
    def of(cls, standings: list[Standing]) -> "Ceiling | None":
        if not (informed := [own for own in standings if own.ranked and own.row.sees_actions]):
            return None
        best = {task: max(informed, key=lambda own: own.scores[task].mean()) for task in informed[0].scores}
        scores = [own.scores[task] for task, own in best.items()]
        by_mean = is_ranked_by_mean(informed[0].submission.suite)
        return cls(
            mean_of_tasks(scores)[0] if by_mean else float(interquartile_mean(scores)),
            {task: float(own.mean()) for task, own in zip(best, scores, strict=True)},
            sorted({own.name for own in best.values()}),
        )
