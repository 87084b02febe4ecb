"""`afbench train-demonstrators`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from af_bench.errors import BenchError


def train_demonstrators(
    robots: Annotated[list[str] | None, Argument(help="Such as hopper.", show_default="all")] = None,
    out: Annotated[Path, Option(help="Folder for the weights. Finished runs are skipped.")] = Path("weights"),
) -> None:
    """Train the robots' demonstrators again. The package already holds a set."""
    from af_bench.demonstrators.recipes import RECIPES
    from af_datasets.tasks.lookup import find_task

    if unknown := set(robots or []) - set(RECIPES):
        raise BenchError(f"There is no robot {unknown.pop()!r}. Choose from: {', '.join(RECIPES)}.")
    if find_spec("stable_baselines3") is None:
        raise BenchError(
            "Training demonstrators needs the `demonstrators` extra. "
            "In your af-envs checkout, run: pip install -c constraints.txt '.[demonstrators]'"
        )
    from af_bench.demonstrators.training import train

    for robot in robots or RECIPES:
        for recipe in RECIPES[robot]:
            train(find_task(f"af/{robot}/diverse-v0").env_id, recipe, out / robot)
    print(f"The weights are under {out}")
