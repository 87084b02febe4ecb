"""Many copies of a MuJoCo world, stepped together on `mujoco.batch`."""
