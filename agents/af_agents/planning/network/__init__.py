"""Planning where dataset states lie too far apart for a step to land on one."""
