"""The `afbench` command. Commands import what they need when called, to keep `--help` quick."""

import io
import sys
import warnings

import typer

from af_bench.cli import catalog, compare, data, data_edit, diagnose, run, submit, sweep, train_demonstrators
from af_datasets.progress import say
from af_datasets.text import printable

app = typer.Typer(
    help="Benchmark action-free offline reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.demo)
app.command("list")(catalog.list_all)
app.command()(run.run)
app.command()(sweep.sweep)
app.command()(compare.compare)
app.command()(submit.submit)
app.command()(submit.pack)
app.command()(submit.verify)
app.command()(submit.site)
app.command()(diagnose.diagnose)
app.command()(run.graph)
app.add_typer(data.app, name="data")
data.app.command("import")(data_edit.import_files)
for command in (data_edit.subset, data_edit.merge, data_edit.with_actions):
    data.app.command()(command)
app.command()(train_demonstrators.train_demonstrators)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal's encoding
    warnings.formatwarning = lambda message, *_, **__: printable(f"afbench: warning: {message}\n")
    try:
        app()
    except Exception as error:
        if not isinstance(error, _fixable_errors()):
            raise
        say(f"afbench: {error}")
        sys.exit(1)


def _fixable_errors() -> tuple[type[Exception], ...]:
    """Anything else is a bug, ours or an agent's, and keeps its traceback."""
    from af_agents import AgentError
    from af_bench import BenchError
    from af_datasets import DatasetError
    from af_datasets.types import GroundingError
    from af_envs import RenderingError

    return AgentError, BenchError, DatasetError, GroundingError, RenderingError
