"""Measures speed and memory, and prints the tables of docs/internals/speed.md. All parts take about 25 minutes."""

import argparse
import tempfile
from pathlib import Path

from tools.benchmark import board, commands, ratios, year

_PARTS = {"commands": commands, "ratios": ratios, "year": year, "board": board}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(_PARTS)}; all by default")
    names = parser.parse_args().parts or list(_PARTS)
    if unknown := set(names) - set(_PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    for name in names:
        print(f"\n## {name}: {_PARTS[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            _PARTS[name].measure(Path(folder))


main()
