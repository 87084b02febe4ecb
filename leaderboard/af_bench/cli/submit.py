"""`afbench submit`, `afbench pack`, `afbench verify` and `afbench site`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from af_bench.cli.options import (
    Adapt,
    AgentName,
    Device,
    HideIds,
    HideRewards,
    Jobs,
    Labels,
    OnlineSteps,
    OutsideData,
    Probes,
    Settings,
    parse_settings,
)
from af_bench.records.cells import spelled_out
from af_bench.records.folders import SUBMISSIONS
from af_datasets.progress import say

_REJECTED, _DRIFTED = 1, 3


def submit(
    agent: AgentName,
    suite: Annotated[
        str, Argument(help="core-state, core-pixels, or another suite that `afbench list` names.")
    ],
    name: Annotated[str | None, Option(help="The method's name.", show_default="the agent's")] = None,
    code: Annotated[str | None, Option(metavar="URL", help="Where its code is.")] = None,
    description: Annotated[str, Option(help="One line about the method.")] = "",
    task: Annotated[list[str] | None, Option(help="Run only this task for now. May be repeated.")] = None,
    labels: Labels = None,
    probes: Probes = None,
    settings: Settings = None,
    hide_rewards: HideRewards = False,
    hide_ids: HideIds = False,
    outside_data: OutsideData = None,
    online_steps: OnlineSteps = None,
    device: Device = "auto",
    adapt: Adapt = False,
    jobs: Jobs = 1,
    curve: Annotated[
        bool, Option("--curve", help="Add a label curve: 3 seeds at a quarter and at four times the budget.")
    ] = False,
    out: Annotated[Path, Option(help="The submission goes into SUITE/NAME under this.")] = SUBMISSIONS,
) -> None:
    """Run an agent on a suite, and make a folder for the leaderboard. Finished runs are skipped."""
    from af_bench.submissions import submitting

    sys.path.append(str(Path.cwd()))
    method = agent.rpartition(":")[2] if name is None else name
    request = submitting.Request(
        agent,
        suite,
        method,
        description,
        code,
        labels,
        probes,
        parse_settings(settings),
        adapt,
        curve,
        hide_rewards,
        hide_ids,
        outside_data,
        online_steps,
    )
    folder = submitting.submit(request, task, device, out, jobs)
    print(folder)
    say(f"Check it with: afbench verify {folder}")


def pack(
    folders: Annotated[list[Path], Argument(help="Submissions, or folders of them.")],
    out: Annotated[Path, Option(help="The zip file to write.")],
    address: Annotated[str | None, Option(metavar="URL", help="Where you will publish that file.")] = None,
    keep_actions: Annotated[
        bool, Option("--keep-actions", help="Leave the actions, from which a similar machine can replay.")
    ] = False,
) -> None:
    """Move submissions' traces into an archive, and leave their hashes in the folders."""
    from af_bench.submissions import packing

    packing.pack(folders, out, address, keep_actions)
    print(out)
    say("The archive now holds these traces in place of the folders, so keep it.")


def verify(
    folder: Annotated[Path, Argument(help="A submission, the output of `afbench run`, or a folder of them.")],
    sample: Annotated[
        int | None, Option(min=0, metavar="N", help="Replay only N results.", show_default="all")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Decides the sample.")] = 0,
    rerun: Annotated[
        bool, Option("--rerun", help="Also retrain on fresh seeds. This RUNS THE SUBMITTER'S CODE.")
    ] = False,
    record: Annotated[
        bool, Option("--record", help="Keep each verdict beside its folder, for the site.")
    ] = False,
    traces: Annotated[
        str | None, Option(metavar="ZIP", help="The path or address of the archive with packed traces.")
    ] = None,
) -> None:
    """Replay traces in the simulator and recompute the figures. Exits 1 on a failure, and 3 on drift."""
    from af_bench.submissions.checking import check
    from af_bench.submissions.entries import folders_under

    if rerun:
        sys.path.append(str(Path.cwd()))
    statuses = set()
    for place, verdict, replayed, left_out, incomplete in check(
        folders_under(folder), sample, seed, rerun, record, traces
    ):
        unreproduced = rerun and replayed and verdict.status in ("replayed", "drifted")
        status = "not reproduced" if unreproduced else verdict.status
        statuses.add(status)
        name = spelled_out(str(place))  # a second line could pass for a verdict
        if left_out and not replayed and verdict.stands:
            print(f"{name}: keeps the rules; not in the sample to replay")
        else:
            print(f"{name}: {status}" + f" ({replayed} of {replayed + left_out} results)" * bool(left_out))
        for note in filter(None, [*verdict.notes, incomplete]):
            print(f"  {spelled_out(note)}")
    if statuses & {"refused", "rejected", "unchecked", "not reproduced"}:
        raise Exit(_REJECTED)
    if "drifted" in statuses:
        raise Exit(_DRIFTED)


def site(
    submissions: Annotated[Path, Option(help="The folder of submissions.")] = SUBMISSIONS,
    out: Annotated[Path, Option(help="Folder for the pages.")] = Path("site"),
    repository: Annotated[
        str | None,
        Option(metavar="URL", help="Where this code is hosted, for links to it."),
    ] = None,
    manual: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Where the manual is, as seen from the pages.",
            show_default="the repository's",
        ),
    ] = None,
) -> None:
    """Build the leaderboard as static pages. A submission without a recorded verdict is verified first."""
    from af_bench.site.building import build

    print(build(submissions, out, repository, manual))
