"""Which keys of a table play which role: those that options name, else a preset's, else the usual ones."""

import shlex
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import gymnasium as gym

from af_datasets.errors import DatasetError
from af_datasets.importing import names
from af_datasets.importing.key_order import by_number, environment_parts
from af_datasets.importing.logs import Log, Request
from af_datasets.importing.names import (
    FLAG_ROLES,
    POSITIONS,
    USUAL,
    VECTOR_ROLES,
    covered,
    fits,
    named,
    plain,
)
from af_datasets.importing.tables import Roles, Table

_MOST_LISTED = 60
_VITAL = ("reward", "terminated", "truncated", "done", "first")


def find_roles(table: Table, log: Log, request: Request) -> tuple[Roles, dict[int, gym.Space[Any]]]:
    """Also the environment's space for each key that is one part of its observation.

    The keys that look like episode flags or ids, and took no role, come under `unused`.
    """
    finder = _Finder(table, log, request.observation_shape is not None)
    try:
        finder.take_named(request.keys)
    except DatasetError:
        if not (table.layout.preset and request.has_text):
            raise
        log.note(
            f"Warning: it lacks the keys that the options name, and was read as {table.layout.preset.name}."
        )
    asked = set(finder.roles)
    parts = finder.take_parts(request.observation_parts)
    finder.take_presets()
    guessed = finder.take_usual()
    finder.pair_next_observations(asked)
    if not parts:
        finder.keep_order(request.first_keys)
    if request.observation_parts and not parts and len(finder.roles["obs"]) > 1:
        log.note(
            f"Warning: its keys do not name the environment's, {', '.join(request.observation_parts)}. "
            "Check that they stand in that order."
        )
    roles = {role: own for role, own in finder.roles.items() if own}
    for role in guessed:
        if role in roles:
            log.note(f"Took {finder.joined(roles[role])} for {role}.")
    for role, own in roles.items():
        if len(own) > 1 and role in ("episode", "time", "reward", "discount"):
            raise table.source.fault(
                f"{finder.joined(own, ' and ')} could each be the {role}: name one with --{role}."
            )
    if "obs" not in asked and table.layout.preset and "obs" in roles and len(finder.pictures_left()) > 0:
        log.note(
            f"Its frames were left out: choose them with --obs {shlex.quote(finder.pictures_left()[0])}."
        )
    return roles | {"unused": finder.unused()}, parts


