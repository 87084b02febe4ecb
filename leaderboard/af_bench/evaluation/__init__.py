"""A dataset with its environment, and the episodes that an agent plays there."""
