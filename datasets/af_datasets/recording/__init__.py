"""Makes a dataset from a user's environment and policies."""
