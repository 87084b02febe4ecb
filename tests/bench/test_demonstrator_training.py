from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np

from af_bench.demonstrators.recipes import RECIPES
from af_bench.demonstrators.training import train
from af_datasets.tasks.lookup import find_task
from af_envs.robots.policy import WEIGHTS, Policy


def test_the_recipes_the_shipped_weights_and_the_catalog_name_the_same_demonstrators():
    for robot, recipes in RECIPES.items():
        trained = {name for recipe in recipes for name in (recipe.name, *dict(recipe.snapshots))}
        assert trained == {path.stem for path in (WEIGHTS / robot).iterdir()}
        assert trained == set(find_task(f"af/{robot}/diverse-v0").demonstrators)


def test_training_is_seeded_and_its_export_runs_in_numpy():
    recipe = replace(RECIPES["reacher"][0], steps=8000, snapshots=(("early", 0.1),))
    for folder in ("first", "second"):
        train("AF/Reacher-v0", recipe, Path(folder))
    observation = gym.make("AF/Reacher-v0").reset(seed=0)[0]
    first, second, early = (
        Policy.read(Path(f"{name}.npz"))(observation)
        for name in ("first/expert", "second/expert", "first/early")
    )
    assert np.array_equal(first, second)
    assert not np.array_equal(first, early)
