"""Known layouts. Each is a set of the names that a user could give, and a convention or two."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from af_datasets.importing.logs import FlagsTimeOuts


@dataclass(frozen=True)
class Preset:
    """Beside the roles that options name, a key may be one of these flags.

    done: a termination or a time-out. first, last: an episode's first or last row. final: a row that holds
    only the final observation. discount: 0 at a termination.
    """

    name: str
    keys: Mapping[str, str]  # for each role, names with | between them. The first that is there takes it.
    not_guessed: tuple[str, ...] = ("episode", "time", "demonstrator")
    flags_time_outs: FlagsTimeOuts | None = None
    all_rows_are_steps: bool = False
    may_have_dummies: bool = False  # a first row's action and reward, where rows hold the step into them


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
OGBENCH = Preset("OGBench", _OBS | {"action": "actions", "final": "terminals"})
IMITATION = Preset(
    "imitation",
    {"obs": "obs", "action": "acts", "reward": "rews", "terminated": "terminal", "final": "final"},
    flags_time_outs="always",
)
D3RLPY = Preset("d3rlpy 2", {"obs": "observations"}, flags_time_outs="never")
ROBOMIMIC = Preset("robomimic", {"obs": "obs|states", "action": "actions", "reward": "rewards"})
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
    },
    flags_time_outs="never",
    may_have_dummies=True,
)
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
LEROBOT = Preset(
    "LeRobot",
    {
        "obs": "observation.state",
        "action": "action",
        "reward": "next.reward",
        "done": "next.done",
        "episode": "episode_index",
        "time": "frame_index",
    },
)


def recognise(shapes: Mapping[str, tuple[int, ...]], is_array_file: bool) -> Preset | None:
    keys = set(shapes)
    if {"episode_index", "frame_index"} <= keys:
        return LEROBOT
    if {"obs", "eps_id"} <= keys:
        return RLLIB
    if {"is_first", "is_last"} <= keys or (is_array_file and {"action", "reward", "discount"} <= keys):
        return DREAMER
    flags = keys & {"terminals", "timeouts", "episode_starts", "episode_terminals"}
    if not (is_array_file and flags and (observations := shapes.get("obs", shapes.get("observations")))):
        return None
    has_more = any(re.match(r"rew|next_obs|trunc", key) for key in keys)
    is_ogbench = flags == {"terminals"} and not has_more and shapes["terminals"][:1] == observations[:1]
    return OGBENCH if is_ogbench else FLAT
