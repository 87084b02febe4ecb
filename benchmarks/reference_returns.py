"""Prints the returns that scores 0 and 100 stand for, as the catalog holds them."""

import gymnasium as gym

import af_envs

for env_id in af_envs.env_ids():
    with gym.make(env_id) as env:
        if not env.unwrapped.pixels:
            random_return, best_return = env.unwrapped.reference_returns(env.spec.max_episode_steps)
            print(f"{env_id}: random_return={round(random_return, 6)}, best_return={round(best_return, 6)}")
