"""The MuJoCo model: a disc that two wheels push against the ground's drag, among lit walls."""

from typing import Any

import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.backgrounds import noise
from af_envs.layouts.maps import squares
from af_envs.mazes.squares import merged
from af_envs.physics import mujoco
from af_envs.rover.terrain import LAWN, TERRAINS

SUBSTEPS = 10
RADIUS = 0.35
GOAL_RADIUS = 0.9
TOP_SPEED, TOP_TURN = 0.7, 0.8  # squares and radians a step
_DRAG = 2.5  # per step and unit of mass, so that a little speed carries over
_COLOURS = {
    **dict.fromkeys(f"{TERRAINS[0]}SG", (215, 205, 180)),
    **dict(
        zip(
            TERRAINS[1:],
            (
                *((150, 105, 70), (140, 185, 220), (225, 185, 80), (160, 130, 190)),
                *((90, 150, 150), (220, 160, 160), (135, 135, 135)),
            ),
            strict=True,
        )
    ),
    LAWN: (140, 190, 110),
    "#": palette.WALL,
}
_FIELD_OF_VIEW = 53.13  # degrees, at which the camera sees as wide as it is high
_DEPTH = 0.5  # of the ground, below the rover's centre


def rover_model(signs: Array) -> Any:
    """It has no floor. The ground is a picture behind it, which a background can show through."""
    height, width = signs.shape
    solid = np.pad(signs[::-1].T == "#", 1, constant_values=True)
    walls = "".join(
        f'<geom type="box" pos="{(x0 + x1) / 2} {(y0 + y1) / 2} 0" '
        f'size="{(x1 - x0) / 2} {(y1 - y0) / 2} 0.5" material="stone"/>'
        for (x0, y0), (x1, y1) in merged(solid) - 1
    )
    goals = "".join(
        f'<site type="cylinder" pos="{x} {y} -0.3" size="{GOAL_RADIUS} 0.05" '
        f'rgba="{palette.rgba(palette.GOAL)}"/>'
        for x, y in squares(signs, "G") + 0.5
    )
    side, inertia = max(height, width), TOP_SPEED / TOP_TURN * RADIUS
    # The rover is drawn larger than it collides, so that its heading shows in a small frame.
    return mujoco.MjModel.from_xml_string(f"""
<mujoco model="af-rover">
  <option timestep="{1 / SUBSTEPS}" gravity="0 0 0"/>
  <visual><headlight ambient="0.55 0.55 0.55" diffuse="0.1 0.1 0.1" specular="0 0 0"/></visual>
  <asset>
    <texture name="stone" type="2d" builtin="checker" width="16" height="16"
             rgb1="0.27 0.3 0.37" rgb2="0.32 0.35 0.42"/>
    <material name="stone" texture="stone" texuniform="true" texrepeat="2 2" specular="0"/>
  </asset>
  <default>
    <geom condim="1" solref="{2 / SUBSTEPS} 1" solimp="0.99 0.99 0.001"/>
    <motor ctrlrange="-1 1" gear="{_DRAG * TOP_SPEED / 2} 0 0 0 0 0"/>
  </default>
  <worldbody>
    <light directional="true" dir="0.5 -0.5 -1" diffuse="0.5 0.5 0.45" specular="0 0 0" castshadow="false"/>
    <camera name="observer" pos="{width / 2} {height / 2} {side}" fovy="{_FIELD_OF_VIEW}"/>
    {goals}{walls}
    <body>
      <joint type="slide" axis="1 0 0" damping="{_DRAG}"/>
      <joint type="slide" axis="0 1 0" damping="{_DRAG}"/>
      <joint type="hinge" axis="0 0 1" damping="{_DRAG * inertia}"/>
      <inertial pos="0 0 0" mass="1" diaginertia="{inertia} {inertia} {inertia}"/>
      <geom type="sphere" size="{RADIUS}" rgba="{palette.rgba(palette.AGENT)}"/>
      <site type="box" size="0.55 0.3 0.2" rgba="{palette.rgba(palette.AGENT)}"/>
      <site type="box" pos="0.45 0 0.3" size="0.22 0.3 0.1" rgba="1 1 1 1"/>
      <site name="left" type="box" pos="0 {RADIUS} 0" size="0.35 0.13 0.3" rgba="0.05 0.05 0.05 1"/>
      <site name="right" type="box" pos="0 -{RADIUS} 0" size="0.35 0.13 0.3" rgba="0.05 0.05 0.05 1"/>
    </body>
  </worldbody>
  <actuator><motor site="left"/><motor site="right"/></actuator>
</mujoco>""")


def ground_picture(signs: Array, size: int) -> Array:
    """As the camera would see it. Each terrain has its colour, with a grain."""
    known, which = np.unique(signs, return_inverse=True)
    colours = np.array([_COLOURS[sign] for sign in known])[which.reshape(signs.shape)]
    ticks = ((np.arange(size) + 0.5) / size - 0.5) * ground_width(signs)
    rows, columns = ((ticks + length / 2).clip(0, length - 1).astype(np.intp) for length in signs.shape)
    grain = noise.fractal(np.random.default_rng(0), size, (24, 24), 3, 0.7)
    return (colours[rows][:, columns] * (0.8 + 0.3 * grain[..., None])).clip(0, 255).astype(np.uint8)


def ground_width(signs: Array) -> float:
    return max(signs.shape) + _DEPTH
