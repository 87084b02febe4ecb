"""The MuJoCo model: a ball on two sliders, each driven by a velocity servo."""

import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.mazes.geometry import BALL_RADIUS
from af_envs.mazes.layout import Layout

SUBSTEPS = 20
BORDER = 0.4
# The ball is too small to see at 64×64, so it carries a marker that collides with nothing.
_MARKER_RADIUS = 0.45
_HIDDEN_GROUP = 5


def maze_xml(layout: Layout, gain: float = SUBSTEPS, decoys: tuple[palette.Colour, ...] = ()) -> str:
    """The default gain, mass / timestep, reaches the wanted velocity in one substep.

    No momentum then carries over, and position alone is Markov. Decoys are markers to be drawn.
    """
    width, height = layout.size
    low, right, top, middle = -1.0, width + 1, height + 1, f"{width / 2} {height / 2}"
    outer_walls = [
        ((low, low), (0, top)),
        ((width, low), (right, top)),
        ((low, low), (right, 0)),
        ((low, height), (right, top)),
    ]
    boxes = "".join(
        f'<geom type="box" pos="{(x0 + x1) / 2} {(y0 + y1) / 2} 0" '
        f'size="{(x1 - x0) / 2} {(y1 - y0) / 2} 0.5" group="{_HIDDEN_GROUP}"/>'
        for (x0, y0), (x1, y1) in [*outer_walls, *layout.walls]
    )
    # The picture is square, so wall fills what a long map leaves of it.
    view = max(width, height) + 2 * BORDER
    surround = [
        ((-view, -view), (0, view)),
        ((width, -view), (view, view)),
        ((-view, -view), (view, 0)),
        ((-view, height), (view, view)),
    ]
    goals = "".join(
        f'<site type="cylinder" pos="{x} {y} -0.4" size="{layout.goal_radius} 0.05" '
        f'rgba="{palette.rgba(palette.GOAL)}"/>'
        for x, y in layout.goals
    )
    markers = "".join(
        '<body><joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/>'
        '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
        f'<site type="cylinder" pos="0 0 {0.9 - number / 50}" size="{_MARKER_RADIUS} 0.005" '
        f'rgba="{palette.rgba(colour)}"/></body>'
        for number, colour in enumerate(decoys)
    )
    return f"""
<mujoco model="af-point-maze">
  <option timestep="{1 / SUBSTEPS}" gravity="0 0 0"/>
  <size nuserdata="1"/>
  <visual>
    <headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/>
  </visual>
  <default>
    <geom condim="1" solref="{2 / SUBSTEPS} 1" solimp="0.99 0.99 0.001"/>
    <velocity kv="{gain}" ctrlrange="-1 1"/>
  </default>
  <asset>{_tops(np.vstack([surround, layout.walls]))}</asset>
  <worldbody>
    <camera name="observer" pos="{middle} 10" projection="orthographic" fovy="{view}"/>
    <site type="box" pos="{middle} -0.6" size="{middle} 0.1" rgba="{palette.rgba(palette.FLOOR)}"/>
    {goals}
    {boxes}
    <geom type="mesh" mesh="walls" contype="0" conaffinity="0" rgba="{palette.rgba(palette.WALL)}"/>
    <body>
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <geom type="sphere" size="{BALL_RADIUS}" mass="1"/>
      <site type="cylinder" pos="0 0 1" size="{_MARKER_RADIUS} 0.05" rgba="{palette.rgba(palette.AGENT)}"/>
    </body>
    {markers}
  </worldbody>
  <actuator><velocity joint="x"/><velocity joint="y"/></actuator>
</mujoco>"""


def _tops(boxes: Array) -> str:
    """The walls as seen from above, in one mesh: a scene holds few shapes, and each is slow to draw."""
    vertices = " ".join(
        f"{x0} {y0} 0.5 {x1} {y0} 0.5 {x1} {y1} 0.5 {x0} {y1} 0.5" for (x0, y0), (x1, y1) in boxes
    )
    faces = " ".join(f"{n} {n + 1} {n + 2} {n} {n + 2} {n + 3}" for n in range(0, 4 * len(boxes), 4))
    return f'<mesh name="walls" inertia="shell" vertex="{vertices}" face="{faces}"/>'