class _Finder:
    def __init__(self, table: Table, log: Log, has_environment: bool) -> None:
        self.table, self.log, self.keys, self._has_environment = table, log, table.keys, has_environment
        self.roles: Roles = {}

    def joined(self, own: Iterable[int], between: str = ", ") -> str:
        return between.join(self.keys[at] for at in own)

    def free(self, among: Iterable[int] | None = None) -> list[int]:
        taken = {at for own in self.roles.values() for at in own}
        return [at for at in (range(len(self.keys)) if among is None else among) if at not in taken]

    def take_named(self, asked: dict[str, list[str]]) -> None:
        by_name = self._numbers_are_names(asked)
        roles = {
            role: [at for name in own for at in self._find(role, name, by_name)]
            for role, own in asked.items()
        }
        shared = roles.get("episode") == roles.get("demonstrator")
        given = Counter(at for role, own in roles.items() for at in own if not (shared and role == "episode"))
        if repeated := [at for at, count in given.items() if count > 1]:
            raise self.table.source.fault(f"{self.keys[repeated[0]]} is named twice in the options.")
        self.roles = roles

    def take_parts(self, spaces: dict[str, gym.Space[Any]]) -> dict[int, gym.Space[Any]]:
        """The keys that name the parts of the environment's Dict or Tuple observation, in its order."""
        found = environment_parts(self.keys, list(spaces), self.roles) if spaces else {}
        for role, parts in found.items():
            self.roles[role] = [at for own in parts.values() for at in own]
            self.log.note(f"Took {self.joined(self.roles[role])} for {role}, as the environment has them.")
        # A category in several columns is one-hot already.
        flat = gym.spaces.Box(0, 1)
        return {
            at: spaces[part] if len(own) == 1 else flat
            for parts in found.values()
            for part, own in parts.items()
            for at in own
        }

    def take_presets(self) -> None:
        for role, choices in self.table.layout.preset.keys.items() if self.table.layout.preset else ():
            for name in choices.split("|"):
                found = self.free(named(name, self.keys) or covered(name, self.keys))
                if role == "truncated" and role in self.roles:  # a known layout's resets are never ignored
                    self.roles[role] += found
                elif found and role not in self.roles:
                    self.roles[role] = found if len(found) == 1 else self._one_kind(role, found, guessed=True)

    def take_usual(self) -> list[str]:
        guessed, preset = [], self.table.layout.preset
        bare = [key.removeprefix(preset.prefix) for key in self.keys] if preset else self.keys
        for role, patterns in USUAL.items():
            if role in self.roles or (preset and role in preset.not_guessed):
                continue
            for pattern in patterns:
                if found := [
                    at for at in self.free() if fits(pattern, bare[at]) and self._could_be(role, at)
                ]:
                    self.roles[role] = (
                        self._one_kind(role, found, guessed=True)
                        if role == "obs"
                        else by_number(found, self.keys, self._has_environment)
                    )
                    guessed.append(role)
                    break
        near = [at for at in self.free() if plain(self.keys[at]).startswith("obs")]
        if near and "obs" in guessed and self.table.is_text:
            self.log.note(f"Left out {self.joined(near)}. To have them in the observation, use --obs.")
        if not self.roles.get("obs"):
            self.roles["obs"] = self._channels()
            guessed.append("obs")
        return guessed

    def pair_next_observations(self, asked: set[str]) -> None:
        """Each key of the observation gets its own next one, in whatever order those stand."""
        own, following = self.roles["obs"], self.roles.get("next_obs", [])
        by_stem = {names.without_next(self.keys[at]): at for at in following}
        partners = [by_stem.get(names.without_next(self.keys[at]), -1) for at in own]
        if -1 not in partners and len(set(partners)) == len(own):
            self.roles["next_obs"] = partners
        elif "obs" in asked and "next_obs" not in asked and not self.table.is_text:
            self.roles["next_obs"] = []  # they follow another observation than the one that was named

    def keep_order(self, first_keys: dict[str, list[str]]) -> None:
        """A vector's coordinates stand as they did in the import's first table."""
        for role in VECTOR_ROLES:
            own = self.roles.get(role, [])
            found = [plain(self.keys[at]) for at in own]
            if len(own) < 2 or found == (first := first_keys.setdefault(role, found)):
                continue
            if sorted(found) == sorted(first) and len(set(found)) == len(found):
                self.roles[role] = [own[found.index(key)] for key in first]
                self.log.note(f"The keys of {role} were put in the order of the first file's.")
            elif len(found) == len(first):
                self.log.note(f"Warning: {self.joined(own)} stand for the first file's {', '.join(first)}.")

    def unused(self) -> list[int]:
        return [
            at
            for at in self.free()
            if any(fits(pattern.pattern, self.keys[at]) for pattern in (names.MAYBE_FLAG, names.MAYBE_ID))
            and (self.table.is_text or self._is_a_column(at))
        ]

    def pictures_left(self) -> list[str]:
        return [self.keys[at] for at in self.free() if self.table.fields[at].is_picture]

    def _is_a_column(self, at: int) -> bool:
        field = self.table.fields[at]
        return (
            bool(field.shape)
            and field.shape[1:] in ((), (1,))
            and field.is_numeric
            and self._could_be("", at)
        )

    def _could_be(self, role: str, at: int) -> bool:
        """Arrays often stand beside statistics of a like name, which have another length."""
        if self.table.is_text:
            return True
        shape, observed = self.table.fields[at].shape, self.roles.get("obs")
        if role in ("obs", "next_obs") or not observed:
            return bool(shape)
        if not shape:
            return role in (*FLAG_ROLES, "demonstrator")
        if role in _VITAL:  # one of another length is a fault, and is reported as one
            return True
        count = next(iter(self.table.fields[observed[0]].shape), 0)
        is_single = role != "success" or shape[1:] in ((), (1,), self.table.fields[observed[0]].shape[1:2])
        return is_single and (shape[0] in (count, count - 1) or shape[:1] in self._step_counts)

    @cached_property
    def _step_counts(self) -> set[tuple[int, ...]]:
        """There are fewer steps than observations where each episode has its final one."""
        vital = "|".join(USUAL[role][0] for role in _VITAL)
        return {
            own.shape[:1] for key, own in zip(self.keys, self.table.fields, strict=True) if fits(vital, key)
        }

    def _one_kind(self, role: str, found: list[int], guessed: bool = False) -> list[int]:
        """Of the keys that a pattern fits, the vectors of numbers. Frames count where there are none."""
        found = by_number(found, self.keys, self._has_environment)
        if self.table.is_text or role not in VECTOR_ROLES:
            return found
        fields = self.table.fields
        numeric = [at for at in found if fields[at].is_numeric and fields[at].shape] or found
        longest = max(fields[at].shape[:1] for at in numeric)
        alike = [at for at in numeric if fields[at].shape[:1] == longest]
        kept = [at for at in alike if not fields[at].is_picture] or alike
        if guessed and len(kept) > 1 and fields[kept[0]].is_picture:
            raise self._unknown("it has several cameras. Choose with --obs.", kept[0])
        if left := [at for at in found if at not in kept]:
            self.log.note(f"Left out of {role}, as frames, text or of another length: {self.joined(left)}.")
        return kept

    def _channels(self) -> list[int]:
        """A file that is nothing but equally long series of numbers has an array a coordinate."""
        table, free = self.table, self.free()
        kinds = {(field.shape, field.dtype.kind) for field in table.fields}
        if (
            not self.roles
            and len(free) > 1
            and len(kinds) == 1
            and (kind := min(kinds))[1] == "f"
            and len(kind[0]) == 1
        ):
            self.log.note(
                "Warning: no key has a usual name, so all are the observation. Is an action among them?"
            )
            return free
        usable = [] if table.is_text else [at for at in free if self._could_be_observed(at)]
        raise self._unknown(
            "it is in no known layout. Say which keys hold the observation, with --obs.",
            max(usable, key=lambda at: len(table.fields[at].shape), default=None),
        )

    def _could_be_observed(self, at: int) -> bool:
        """With no further option."""
        field = self.table.fields[at]
        return field.is_numeric and field.shape[:1] > (1,) and len(field.shape) in (1, 2, 4)

    def _unknown(self, message: str, likely: int | None) -> DatasetError:
        message = f"{message} {self._it_has()}"
        if likely is not None:
            command = [
                "afbench",
                "data",
                "import",
                str(self.log.path),
                "--obs",
                self.keys[likely],
                "--dry-run",
            ]
            message += f"\nTry: {shlex.join(command)}"
        return self.table.source.fault(message)

    def _it_has(self) -> str:
        listing = self.table.listing()
        more = f", and {len(listing) - _MOST_LISTED:,} more" * (len(listing) > _MOST_LISTED)
        hint = " If that is several columns, pass --separator." * (self.table.is_text and len(listing) == 1)
        return f"It has: {', '.join(listing[:_MOST_LISTED]) or 'nothing'}{more}.{hint}"

    def _numbers_are_names(self, asked: dict[str, list[str]]) -> bool:
        """pandas heads unnamed columns 0, 1, 2, and writes its index before them under no name."""
        spans = [(role, _span(name)) for role, own in asked.items() for name in own]
        if any(span and span[-1] >= len(self.keys) for _, span in spans):
            return True
        numbers = {number for _, span in spans for number in span or ()}
        if not all(str(number) in self.keys for number in numbers):
            return False
        if not self.table.is_text:
            return True
        if not self.keys[0] and any(role in VECTOR_ROLES and span and 0 in span for role, span in spans):
            return True
        if doubtful := [number for number in sorted(numbers) if self.keys[number] != str(number)]:
            self.log.note(
                f"Warning: {doubtful[0]} is both a name and a position. It was taken for a position."
            )
        return False

    def _find(self, role: str, name: str, by_name: bool) -> list[int]:
        source, keys = self.table.source, self.keys
        if (span := _span(name)) is not None:
            if by_name and 0 < len(span) <= len(keys) and all(str(number) in keys for number in span):
                return [keys.index(str(number)) for number in span]
            if self.table.is_text:
                if not span or span[-1] >= len(keys):
                    raise source.fault(f"its columns are at positions 0 to {len(keys) - 1}, not {name}.")
                return list(span)
        if found := named(name, keys):
            if len(found) > 1:
                raise source.fault(f"columns {found} are all called {name!r}: name one by position.")
            return found
        if found := covered(name, keys):
            present = [at for at in found if not fits(USUAL["next_obs"][0], keys[at])]
            return self._one_kind(role, present if role == "obs" and present else found)
        if self.table.is_text and keys == [str(position) for position in range(len(keys))]:
            raise source.fault(
                f"it has no header, so give column {name!r} by its position, from 0 to {len(keys) - 1}."
            )
        raise source.fault(
            f"it has no {'column' if self.table.is_text else 'key'} {name!r}. {self._it_has()}"
        )


def _span(name: str) -> range | None:
    positions = POSITIONS.fullmatch(name)
    return range(int(positions[1]), int(positions[2] or positions[1]) + 1) if positions else None
