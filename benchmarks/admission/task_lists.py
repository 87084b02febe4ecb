"""The datasets that take the admission test, and the further runs that the pages show."""

from functools import cache

from af_bench.suites import SUITES
from af_datasets.tasks.lookup import variant_id

CHALLENGE = list(SUITES["challenge"])
STARTERS = [dataset for suite in ("grid", "mujoco-state", "mujoco-pixels") for dataset in SUITES[suite]]
CLONED = [variant_id(f"af/{name}/easy-v0", diversity=0) for name in ("chance", "decoys-pixels")]
PIXEL_ROBOTS = [f"af/{name}-pixels/diverse-v0" for name in ("reacher", "half-cheetah")]
WITH_PALETTE = [f"{agent} encoder=palette" for agent in ("scql", "bc-labels", "bco-best", "idm-iql", "afscq")]
# Runs beyond the test's own, which the pages show.
FURTHER = {
    **{dataset: ["afscq-diverse", "idm-iql"] for dataset in CLONED},
    "af/chance/easy-v0": ["iql", "iql visit_counter=true", "idm-iql visit_counter=true"],
    "af/decoys-pixels/easy-v0": ["idm-iql encoder=demonstrator"],
    "af/decoys-pixels/hard-v0": ["afscq-diverse encoder_steps=2400"],
    **dict.fromkeys(PIXEL_ROBOTS, WITH_PALETTE),
}


@cache
def other_instances() -> list[str]:
    """Drawing them takes seconds. Decoys has one fixed maze, so another instance is only other episodes."""
    return [variant_id(dataset, instance=1) for dataset in CHALLENGE if "decoys" not in dataset]
