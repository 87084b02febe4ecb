"""Turns the lists in a sweep's settings into its configurations."""

import inspect
import itertools
import json
from typing import Any

from af_agents.common.baseline import Baseline
from af_agents.registry import class_of
from af_bench.errors import BenchError
from af_bench.evaluation.guards import agent_code

_MOST_CONFIGURATIONS = 10_000
_SCALARS = {"bool", "float", "int", "str"}

Settings = dict[str, Any]


def configurations(agent: str, written: Settings | list[Settings]) -> list[Settings]:
    """A list of tables names them one by one. In one table, each list for a single value is an axis."""
    if isinstance(written, list):
        found = written
    else:
        axes = {
            key: value if isinstance(value, list) and _takes_one_value(agent, key) else [value]
            for key, value in written.items()
        }
        combinations = itertools.islice(itertools.product(*axes.values()), _MOST_CONFIGURATIONS + 1)
        found = [dict(zip(axes, values, strict=True)) for values in combinations]
    if not 1 <= len(found) <= _MOST_CONFIGURATIONS:
        raise BenchError(
            f"The settings of {agent} must give from 1 to {_MOST_CONFIGURATIONS:,} configurations."
        )
    ordered = (dict(sorted(settings.items())) for settings in found)
    return list({spelled(settings): settings for settings in ordered}.values())


def spelled(value: Any) -> str:
    return json.dumps(value, default=str)


def _takes_one_value(agent: str, key: str) -> bool:
    """Only a declared type tells. Without one, the list may be the very value that the agent wants."""
    with agent_code():
        kind = class_of(agent)
    if issubclass(kind, Baseline):
        field = type(kind.defaults).model_json_schema()["properties"].get(key, {})
        return all(option.get("type", "array") != "array" for option in field.get("anyOf", [field]))
    declared = getattr(inspect.signature(kind).parameters.get(key), "annotation", None)
    names = declared if isinstance(declared, str) else inspect.formatannotation(declared)
    return declared is not None and set(names.split(" | ")) <= {*_SCALARS, "None"}
