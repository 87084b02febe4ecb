"""Pictures of runs and datasets."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from af_bench.errors import BenchError
from af_bench.evaluation.rollouts import Rollout
from af_bench.evaluation.testbed import SimulatedTestbed, Testbed
from af_bench.metrics.reachability import GraphAudit
from af_bench.records.cells import one_line
from af_bench.records.folders import writable
from af_bench.records.results import Result
from af_datasets.frames import Frames
from af_datasets.progress import say
from af_datasets.tasks.task import Task
from af_datasets.types import Array
from af_envs import RenderingError
from af_envs.simulator import Mapped, simulator_of

_LONGEST_VIDEO = 200  # frames
_PALETTE_FRAMES = 12
_SHEET_ROWS, _SHEET_COLUMNS = 12, 8
_VIEW_PIXELS = 128


def write_pictures(
    testbed: Testbed, agent: str, rollout: Rollout | None, audit: GraphAudit | None, folder: Path
) -> None:
    if not (isinstance(testbed, SimulatedTestbed) and testbed.stored.task and rollout):
        return
    try:
        if audit is not None and isinstance(testbed.simulator, Mapped):
            _draw_graph(testbed, testbed.simulator, agent, rollout, audit).savefig(
                folder / "graph.png", dpi=110
            )
        frames = _frames(testbed.stored.task, np.array(rollout.states[:_LONGEST_VIDEO]))
        _write_video(testbed, frames, folder / "rollout.gif")
    except (RenderingError, OSError) as error:
        say(f"No video was written. {error}")


def write_label_curve(results: list[Result], path: Path) -> None:
    """One agent on one dataset, at several label budgets. Without a score, the return stands in."""
    key = "return" if results[0]["score"] is None else "score"
    results = sorted(results, key=lambda result: result["labels_allowed"])
    budgets, figure = (
        [result["labels_allowed"] for result in results],
        Figure((5.5, 3.8), layout="constrained"),
    )
    axes = figure.subplots()
    if all(result["intervals"][key] for result in results):
        low, high = np.transpose([result["intervals"][key] for result in results])
        axes.fill_between(budgets, low, high, alpha=0.15, linewidth=0, label="95% interval")
    seeds = [(result["labels_allowed"], seed[key]) for result in results for seed in result["seeds"]]
    axes.plot(*np.transpose(seeds), ".", color="0.45", label="a seed")
    axes.plot(budgets, [result[key] for result in results], "o-", color="C0", label="mean")
    axes.set_xscale("symlog", linthresh=min(filter(None, budgets)))
    axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
    axes.set_xticks([], minor=True)
    axes.set(xlabel="labelled actions", ylabel=key)
    axes.set_title(f"{results[0]['agent']} on {results[0]['dataset']}", fontsize=10, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def write_demonstrations(testbed: Testbed, path: Path) -> None:
    """Each demonstrator's longest episode: side by side in a video, or one row each on a sheet."""
    if path.suffix.lower() not in (".png", ".gif"):
        raise BenchError(f"Name a .png for a contact sheet or a .gif for a video, not {path}.")
    data = testbed.data
    if not isinstance(data.observations, Frames) and not (testbed.stored.task and testbed.has_positions):
        say("This dataset has neither frames nor simulator states to draw, so no picture was written.")
        return
    writable(path.parent)
    lengths, firsts = np.diff(data.episode_bounds), data.episode_bounds[:-1]
    played_by = data.demonstrator_ids[firsts]
    episodes = {
        testbed.manifest.demonstrators[who]: int((lengths * (played_by == who)).argmax())
        for who in np.unique(played_by)[:_SHEET_ROWS]
    }
    shown = min(lengths[list(episodes.values())].max() + 1, _LONGEST_VIDEO)
    rows = np.array([data.rows[firsts[e]] + np.arange(shown).clip(max=lengths[e]) for e in episodes.values()])
    if path.suffix.lower() == ".gif":
        _write_video(testbed, np.concatenate([_views(testbed, own) for own in rows], axis=2), path)
    else:
        picked = np.linspace(rows[:, 0], rows[:, -1], _SHEET_COLUMNS, axis=1).astype(int)
        _draw_sheet(testbed, dict(zip(episodes, picked, strict=True))).savefig(
            path, dpi=100, bbox_inches="tight"
        )
    say(f"Wrote {path}")


def _views(testbed: Testbed, rows: Array) -> Array:
    """Small pictures of dataset rows: the stored frames, or else the states drawn."""
    observations = testbed.data.observations
    if testbed.stored.task and not isinstance(observations, Frames):
        return _frames(testbed.stored.task, testbed.truth.states[rows])[:, ::2, ::2]
    stride = -(-max(observations.shape[1:3]) // _VIEW_PIXELS)
    newest = np.array([observations[row][::stride, ::stride, -3:].copy() for row in rows])
    return newest if newest.shape[-1] == 3 else newest[..., [-1, -1, -1]]


def _frames(task: Task, states: Array) -> Array:
    with gym.make(task.env_id, render_mode="rgb_array", **task.env_options) as env:
        simulator = simulator_of(env)
        frames = []
        for state in states:
            simulator.set_state(state)
            frames.append(simulator.render())
    return np.array(frames)


def _write_video(testbed: Testbed, frames: Array, path: Path) -> None:
    rate = testbed.env.metadata["render_fps"] if testbed.stored.task else 20
    # One palette for all: finding one for each frame takes longer than drawing them.
    palette = Image.fromarray(np.vstack(list(frames[:: len(frames) // _PALETTE_FRAMES + 1]))).quantize()
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
    )
    # Browsers slow down a GIF whose frames last under 20 ms.
    first.save(path, save_all=True, append_images=rest, duration=max(1000 / rate, 20), loop=0)


def _draw_sheet(testbed: Testbed, rows_of: dict[str, Array]) -> Figure:
    figure = Figure(figsize=(1.2 * _SHEET_COLUMNS + 1.2, 1.25 * len(rows_of) + 0.4), layout="constrained")
    figure.suptitle(testbed.dataset_id)
    for axes, (name, rows) in zip(
        figure.subplots(len(rows_of), squeeze=False)[:, 0], rows_of.items(), strict=True
    ):
        axes.imshow(np.hstack(list(_views(testbed, rows))))
        axes.set(xticks=[], yticks=[])
        axes.set_ylabel(one_line(name), rotation=0, ha="right", va="center", parse_math=False)
    return figure


def _draw_graph(
    testbed: SimulatedTestbed, world: Mapped, agent: str, rollout: Rollout, audit: GraphAudit
) -> Figure:
    figure = Figure(figsize=(6, 6.8), layout="constrained")
    axes = figure.subplots()
    plan = world.floor_plan()
    axes.imshow(plan.image, extent=plan.extent, interpolation="nearest")
    for which, colour, label in (
        (audit.realised, "#3182bd", "realised"),
        (~audit.realised, "#e6550d", "false"),
    ):
        starts, ends = (testbed.positions[rows, :2] for rows in audit.edges[which].T)
        arrows = 0.9 * (ends - starts)
        axes.quiver(*starts.T, *arrows.T, color=colour, angles="xy", scale_units="xy", scale=1, width=0.003)
        axes.plot([], [], color=colour, label=f"{label} edges ({which.sum()})")
    path = world.positions(np.array(rollout.states))
    axes.plot(path[:, 0], path[:, 1], "k.-", linewidth=1.5, label="first episode")
    axes.set(xticks=[], yticks=[])
    axes.set_title(f"{one_line(agent)} on {testbed.dataset_id}", parse_math=False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
