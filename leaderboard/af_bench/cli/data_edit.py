"""The `afbench data` commands that make a dataset of the user's own."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from af_bench.errors import BenchError

_NEW_ID = Option("--id", help="The new dataset's id, such as my-lab/robot-v0.")
NewId = Annotated[str, _NEW_ID]
Force = Annotated[bool, Option("--force", help="Replace a dataset of that id.")]


def _key(meaning: str, metavar: str = "KEY") -> Any:
    return Option(
        metavar=metavar,
        help=meaning,
        rich_help_panel="Keys or columns: names, groups, patterns, or in CSV and TSV positions from 0",
    )


def import_files(
    files: Annotated[
        list[str],
        Argument(
            help="Tables, NPZ, HDF5, videos, folders of those or of frames, Minari or LeRobot datasets."
        ),
    ],
    dataset_id: Annotated[str | None, _NEW_ID] = None,
    env: Annotated[str | None, Option(help="The Gymnasium environment to evaluate in.")] = None,
    obs: Annotated[str | None, _key("The observation: x,y or 2-5 or 'obs*'.", "KEYS")] = None,
    next_obs: Annotated[str | None, _key("The next observation, if rows hold it.", "KEYS")] = None,
    action: Annotated[str | None, _key("The action, where it is known.", "KEYS")] = None,
    reward: Annotated[str | None, _key("The reward of the step that leaves the row.")] = None,
    episode: Annotated[str | None, _key("Tells episodes apart.")] = None,
    time: Annotated[str | None, _key("Orders an episode's rows.")] = None,
    demonstrator: Annotated[str | None, _key("Who acted. Without it, each file or folder is one.")] = None,
    terminated: Annotated[str | None, _key("True where the task ended.")] = None,
    truncated: Annotated[str | None, _key("True at a time-out.")] = None,
    reward_on_arrival: Annotated[
        bool, Option("--reward-on-arrival", help="A row's reward is for the step into it.")
    ] = False,
    decimal: Annotated[str | None, Option(help="The decimal mark, where a file leaves doubt.")] = None,
    separator: Annotated[str | None, Option(help="The character between a text file's columns.")] = None,
    episode_axis: Annotated[
        str | None, Option(help="The axis of the arrays that counts episodes.", metavar="0|1|none")
    ] = None,
    keep_action_copies: Annotated[
        bool, Option("--keep-action-copies", help="Keep the observation's numbers that equal the action.")
    ] = False,
    image_size: Annotated[int | None, Option(help="Resize frames to a square of this side.")] = None,
    label_budget: Annotated[
        int | None, Option(min=0, help="The most labels on the action-free track.", show_default="1000")
    ] = None,
    force: Force = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print what would be imported, and store nothing.")
    ] = False,
) -> None:
    """Turn your own logs into an action-free dataset."""
    from af_datasets import import_logs

    if dataset_id is None and not dry_run:
        raise BenchError("Name the new dataset with --id, such as my-lab/robot-v0, or pass --dry-run.")
    dataset = import_logs(
        files,
        dataset_id or "",
        env=env,
        obs=obs,
        next_obs=next_obs,
        action=action,
        reward=reward,
        episode=episode,
        time=time,
        demonstrator=demonstrator,
        terminated=terminated,
        truncated=truncated,
        reward_on_arrival=reward_on_arrival,
        decimal=decimal,
        separator=separator,
        episode_axis=episode_axis,
        keep_action_copies=keep_action_copies,
        image_size=image_size,
        label_budget=label_budget,
        force=force,
        dry_run=dry_run,
    )
    if not dry_run:
        _announce(dataset)


def subset(
    source: str,
    dataset_id: NewId,
    demonstrators: Annotated[str | None, Option(help="Names or ids, with commas between them.")] = None,
    episodes: Annotated[str | None, Option(help="Numbers from 0, such as 0-99,150.")] = None,
    force: Force = False,
) -> None:
    """Copy some demonstrators or episodes into a new dataset, without loss."""
    import af_datasets

    names = None if demonstrators is None else [name.strip() for name in demonstrators.split(",")]
    numbers = None if episodes is None else _numbers(episodes)
    _announce(af_datasets.subset(source, dataset_id, demonstrators=names, episodes=numbers, force=force))


def merge(sources: list[str], dataset_id: NewId, force: Force = False) -> None:
    """Join datasets into a new one, without loss."""
    import af_datasets

    _announce(af_datasets.merge(sources, dataset_id, force=force))


def with_actions(source: str, dataset_id: NewId, force: Force = False) -> None:
    """Write an ordinary Minari dataset with the true actions, for other libraries."""
    import af_datasets

    _announce(af_datasets.export_with_actions(source, dataset_id, force=force))


def _numbers(text: str) -> Iterator[int]:
    for part in text.split(","):
        if not (span := re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", part)):
            raise BenchError(f"--episodes takes numbers and ranges, like 0-99,150, not {text!r}.")
        yield from range(int(span[1]), int(span[2] or span[1]) + 1)


def _announce(dataset: Any) -> None:
    print(f"{dataset.id}: {dataset.total_steps:,} steps in {dataset.total_episodes:,} episodes")
