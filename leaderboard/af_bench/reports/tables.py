"""Results as tables, for the terminal and for Markdown."""

from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table

from af_bench.records.results import METRICS, Result

_COLUMNS = {
    "return": "return",
    "score": "score",
    "success_rate": "success",
    "violation_proxy": "violation",
    "reachability_precision": "precision",
    "reachability_recall": "recall",
    "chosen_edge_precision": "chosen",
}
_DECIMALS = {
    "score": 1,
    "kernel_error": 3,
    "policy_error": 3,
    "label_accuracy": 3,
    "labels_used": 0,
    "probes_used": 0,
}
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
    table = Table(*sheet.header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for row in sheet.rows:
        table.add_row(*row)
    print(sheet.title)
    # Wider than any table, since a figure or an id must never be cut short.
    Console(width=400, markup=False, highlight=False).print(table)
    print(f"{sheet.note}\n" if sheet.note else "")


def details(result: Result) -> Sheet:
    rows = [[key, _number(key, result[key]), _span(key, result["intervals"][key])] for key in METRICS]
    note = f"Track: {result['track']}. Controller: {'used' if result['controller_used'] else 'not used'}."
    note += f" Dataset: {result['dataset_origin']}."
    return Sheet(f"{result['agent']} on {_subject(result)}", ["metric", "mean", "95% interval"], rows, note)


def diagnostics(title: str, report: dict[str, float | None]) -> Sheet:
    rows = [
        [key, NOT_APPLICABLE if value is None else f"{value:,.10g}" if value % 1 == 0 else f"{value:.3g}"]
        for key, value in report.items()
    ]
    return Sheet(title, ["quantity", "value"], rows)


def comparison(results: list[Result]) -> Sheet:
    """Several agents on one dataset."""
    rows = [
        [
            result["agent"],
            *(with_margin(result, key) for key in _COLUMNS),
            _number("labels_used", result["labels_used"]),
        ]
        for result in results
    ]
    note = "± reaches the far end of the 95% interval, and is left out where it rounds to 0."
    return Sheet(_subject(results[0]), ["agent", *_COLUMNS.values(), "labels"], rows, note)


def with_margin(result: Result, key: str) -> str:
    mean, interval = result[key], result["intervals"][key]
    margin = _number(key, max(mean - interval[0], interval[1] - mean)) if interval else "0"
    return _number(key, mean) + (f"±{margin}" if float(margin) else "")


def _subject(result: Result) -> str:
    return f"{result['dataset']}, seeds {','.join(str(seed['seed']) for seed in result['seeds'])}"


def _number(key: str, value: float | None) -> str:
    return NOT_APPLICABLE if value is None else f"{value:z.{_DECIMALS.get(key, 2)}f}"


def _span(key: str, interval: list[float] | None) -> str:
    return (
        NOT_APPLICABLE if interval is None else f"{_number(key, interval[0])} to {_number(key, interval[1])}"
    )
