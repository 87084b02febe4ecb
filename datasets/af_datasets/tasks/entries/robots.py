"""Locomotion and manipulation tasks. Tolerances and radii are those of benchmarks/catalog/robot_scales.py."""

from dataclasses import replace

from af_datasets.tasks.entries.derived import mixes, with_pixels
from af_datasets.tasks.task import Task

_LEARNERS = ("expert", "apprentice", "novice")

_HOPPER = Task(
    name="hopper",
    env_id="AF/Hopper-v0",
    demonstrators=(*_LEARNERS, "steady", "steady-novice", "crouching"),
    steps=200_000,
    seed=11,
    label_budget=2_000,
    tolerance=0.0083,
    violation_radius=0.025,
    random_return=16.690956,
    best_return=3326.282431,
    highest_return=31_000.0,  # 30 m/s and the bonus for standing, at each of the 1,000 steps
    evaluation_episodes=10,
)
_HALF_CHEETAH = replace(
    _HOPPER,
    name="half-cheetah",
    env_id="AF/HalfCheetah-v0",
    demonstrators=(*_LEARNERS, "steady", "steady-novice", "frugal"),
    seed=12,
    tolerance=0.51,
    violation_radius=0.42,
    random_return=-79.7017,
    best_return=7756.258677,
)
_WALKER = replace(
    _HOPPER,
    name="walker2d",
    env_id="AF/Walker2d-v0",
    seed=13,
    tolerance=0.053,
    violation_radius=0.21,
    random_return=1.814263,
    best_return=3845.292497,
)
_REACHER = replace(
    _HOPPER,
    name="reacher",
    env_id="AF/Reacher-v0",
    demonstrators=(*_LEARNERS, "left-elbow", "right-elbow", "gentle"),
    seed=14,
    tolerance=0.023,
    violation_radius=0.14,
    random_return=-9.871842,
    best_return=-1.492163,
    highest_return=0.0,
    evaluation_episodes=100,
)
_PUSHER = replace(
    _REACHER,
    name="pusher",
    env_id="AF/Pusher-v0",
    demonstrators=(*_LEARNERS, "gentle", "gentle-novice", "stiff-wristed"),
    seed=15,
    tolerance=0.016,
    violation_radius=0.21,
    random_return=-56.345296,
    best_return=-19.69641,
)

TASKS = [
    task
    for diverse in (_HOPPER, _HALF_CHEETAH, _WALKER, _REACHER, _PUSHER)
    for task in with_pixels(mixes(diverse, single="apprentice", expert="expert"), steps=50_000, frame_stack=3)
]
