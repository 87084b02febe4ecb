"""PPO from stable-baselines3, exported as weights that run in NumPy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from af_agents.training.context import one_thread
from af_bench.demonstrators.recipes import Recipe, Step
from af_datasets.progress import progress
from af_datasets.types import atomic_write
from af_envs.robots.policy import Policy

_COPIES = 16
_ROLLOUT = 256


def train(env_id: str, recipe: Recipe, folder: Path) -> None:
    """Write the recipe's demonstrators to the folder, unless an earlier call finished them."""
    final = folder / f"{recipe.name}.npz"
    if final.exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    envs = VecNormalize(
        DummyVecEnv([lambda: _Taste(gym.make(env_id), recipe.taste)] * _COPIES), gamma=recipe.discount
    )
    with one_thread(), progress(f"Training {recipe.name} on {env_id}", recipe.steps) as advance:
        model = PPO(
            "MlpPolicy",
            envs,
            n_steps=_ROLLOUT,
            batch_size=512,
            gamma=recipe.discount,
            learning_rate=lambda remaining: 6e-4 * min(1.0, max(3 * remaining, 0.05)),
            policy_kwargs={"log_std_init": -1.0},
            seed=recipe.seed,
            device="cpu",
        )
        due = {int(share * recipe.steps): folder / f"{name}.npz" for name, share in recipe.snapshots}
        model.learn(recipe.steps, _Snapshots(due, lambda: _export(model, envs), advance))
    with atomic_write(final) as file:
        _export(model, envs).write(file)
    envs.close()


def _export(model: PPO, envs: VecNormalize) -> Policy:
    modules = [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
    layers = [
        np.vstack([module.weight.detach().numpy().T, module.bias.detach().numpy()])
        for module in modules
        if isinstance(module, nn.Linear)
    ]
    statistics: Any = envs.obs_rms
    return Policy(statistics.mean.copy(), np.sqrt(statistics.var + envs.epsilon), layers)


class _Taste(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], taste: Callable[[Step], float]) -> None:
        super().__init__(env)
        self._taste = taste

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return (
            observation,
            self._taste(Step(observation, action, float(reward), info)),
            terminated,
            truncated,
            {},
        )


class _Snapshots(BaseCallback):
    def __init__(
        self, due: dict[int, Path], export: Callable[[], Policy], advance: Callable[[int], None]
    ) -> None:
        super().__init__()
        self._due, self._export, self._advance = due, export, advance

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        self._advance(_COPIES * _ROLLOUT)
        for step in [step for step in self._due if step <= self.num_timesteps]:
            self._export().write(self._due.pop(step))
