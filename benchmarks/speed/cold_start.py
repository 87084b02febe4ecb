"""What the demo and one seed from pixels cost, starting with no dataset on disk."""

from benchmarks.command_cost import cells, cost_of
from benchmarks.manual import markdown
from benchmarks.speed.measuring import empty_dataset_root

COMMANDS = "demo", "run afscq af/point-maze-pixels/diverse-v0 --seeds 0"


def main() -> None:
    with empty_dataset_root() as folder:
        rows = [
            [f"`afbench {line}`", *cells(cost_of(*line.split(), "--out", f"{folder}/.out"))]
            for line in COMMANDS
        ]
    print(markdown(["command", "time", "memory"], rows))


if __name__ == "__main__":
    main()
