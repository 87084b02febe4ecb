"""Puts the keys of a vector into the order that the environment gives its coordinates."""

import re
from collections import defaultdict
from collections.abc import Sequence

from af_datasets.importing.names import USUAL, fits, plain
from af_datasets.importing.tables import Roles
from af_datasets.text import natural

Parts = dict[str, list[int]]  # for each part of a Dict or Tuple observation, its keys by position


def by_number(own: list[int], keys: Sequence[str], has_environment: bool) -> list[int]:
    """Keys that differ only in a number, in its order: obs_2 before obs_10.

    Without an environment, only an alphabetical order is taken for an accident.
    """
    families: dict[str, list[int]] = defaultdict(list)
    stems = [re.sub(r"\d+", "0", keys[at]) for at in own]
    for stem, at in zip(stems, own, strict=True):
        families[stem].append(at)
    for family in families.values():
        if has_environment or family == sorted(family, key=keys.__getitem__):
            family.sort(key=lambda at: natural(keys[at]))
    members = {stem: iter(family) for stem, family in families.items()}
    return [next(members[stem]) for stem in stems]


def environment_parts(keys: Sequence[str], parts: Sequence[str], named: Roles) -> dict[str, Parts]:
    """For obs and next_obs, the keys that end in the name of each of the environment's parts."""
    found = {}
    for prefix, group in _groups(keys, parts).items():
        role = "next_obs" if re.search("next|new|tp1", prefix) else "obs"
        own = {at for places in group.values() for at in places}
        if role in named:
            is_meant = bool(own & set(named[role]))
        else:
            is_meant = prefix.strip("_./") in ("", "next") or fits(USUAL[role][0], prefix)
        if is_meant and role not in found:
            found[role] = {part: by_number(group[part], keys, has_environment=True) for part in parts}
    return found if "obs" in found else {}


def _groups(keys: Sequence[str], parts: Sequence[str]) -> dict[str, Parts]:
    """By what stands before the parts' names. Only those that have every part."""
    spelled = {_spelled(part): part for part in sorted(parts, key=len, reverse=True)}
    pattern = re.compile(rf"(|.*?_)({'|'.join(map(re.escape, spelled))})(?:_?\[\d+\]|_\d+|(?<=\D)\d+)*")
    groups: dict[str, Parts] = defaultdict(lambda: defaultdict(list))
    for at, key in enumerate(keys):
        if match := pattern.fullmatch(_spelled(key)):
            groups[match[1]][spelled[match[2]]].append(at)
    # obs_0 and obs_1 are no Tuple's two parts where obs_2 follows.
    beyond = {_spelled(key) for key in keys} if all(map(str.isdecimal, parts)) else set()
    return {
        prefix: group
        for prefix, group in groups.items()
        if len(group) == len(parts) and f"{prefix}{len(parts)}" not in beyond
    }


def _spelled(name: str) -> str:
    return re.sub(r"[./]", "_", plain(name))
