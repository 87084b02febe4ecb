"""Point mazes in MuJoCo. One unit of length is one step at full speed."""
