"""The tables of the challenge suite's pages, from the record of the admission test's runs."""

import numpy as np

from af_bench.reports.tables import Sheet
from af_bench.submissions.suites import short_name
from af_datasets import load_arrays
from af_datasets.tasks.lookup import find_task
from benchmarks.admission.record import SEEDS
from benchmarks.admission.rules import PLAIN, admission, is_measured, mean
from benchmarks.manual import publish

PAGE, MISSING = "docs/challenge.md", "–"
_HEADER = ["labels", "ceiling", *PLAIN, "best action-free", "4× the labels", "half labelled"]


def _table(page, name, header, rows):
    publish(page, name, Sheet("", header, rows).markdown())


def _whole(score):
    return str(round(float(score)))  # never -0


def _figures(task, result):
    def named(best):
        return f"{_whole(best.score)} ({best.agent.split()[0]})" if best else MISSING

    later = map(named, (result.best, result.fourfold, result.plenty))
    return [f"{task.label_budget:,}", named(result.ceiling), *map(_whole, result.plain.values()), *later]


def _verdict(result, level):
    failures = result.failures(level)
    return f"fails: {', '.join(failures)}" if failures else "passes"


def tasks(datasets):
    def dials(task):
        chosen = vars(task.patchwork) if task.patchwork else task.env_options
        left_out = ("seed", "layout_seed", "frame_stack")
        return ", ".join(f"`{key}={value!r}`" for key, value in chosen.items() if key not in left_out)

    rows = [
        [f"`{task.id}`", f"`{task.env_id}`", dials(task), f"{task.steps:,}", str(task.label_budget)]
        for task in map(find_task, datasets)
    ]
    _table(PAGE, "tasks", ["task", "environment", "dials", "steps", "labels"], rows)


def starters(datasets, lines):
    rows = []
    for task in map(find_task, datasets):
        result = admission(task, lines)
        verdicts = (_verdict(result, level) for level in ("easy", "hard"))
        rows.append([short_name(task.id), *_figures(task, result), *verdicts])
    _table(PAGE, "starters", ["task", *_HEADER, "as easy", "as hard"], rows)


def palette(datasets, agents, lines):
    rows = [[short_name(own), *(_whole(mean(lines, own, agent)) for agent in agents)] for own in datasets]
    _table(PAGE, "palette", ["task", *(agent.split()[0] for agent in agents)], rows)


def family(datasets, instances, cloned, lines):
    name = find_task(datasets[0]).name.removesuffix("-pixels")
    page, rows = f"docs/challenge/{name}.md", []
    for task in map(find_task, datasets + instances):
        result = admission(task, lines)
        rows.append(
            [
                task.mix.replace("-instance", ", instance "),
                *_figures(task, result),
                _verdict(result, task.level),
            ]
        )
    _table(page, "admission", ["task", *_HEADER, "verdict"], rows)

    def metrics(dataset, agent):
        if not is_measured(lines, dataset, agent):
            return [MISSING] * 3
        shares = (mean(lines, dataset, agent, key) for key in ("violation_proxy", "reachability_precision"))
        scores = ", ".join(_whole(lines[dataset, agent, seed]["score"]) for seed in SEEDS)
        return [scores, *("n/a" if share is None else f"{share:.2f}" for share in shares)]

    agents = sorted({agent for dataset, agent, _ in lines if dataset in datasets and "labels=" not in agent})
    rows = [[f"`{agent}`", *(cell for own in datasets for cell in metrics(own, agent))] for agent in agents]
    if name == "patchwork":
        scores = ([_whole(best_demonstrator(own)), MISSING, MISSING] for own in datasets)
        rows.append(["the best demonstrator", *(cell for cells in scores for cell in cells)])
    header = [part for level in ("easy", "hard") for part in (f"{level}: scores", "violation", "precision")]
    _table(page, "agents", ["agent", *header], rows)

    for dataset in cloned:
        rows = []
        for label, own in ("diverse", datasets[0]), ("cloned", dataset):
            ours, plain = (mean(lines, own, agent) for agent in ("afscq-diverse", "idm-iql"))
            rows.append([label, *map(_whole, (ours, plain, ours - plain))])
        _table(page, "clones", ["demonstrators", "afscq-diverse", "idm-iql", "lead"], rows)


def best_demonstrator(dataset):
    """The score of the highest mean return in the logs."""
    data = load_arrays(dataset)
    firsts = data.episode_bounds[:-1]
    returns, who = np.add.reduceat(data.rewards, firsts), data.demonstrator_ids[firsts]
    return find_task(dataset).score((np.bincount(who, returns) / np.bincount(who)).max())
