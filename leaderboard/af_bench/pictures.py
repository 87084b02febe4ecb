"""A run's video and its picture of the audited graph."""

from pathlib import Path

import gymnasium as gym
import imageio.v3 as imageio
import numpy as np
from matplotlib.figure import Figure

from af_bench.arena import Arena
from af_bench.audit import GraphAudit
from af_bench.rollouts import Rollout
from af_datasets.progress import say
from af_envs import RenderingError
from af_envs.simulator import simulator_of


def write_pictures(
    arena: Arena, agent: str, rollout: Rollout, audit: GraphAudit | None, folder: Path
) -> None:
    video, graph = folder / "rollout.gif", folder / "graph.png"
    # An earlier run's picture must not pass for this one's.
    video.unlink(missing_ok=True)
    graph.unlink(missing_ok=True)
    if audit is not None:
        _draw_graph(arena, agent, rollout, audit).savefig(graph, dpi=110)
    try:
        _write_video(arena, rollout, video)
    except RenderingError as error:
        say(f"No video was written. {error}")


def _write_video(arena: Arena, rollout: Rollout, path: Path) -> None:
    with gym.make(arena.task.env_id, render_mode="rgb_array") as env:
        simulator = simulator_of(env)
        frames = []
        for state in rollout.states:
            simulator.set_state(state)
            frames.append(simulator.render())
    imageio.imwrite(path, np.array(frames), duration=1000 / simulator.metadata["render_fps"], loop=0)


def _draw_graph(arena: Arena, agent: str, rollout: Rollout, audit: GraphAudit) -> Figure:
    figure = Figure(figsize=(6, 6.5), layout="constrained")
    axes = figure.subplots()
    plan = arena.simulator.floor_plan()
    axes.imshow(plan.image, extent=plan.extent, interpolation="nearest")
    for which, colour, label in (
        (audit.realised, "#3182bd", "realised"),
        (~audit.realised, "#e6550d", "false"),
    ):
        starts, ends = (arena.positions[rows, :2] for rows in audit.edges[which].T)
        axes.quiver(
            *starts.T,
            *(0.9 * (ends - starts)).T,
            color=colour,
            angles="xy",
            scale_units="xy",
            scale=1,
            width=0.003,
        )
        axes.plot([], [], color=colour, label=f"{label} edges ({which.sum()})")
    path = arena.simulator.positions(np.array(rollout.states))
    axes.plot(path[:, 0], path[:, 1], "k.-", linewidth=1.5, label="first episode")
    axes.set(title=f"{agent} on {arena.task.id}", xticks=[], yticks=[])
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
