"""Results as tables, for the terminal and for Markdown."""

from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table

from af_bench.metrics.measure import METRICS
from af_bench.records.cells import one_line
from af_bench.records.results import COUNTED, Result
from af_bench.records.tracks import division_of
from af_datasets.text import printable

NOT_APPLICABLE = "n/a"


@dataclass(frozen=True)
class Sheet:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    def markdown(self) -> str:
        return "\n".join(
            f"| {' | '.join(row)} |" for row in [self.header, ["---"] * len(self.header), *self.rows]
        )


def show(sheet: Sheet) -> None:
    header = map(one_line, sheet.header)
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for row in sheet.rows:
        table.add_row(*map(one_line, row))
    print(one_line(sheet.title))
    # Wider than any table, since a figure or an id must never be cut short.
    Console(width=100_000, markup=False, emoji=False, highlight=False).print(table)
    print(f"{printable(sheet.note)}\n" if sheet.note else "")


def details(result: Result) -> Sheet:
    rows = [[key, _number(key, result[key]), _span(key, result["intervals"][key])] for key in METRICS]
    note = (
        f"Track: {division_of([result])}. Controller: {'used' if result['controller_used'] else 'not used'}."
    )
    note += f" Dataset: {result['dataset_origin']}."
    note += " It learns from its own evaluation steps, and is ranked apart." * result["adapts"]
    note += "".join(f" {name.capitalize()}: {text}." for name, text in _beyond_the_task(result).items())
    return Sheet(f"{result['agent']} on {_subject(result)}", ["metric", "mean", "95% interval"], rows, note)


def diagnostics(title: str, report: dict[str, float | None]) -> Sheet:
    rows = [
        [key, NOT_APPLICABLE if value is None else f"{value:,.10g}" if value % 1 == 0 else f"{value:.3g}"]
        for key, value in report.items()
    ]
    return Sheet(title, ["quantity", "value"], rows)


def comparison(results: list[Result], names: list[str] | None = None, title: str = "agent") -> Sheet:
    """Several runs on one dataset. By default a row has the name of its agent."""
    columns = {key: metric.heading for key, metric in METRICS.items() if metric.heading}
    beyond = list(map(_beyond_the_task, results))
    extra = list(dict.fromkeys(name for own in beyond for name in own))
    rows = [
        [
            name + " (adapts)" * bool(result.get("adapts")),
            *(with_margin(result, key) for key in columns),
            _number("labels_used", result["labels_used"]),
            *(own.get(name, "") for name in extra),
        ]
        for name, result, own in zip(
            names or [result["agent"] for result in results], results, beyond, strict=True
        )
    ]
    note = "± reaches the far end of the 95% interval, and is left out where it rounds to 0."
    return Sheet(_subject(results[0]), [title, *columns.values(), "labels", *extra], rows, note)


def label_curve(results: list[Result]) -> Sheet:
    """One agent at several label budgets."""
    sheet = comparison(results, [str(result["labels_allowed"]) for result in results], "budget")
    rows = [[*row, division_of([result])] for row, result in zip(sheet.rows, results, strict=True)]
    return Sheet(f"{results[0]['agent']} on {sheet.title}", [*sheet.header, "track"], rows, sheet.note)


def with_margin(result: Result, key: str) -> str:
    mean, interval = result.get(key), result["intervals"].get(key)
    margin = (
        _number(key, max(mean - interval[0], interval[1] - mean)) if interval and mean is not None else "0"
    )
    return _number(key, mean) + (f"±{margin}" if float(margin) else "")


def _beyond_the_task(result: Result) -> dict[str, str]:
    """What else the method saw, where that is anything."""
    counts = {name: f"{result[key]:,}" for key, name in COUNTED.items() if result.get(key)}
    return counts | ({"outside data": result["outside_data"]} if result.get("outside_data") else {})


def _subject(result: Result) -> str:
    return f"{result['dataset']}, seeds {','.join(str(seed['seed']) for seed in result['seeds'])}"


def _number(key: str, value: float | None) -> str:
    return NOT_APPLICABLE if value is None else f"{value:z.{METRICS[key].decimals}f}"


def _span(key: str, interval: list[float] | None) -> str:
    return (
        NOT_APPLICABLE if interval is None else f"{_number(key, interval[0])} to {_number(key, interval[1])}"
    )
