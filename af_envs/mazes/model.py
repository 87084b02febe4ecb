"""The MuJoCo model: a ball on two sliders, each driven by a velocity servo."""

from af_envs import palette
from af_envs.arrays import Array
from af_envs.mazes.geometry import BALL_RADIUS, GOAL, GOAL_RADIUS, SIDE

SUBSTEPS = 20
BORDER = 0.4
# The ball is too small to see at 64×64, so it carries a marker that collides with nothing.
_MARKER_RADIUS = 0.45


def maze_xml(inner_walls: Array, gain: float = SUBSTEPS, decoys: tuple[palette.Colour, ...] = ()) -> str:
    """The default gain, mass / timestep, reaches the wanted velocity in one substep.

    No momentum then carries over, and position alone is Markov. Decoys are markers to be drawn.
    """
    low, high, middle = -1.0, SIDE + 1, SIDE / 2
    outer_walls = [
        ((low, low), (0, high)),
        ((SIDE, low), (high, high)),
        ((low, low), (high, 0)),
        ((low, SIDE), (high, high)),
    ]
    boxes = "".join(
        f'<geom type="box" pos="{(x0 + x1) / 2} {(y0 + y1) / 2} 0" '
        f'size="{(x1 - x0) / 2} {(y1 - y0) / 2} 0.5" rgba="{palette.rgba(palette.WALL)}"/>'
        for (x0, y0), (x1, y1) in [*outer_walls, *inner_walls]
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
  <worldbody>
    <camera name="observer" pos="{middle} {middle} 10" projection="orthographic" fovy="{SIDE + 2 * BORDER}"/>
    <site type="box" pos="{middle} {middle} -0.6" size="{middle} {middle} 0.1"
          rgba="{palette.rgba(palette.FLOOR)}"/>
    <site type="cylinder" pos="{GOAL[0]} {GOAL[1]} -0.4" size="{GOAL_RADIUS} 0.05"
          rgba="{palette.rgba(palette.GOAL)}"/>
    {boxes}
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
