"""The command line of a script that has several parts."""

import argparse
from collections.abc import Callable, Mapping


def run_parts(description: str, parts: Mapping[str, Callable[[], None]]) -> None:
    """Run the parts that the arguments name, or all of them."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"all by default: {', '.join(parts)}")
    chosen = parser.parse_args().parts
    if unknown := [name for name in chosen if name not in parts]:
        parser.error(f"There is no part {unknown[0]}. There are: {', '.join(parts)}.")
    for name, part in parts.items():
        if name in chosen or not chosen:
            part()
