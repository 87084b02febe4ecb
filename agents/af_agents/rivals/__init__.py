"""Baselines that learn a policy, and have no graph."""
