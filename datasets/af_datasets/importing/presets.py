"""Known layouts. Each is a set of the names that a user could give, and the conventions of its writer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from af_datasets.importing.logs import FlagsTimeOuts


@dataclass(frozen=True)
class Preset:
    """Beside the roles that options name, a key may be one of these flags.

    done: a termination or a time-out. success: the task is solved, which need not end the episode.
    first, last: an episode's first or last row. final: a row that holds only the final observation.
    discount: 0 at a termination. step_type: dm_env's, which is 0 on a first row and 2 on a final one.
    """

    name: str
    keys: Mapping[str, str]  # for each role, names with | between them. The first that is there takes it.
    not_guessed: tuple[str, ...] = ("episode", "time", "demonstrator")
    flags_time_outs: FlagsTimeOuts | None = None
    all_rows_are_steps: bool = False
    # What a row holds for the step into it, besides the flags. "by value" leaves that to the placeholders.
    on_arrival: tuple[str, ...] | Literal["by value"] = ()
    copies_last_step: bool = False  # onto the row of the final observation
    prefix: str = ""  # before the usual names


_OBS = {"obs": "obs|observations"}
FLAT = Preset(
    "D4RL, d3rlpy 1 or stable-baselines",
    _OBS
    | {
        "next_obs": "next_observations",
        "action": "actions",
        "reward": "rewards",
        "terminated": "terminals",
        "truncated": "timeouts",
        "last": "episode_terminals",
    },
    all_rows_are_steps=True,
)
D3RLPY_0 = replace(FLAT, name="d3rlpy 0", on_arrival=("reward",))
OGBENCH = Preset("OGBench", _OBS | {"action": "actions", "final": "terminals"})
IMITATION = Preset(
    "imitation",
    _OBS | {"action": "acts", "reward": "rews", "terminated": "terminal", "final": "indices"},
    flags_time_outs="always",
)
D3RLPY = Preset("d3rlpy 2", {"obs": "observations"}, flags_time_outs="never")
ROBOMIMIC = Preset(
    "robomimic",
    {"obs": "obs|states", "action": "actions", "reward": "rewards", "success": "dones"},
    flags_time_outs="never",
)
LIBERO = Preset(
    "LIBERO",
    {"obs": "obs", "action": "actions", "reward": "rewards", "terminated": "dones"},
    flags_time_outs="never",
    on_arrival=("reward", "action"),
)
DIFFUSION_POLICY = Preset(
    "Diffusion Policy",
    {"obs": "data/obs|data/state|data/keypoint", "last": "meta/episode_ends|episode_ends"},
    prefix="data/",
)
MINARI = Preset(
    "Minari",
    {"obs": "observations", "action": "actions", "terminated": "terminated"},
    flags_time_outs="never",
)
VIDEO = Preset("video", {"obs": "frames", "reward": "rewards"})
DREAMER = Preset(
    "Dreamer or RLDS",
    {
        "obs": "observation|vector|image",
        "action": "action",
        "final": "is_last",
        "terminated": "is_terminal",
        "discount": "discount",
        "step_type": "step_type",
    },
    flags_time_outs="perhaps",  # Dreamer's Gym wrappers set is_terminal on any done
    on_arrival="by value",
)
DREAMER_3 = replace(DREAMER, name="DreamerV3", on_arrival=("reward",))
RLLIB = Preset(
    "RLlib",
    {
        "obs": "obs",
        "next_obs": "new_obs",
        "action": "actions",
        "episode": "eps_id",
        "time": "t",
        "terminated": "terminateds",
        "truncated": "truncateds",
    },
)
PICKLED_BY_RLLIB = "its observations are pickled, and are never loaded. Set output_compress_columns=[]."
LEROBOT = Preset(
    "LeRobot",
    {
        "obs": "observation.state",
        "action": "action",
        "reward": "next.reward",
        "success": "next.success|next.done",
        "done": "next.done",
        "episode": "episode_index",
        "time": "frame_index",
    },
    copies_last_step=True,
)
HIL_SERL = replace(LEROBOT, name="LeRobot's HIL-SERL", on_arrival=("reward", "action"))


def recognise(shapes: Mapping[str, tuple[int, ...]], is_array_file: bool) -> Preset | None:
    keys = set(shapes)
    if {"episode_index", "frame_index"} <= keys:
        return HIL_SERL if "complementary_info.discrete_penalty" in keys else LEROBOT
    if {"obs", "eps_id"} <= keys:
        return RLLIB
    if {"is_first", "is_last"} <= keys:
        return DREAMER_3 if "stepid" in keys or shapes.get("id", ())[1:] == (16,) else DREAMER
    if is_array_file and {"action", "reward", "discount"} <= keys:
        return DREAMER
    flags = keys & {"terminals", "timeouts", "episode_starts", "episode_terminals"}
    if not (is_array_file and flags and (observations := shapes.get("obs", shapes.get("observations")))):
        return None
    if "create_mask" in keys and "version" not in keys:
        return D3RLPY_0
    has_more = any(re.match(r"rew|next_obs|trunc", key) for key in keys)
    is_ogbench = flags == {"terminals"} and not has_more and shapes["terminals"][:1] == observations[:1]
    return OGBENCH if is_ogbench else FLAT
