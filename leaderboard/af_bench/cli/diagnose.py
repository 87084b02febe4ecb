"""`afbench diagnose`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from af_bench.records.folders import RESULTS, folder_for, writable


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

    from af_bench.reports import identifiability, tables
    from af_datasets.loading.obtaining import Stored
    from af_datasets.progress import say

    stored = Stored.obtain(dataset)
    folder = writable(out or folder_for(RESULTS, dataset))
    if not actions and (env := stored.make_env()):
        actions = int(env.action_space.n) if isinstance(env.action_space, gym.spaces.Discrete) else None
        env.close()
    data = stored.arrays()
    say(f"Diagnosing {dataset}")
    found = identifiability.diagnose(dataset, data, actions)
    document = json.dumps(found.document(), indent=2)
    (folder / "diagnosis.json").write_text(document + "\n", encoding="utf-8")
    found.draw(folder / "diagnosis.png")
    if as_json:
        print(document)
    else:
        tables.show(found.sheet())
    say(f"Wrote diagnosis.json and the map, diagnosis.png, to {folder}")
