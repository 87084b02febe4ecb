"""How keys are matched: by what the user typed, and by the names that logs usually have."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

ColumnNames = str | int | Sequence[str | int]

VECTOR_ROLES = ("obs", "next_obs", "action")
FLAG_ROLES = ("terminated", "truncated", "done", "success", "first", "last", "final")
POSITIONS = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")

OBSERVATION = r"obs(ervations?)?"
# For each role, patterns in order of preference. A key takes the first role that it fits.
USUAL = {
    "next_obs": (rf"(next|new)[_./]?obs.*|{OBSERVATION}([_./].*)?[_./]?(next|tp1)([^a-z].*)?",),
    "obs": (rf"{OBSERVATION}([a-z]?([^a-z].*)?)", r"obs(?!tac|tru|erver|ole|cur).*"),
    "action": (r"act(s|ions?)?(_?\[?\d+\]?)?|action(?!_(log_?)?p(robs?)?$|_mask|_dist)(_|s?[./]).+",),
    "episode": (r"(episode|ep|trajectory|traj)(_id|_index)?",),
    "time": (r"t|time|step|time_?step|timestamp",),
    "reward": (r"rew(s|ards?)?",),
    "demonstrator": (r"demonstrator(_id)?",),
    "terminated": (r"terminated|terminals?|terminations?",),
    "truncated": (r"truncated|truncations?|time_?outs?",),
    "done": (r"dones?",),
    "success": (r"(.*[./])?(is_)?success(es)?",),
    "first": (r"episode_starts?|is_first",),
}
# What may say where episodes end, and is checked against them if it takes no role.
MAYBE_FLAG = re.compile(
    r"(.*[_./])?(dones?|termina(ls?|teds?|tions?)|truncat(eds?|ions?)|time_?outs?|resets?|game_over|new_episode"
    r"|end_of_episode|(is|ep|episode)_(first|last|start|end|over)s?)"
)
MAYBE_ID = re.compile(
    r"(.*[./])?(eps?|episode|traj|trajectory|run|rollout|trial|demo|env)s?(_?(id|idx|index|num|number)s?)?"
)


def plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lstrip("#/").strip().casefold())


def fits(pattern: str, key: str) -> bool:
    """Also where the key is written in camelCase."""
    return any(re.fullmatch(pattern, plain(name)) for name in (key, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key)))


def without_next(key: str) -> str:
    """The same for an observation's key and for its next observation's."""
    return re.sub(r"(?<=obs)ervations?|next|new|tp1|[\W_]", "", plain(key))


def listed(names: ColumnNames) -> list[str]:
    parts = str(names).split(",") if isinstance(names, str | int) else map(str, names)
    return [part.strip() for part in parts if part.strip()]


def named(name: str, keys: Sequence[str]) -> list[int]:
    exact = [at for at, key in enumerate(keys) if key.strip() == name]
    return exact or [at for at, key in enumerate(keys) if plain(key) == plain(name)]


def covered(name: str, keys: Sequence[str]) -> list[int]:
    """The keys that a pattern fits, or that lie in the group of that name."""
    name = plain(name)
    if "*" in name:
        return [at for at, key in enumerate(keys) if fnmatchcase(plain(key), name)]
    return [at for at, key in enumerate(keys) if plain(key).startswith((f"{name}/", f"{name}."))]
