"""The simulated model: the arm, its gripper and the cubes on an endless plane."""

from af_envs.tabletop.arm import BASE, FOREARM, GRIPPER, SHOULDER_HEIGHT, STEP_SECONDS, UPPER_ARM

SUBSTEPS = 8
CUBE = 0.045  # its side
WIDEST = 0.09  # the gap between the open fingers
PAD_RADIUS = 0.045
# The user data holds the pad's x and y, and the number of stages that are done.
USER_DATA = 3

# For each joint, the gain of its speed servo, and the torque of its motor at a full action.
_DRIVES = {"base": (6, 1.0), "shoulder": (6, 1.0), "elbow": (4, 1.0), "wrist": (2, 0.8), "roll": (2, 0.8)}
_FINGER = 0.008  # half of its thickness


def _finger(name: str, side: int) -> str:
    return f"""
<body name="{name}" gravcomp="1">
  <joint name="{name}" type="slide" axis="0 {side} 0" range="0 {WIDEST / 2}" damping="8" armature="0.1"/>
  <geom name="{name}" type="box" pos="{GRIPPER - 0.016} {side * _FINGER} 0" size="0.032 {_FINGER} 0.013"
        mass="0.03" friction="1.5 0.02" condim="4"/>
</body>"""


def tabletop_xml(cubes: int, torques: bool = False) -> str:
    """The positions are the five joints, the two fingers, and then seven numbers for each cube."""
    loose = "".join(
        f'<body name="cube{number}"><freejoint/><geom name="cube{number}" type="box" '
        f'size="{CUBE / 2} {CUBE / 2} {CUBE / 2}" mass="0.03" conaffinity="1"/></body>'
        for number in range(cubes)
    )
    drives = "".join(
        f'<motor joint="{name}" gear="{torque}"/>' if torques else f'<velocity joint="{name}" kv="{gain}"/>'
        for name, (gain, torque) in _DRIVES.items()
    )
    # The arm's parts touch the table and the cubes, and never each other.
    return f"""
<mujoco model="af-tabletop">
  <compiler angle="radian"/>
  <option timestep="{STEP_SECONDS / SUBSTEPS}" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <size nuserdata="{USER_DATA}"/>
  <default>
    <geom solref="0.025 1" solimp="0.95 0.99 0.001" friction="0.6" conaffinity="0"/>
    <joint axis="0 -1 0" armature="{0.04 if torques else 0.01}" damping="{0.2 * torques}"/>
  </default>
  <worldbody>
    <geom name="table" type="plane" size="1 1 1" conaffinity="1"/>
    <body name="turret" pos="{BASE[0]} {BASE[1]} {SHOULDER_HEIGHT}" gravcomp="1">
      <joint name="base" axis="0 0 1" range="-2.2 0.2"/>
      <inertial pos="0 0 0" mass="0.3" diaginertia="0.001 0.001 0.001"/>
      <body name="upper_arm" gravcomp="1">
        <joint name="shoulder" range="0.1 2.3"/>
        <geom name="upper_arm" type="capsule" fromto="0 0 0 {UPPER_ARM} 0 0" size="0.018" mass="0.2"/>
        <body name="forearm" pos="{UPPER_ARM} 0 0" gravcomp="1">
          <joint name="elbow" range="-2.8 -0.1"/>
          <geom name="forearm" type="capsule" fromto="0 0 0 {FOREARM} 0 0" size="0.014" mass="0.12"/>
          <body name="wrist" pos="{FOREARM} 0 0" gravcomp="1">
            <joint name="wrist" range="-2.2 0.6"/>
            <geom name="wrist" type="capsule" fromto="0 0 0 0.06 0 0" size="0.012" mass="0.04"/>
            <body name="palm" gravcomp="1">
              <joint name="roll" axis="1 0 0" range="-1 2"/>
              <geom name="palm" type="box" pos="{GRIPPER - 0.055} 0 0" size="0.007 0.052 0.012" mass="0.05"/>
              {_finger("left", -1)}
              {_finger("right", 1)}
            </body>
          </body>
        </body>
      </body>
    </body>
    {loose}
  </worldbody>
  <equality><joint joint1="left" joint2="right"/></equality>
  <tendon>
    <fixed name="gap"><joint joint="left" coef="1"/><joint joint="right" coef="1"/></fixed>
  </tendon>
  <actuator>
    {drives}
    <motor tendon="gap" gear="1.6"/>
  </actuator>
</mujoco>"""
