"""`afbench data`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer(help="Get, generate, verify and inspect datasets.", no_args_is_help=True)

DatasetId = Annotated[str, Argument(metavar="ID", help="A dataset id, such as af/point-maze/diverse-v0.")]


@app.command()
def get(dataset_id: DatasetId) -> None:
    """Make sure that a dataset is on this machine, and print its folder."""
    from af_datasets.access import obtain

    print(obtain(dataset_id)[1].folder)


@app.command()
def generate(
    dataset_id: DatasetId,
    steps: Annotated[int | None, Option(help="Another size, stored under an id of its own.")] = None,
    diversity: Annotated[float | None, Option(help="From 0 (clones) to 1; likewise.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the local copy.")] = False,
) -> None:
    """Run the demonstrators and store the dataset, and print its folder."""
    import af_datasets

    print(af_datasets.generate(dataset_id, steps=steps, diversity=diversity, force=force))


@app.command()
def verify(dataset_id: DatasetId) -> None:
    """Check every byte of a dataset, and replay its ground truth in the simulator."""
    import af_datasets

    af_datasets.verify(dataset_id)
    print(f"{dataset_id}: every file matches its hash, and every episode replays exactly")


@app.command()
def show(
    dataset_id: DatasetId,
    out: Annotated[
        Path | None,
        Option(
            help="A .png for a contact sheet, or a .gif for a video.",
            show_default="results/DATASET/sheet.png",
        ),
    ] = None,
) -> None:
    """Print a dataset's card, and write a picture of each demonstrator at work."""
    from af_bench import cards, tables
    from af_bench.arena import Arena
    from af_bench.folders import RESULTS, folder_for
    from af_bench.pictures import write_demonstrations

    with Arena(dataset_id) as arena:
        tables.show(cards.facts(arena))
        tables.show(cards.demonstrators(arena))
        write_demonstrations(arena, out or folder_for(RESULTS, dataset_id) / "sheet.png")
