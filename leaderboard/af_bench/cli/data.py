"""`afbench data`."""

import inspect
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from af_datasets.tasks.variants import VARIANTS, Value

app = Typer(help="Get, make, inspect and publish datasets.", no_args_is_help=True)

DatasetId = Annotated[str, Argument(metavar="ID", help="A dataset id, such as af/point-maze/diverse-v0.")]


@app.command()
def get(
    dataset_id: DatasetId,
    mirror: Annotated[
        list[str] | None,
        Option(
            help="An https address, hf://OWNER/NAME or a folder. May be repeated.",
            show_default="AF_DATASETS_MIRRORS",
        ),
    ] = None,
    ground_truth: Annotated[bool, Option("--ground-truth", help="Get the withheld actions too.")] = False,
) -> None:
    """Download a dataset, or generate it if no mirror gives it, and print its folder."""
    from af_datasets.loading.obtaining import Stored

    stored = Stored.obtain(dataset_id, mirror or None)
    if ground_truth:
        stored.ground_truth()
    print(stored.store.folder)


@app.command()
def export(
    dataset_ids: Annotated[list[str], Argument(metavar="ID...")],
    out: Annotated[Path, Option(help="The mirror's folder. Other datasets in it stay.")] = Path("mirror"),
    ground_truth: Annotated[
        bool | None,
        Option(
            "--ground-truth/--no-ground-truth",
            help="Publish the true actions and states, as a download of their own.",
            show_default="for catalog datasets only",
        ),
    ] = None,
) -> None:
    """Write datasets into a static folder that can serve as a mirror."""
    import af_datasets

    print(af_datasets.export(dataset_ids, out, ground_truth=ground_truth))


def _with_variant_options(command: Any) -> Any:
    """Typer reads options from the signature, so `**variant` is spelled out there."""
    *named, _ = inspect.signature(command).parameters.values()
    options = [
        inspect.Parameter(
            key,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[variant.kind | None, Option(help=variant.help)],
        )
        for key, variant in VARIANTS.items()
    ]
    command.__signature__ = inspect.Signature([*named, *options])
    return command


@app.command()
@_with_variant_options
def generate(
    dataset_id: Annotated[
        str,
        Argument(metavar="ID", help="A dataset id, or a suite such as core-state for all of its datasets."),
    ],
    workers: Annotated[
        int | None,
        Option(
            min=1, help="Processes to collect in. The content is the same.", show_default="by size and cores"
        ),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the local copy.")] = False,
    **variant: Value | None,
) -> None:
    """Run the demonstrators and store the dataset, and print its folder."""
    import af_datasets
    from af_bench.suites import SUITES, ranked_instances

    wanted = [(dataset_id, variant["instance"])]
    if dataset_id in SUITES:
        chosen = variant["instance"]
        wanted = list(
            dict.fromkeys(
                (task, own if chosen is None else chosen) for task, own in ranked_instances(dataset_id)
            )
        )
    for task, instance in wanted:
        print(af_datasets.generate(task, workers=workers, force=force, **variant | {"instance": instance}))


@app.command()
def verify(dataset_id: DatasetId) -> None:
    """Check every byte of a dataset, and replay its ground truth in the simulator."""
    from af_datasets.verifying.integrity import examine

    print(examine(dataset_id))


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
    from af_bench.evaluation.testbed import open_testbed
    from af_bench.records.folders import RESULTS, folder_for
    from af_bench.reports import dataset_card, tables
    from af_bench.reports.plots import write_demonstrations

    with open_testbed(dataset_id) as testbed:
        tables.show(dataset_card.facts(testbed))
        tables.show(dataset_card.demonstrators(testbed))
        write_demonstrations(testbed, out or folder_for(RESULTS, dataset_id) / "sheet.png")
