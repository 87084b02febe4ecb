"""Planning where nodes cover the data, so that a step lands on one."""
