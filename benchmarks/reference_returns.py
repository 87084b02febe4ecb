"""Prints the returns that scores 0 and 100 stand for, as the catalog holds them.

python benchmarks/reference_returns.py [ENV_ID ...]
"""

import sys

import gymnasium as gym

import af_envs

for env_id in sys.argv[1:] or [env_id for env_id in af_envs.env_ids() if "Pixels" not in env_id]:
    with gym.make(env_id) as env:
        returns = env.unwrapped.reference_returns(env.spec.max_episode_steps)
        print(env_id, *(round(value, 6) for value in returns), flush=True)
