"""Gymnasium environments for action-free offline RL. Importing the package registers them."""

from af_envs.errors import RenderingError
from af_envs.registry import env_ids, register_all

__all__ = ["RenderingError", "env_ids"]

register_all()
