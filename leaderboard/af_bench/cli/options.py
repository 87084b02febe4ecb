"""Options that several commands take."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from af_bench.errors import BenchError

AgentName = Annotated[str, Argument(help="A built-in name, or package.module:Class.")]
Seeds = Annotated[str, Option(help="Comma-separated. Each fits and evaluates a new agent.")]
Labels = Annotated[int | None, Option(help="Actions to reveal.", show_default="the task's budget")]
LabelsIn = Annotated[
    str | None,
    Option(
        metavar="steps|episodes",
        help="Whether the labelled steps are scattered, or make up whole episodes.",
        show_default="the task's",
    ),
]
HideRewards = Annotated[bool, Option("--hide-rewards", help="Give the agent no rewards.")]
HideIds = Annotated[bool, Option("--hide-ids", help="Do not tell the agent who demonstrated.")]
OutsideData = Annotated[
    str | None,
    Option(metavar="TEXT", help="Declare the data or weights that the method was pretrained with."),
]
OnlineSteps = Annotated[
    int | None,
    Option(
        metavar="N", help="Declare the steps that a seed trained for in an environment. It is ranked apart."
    ),
]
Probes = Annotated[
    int | None,
    Option(help="Tries of an edge in the simulator to allow.", show_default="none, unless the agent asks"),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the agent. May be repeated.")
]
Adapt = Annotated[
    bool, Option("--adapt", help="Keep one agent from episode to episode. Such a result is ranked apart.")
]
Jobs = Annotated[int, Option(min=1, help="Seeds to run side by side.")]
Device = Annotated[str, Option(help="Where agents train: cpu, cuda, cuda:N, or auto for CUDA if any.")]


def parse_integers(text: str, option: str = "--seeds", example: str = "0,1,2") -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise BenchError(
            f"{option} takes integers with commas between them, like {example}, not {text!r}."
        ) from None


def parse_settings(texts: list[str] | None) -> dict[str, Any]:
    return dict(map(_parse_setting, texts or []))


def _parse_setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise BenchError(f"--set takes KEY=VALUE, like delta=0.1, not {text!r}.")
    try:
        return key, json.loads(
            {"True": "true", "False": "false", "None": "null"}.get(value, value), parse_constant=str
        )
    except ValueError:
        return key, value
