"""A user's environment: how it is stored with a dataset, made again, and restored to a state."""
