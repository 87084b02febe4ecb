"""Gymnasium's v5 MuJoCo robots, with rewards that do not give away the action."""
