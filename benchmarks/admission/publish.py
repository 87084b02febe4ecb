"""Writes the tables of docs/core.md and the pixel tasks' label curves, from the admission test's record.

It needs every run of run.py, and each suite's best baseline on the leaderboard.
"""

from af_bench.comparing.figures import write_label_curves
from af_bench.comparing.methods import Method, Run
from af_bench.suites import SUITES, budgets_of, short_name
from af_datasets.tasks.entries import TASKS
from af_datasets.tasks.lookup import instance_id
from benchmarks.admission.record import Case, Record, recorded
from benchmarks.admission.rules import (
    CONTENDERS,
    CORE,
    TUNING,
    WITH_ACTIONS,
    Best,
    SuiteAdmission,
    TaskAdmission,
    best_of,
    tells_apart,
    tuning_cases,
)
from benchmarks.manual import CORE_PAGES, publish, publish_table
from benchmarks.paths import IMAGES

PAGE = "docs/core.md"


def _link(task: str) -> str:
    return f"[{CORE_PAGES[task].capitalize()}](core/{CORE_PAGES[task]}.md)"


def _named(best: Best) -> str:
    return f"{best.score:z.0f} (`{best.agent}`)"


def _verdict(failures: list[str]) -> str:
    return f"fails: {', '.join(failures)}" if failures else "passes"


def tasks() -> None:
    rows = [
        [
            f"`{suite}`",
            _link(task),
            f"`{task}`",
            f"{TASKS[task].steps:,}",
            " / ".join(f"{own:,}" for own in budgets_of(task)),
        ]
        for suite in CORE
        for task in SUITES[suite]
    ]
    publish_table(PAGE, "tasks", ["suite", "task", "dataset", "steps", "label budgets"], rows)


def admission(record: Record) -> None:
    def cells(task: str) -> list[str]:
        own = TaskAdmission.of(record, task)
        scores = _named(own.ceiling), f"{own.labels_alone:z.0f}", _named(own.largest), _named(own.smallest)
        return [*scores, f"{own.elsewhere:z.0f}", f"{own.short_agent:z.0f}", _verdict(own.failures())]

    scores = ["ceiling", "labels alone", "largest budget", "smallest budget", "elsewhere", "short agent"]
    publish_table(
        PAGE, "admission", ["task", *scores, "verdict"], ([_link(task), *cells(task)] for task in CORE_PAGES)
    )


def suites(record: Record) -> None:
    def cells(suite: str) -> list[str]:
        own = SuiteAdmission.of(record, suite)
        share, ranked = f"{own.best.score / own.ceiling:.0%}", f"{own.ranked:.1f} ± {own.margin:.1f}"
        return [
            f"{own.ceiling:.0f}",
            f"`{own.best.agent}`",
            f"{own.best.score:.1f}",
            share,
            ranked,
            _verdict(own.failures()),
        ]

    header = [
        "suite",
        "ceiling",
        "best baseline",
        "tuning instances",
        "of the ceiling",
        "ranked instances",
        "verdict",
    ]
    publish_table(PAGE, "suites", header, ([f"`{suite}`", *cells(suite)] for suite in CORE))


def metrics(record: Record) -> None:
    def sentence(name: str, key: str) -> str:
        alike = [_link(task) for task in CORE_PAGES if not tells_apart(record, task, key)]
        return f"{name} does so on every task" + f" but {' and '.join(alike)}" * bool(alike) + "."

    names = {"The violation proxy": "violation_proxy", "Precision": "reachability_precision"}
    publish(PAGE, "metrics", " ".join(map(sentence, names, names.values())))


def _method(record: Record, task: str, agent: str, name: str) -> Method:
    def run(case: Case) -> Run:
        seen = {"track": "action-free" if case.labels else "with-actions", "labels_allowed": case.labels}
        dataset, labels = instance_id(task, case.instance), case.labels or TASKS[task].steps
        return Run(
            name, dataset, "", [case.instance], [record[case].score], [], labels, TASKS[task].labels_in, seen
        )

    return Method(
        name, [run(case) for own in TUNING for case in tuning_cases(task, own) if case.agent == agent]
    )


def curve(record: Record, task: str) -> None:
    ceiling, picture = best_of(record, task, WITH_ACTIONS, None).agent, f"core/{CORE_PAGES[task]}.svg"
    methods = [_method(record, task, agent, agent) for agent in (*CONTENDERS, "bc-labels")]
    write_label_curves(
        [*methods, _method(record, task, ceiling, f"ceiling ({ceiling})")], [task], IMAGES / picture
    )
    text = (
        f"![Score against labels on {short_name(task)}](../images/{picture})\n\n"
        "The points are means over the three tuning instances, with 95% intervals."
    )
    publish(f"docs/core/{CORE_PAGES[task]}.md", "curve", text)


def main() -> None:
    record = recorded()
    tasks()
    for table in admission, suites, metrics:
        table(record)
    for task in SUITES["core-pixels"]:  # the others have curves from the leaderboard
        curve(record, task)


if __name__ == "__main__":
    main()
