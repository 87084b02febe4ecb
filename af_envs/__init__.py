"""Gymnasium environments for action-free offline RL. Importing the package registers them."""

from typing import Any

from gymnasium.vector import VectorEnv

from af_envs.errors import RenderingError
from af_envs.registry import env_ids, register_all

__all__ = ["RenderingError", "env_ids", "make_vec"]

register_all()


def make_vec(
    id: str, num_envs: int = 1, *, threads: int | None = None, **options: Any
) -> VectorEnv[Any, Any, Any]:
    """Copies of an environment in its fastest vector form. The options are those of `gym.make_vec`.

    MuJoCo worlds that are observed as states step on `threads` threads, by default one for each core.
    """
    from af_envs.batch.choice import fastest  # here, so that importing the package stays light

    return fastest(id, num_envs, threads, options)
