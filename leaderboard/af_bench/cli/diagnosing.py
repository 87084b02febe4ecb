"""`afbench diagnose`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from af_bench.folders import RESULTS, folder_for, writable


def diagnose(
    dataset: Annotated[str, Argument(help="A dataset id, such as af/fork-chance/diverse-v0.")],
    actions: Annotated[
        int | None, Option(min=1, help="How many there are.", show_default="the task's")
    ] = None,
    out: Annotated[Path | None, Option(help="Folder for the map.", show_default="results/DATASET")] = None,
    as_json: Annotated[bool, Option("--json", help="Print diagnosis.json instead of a table.")] = False,
) -> None:
    """Show where the demonstrators' differences identify control, from action-free data alone."""
    import gymnasium as gym

    from af_bench import diagnosis, tables
    from af_datasets import load_arrays
    from af_datasets.access import locate
    from af_datasets.progress import say

    task, _ = locate(dataset)
    folder = writable(out or folder_for(RESULTS, dataset))
    if task and not actions:
        with task.make_env() as env:
            actions = int(env.action_space.n) if isinstance(env.action_space, gym.spaces.Discrete) else None
    data = load_arrays(dataset)
    say(f"Diagnosing {dataset}")
    found = diagnosis.diagnose(dataset, data, actions)
    document = json.dumps(found.document(), indent=2)
    (folder / "diagnosis.json").write_text(document + "\n", encoding="utf-8")
    found.draw(folder / "diagnosis.png")
    if as_json:
        print(document)
    else:
        tables.show(found.sheet())
    print(f"Wrote diagnosis.json and the map, diagnosis.png, to {folder}", file=sys.stderr)
