"""Runs every fuzzer, or those named: python -m tools.fuzz [NAME ...] [--seed N] [--cases N]"""

import argparse
import time

from tools.fuzz import fuzzers


def main() -> None:
    available = fuzzers()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(available))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=10_000)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(available):
        parser.error(f"there is no fuzzer called {unknown.pop()}")
    for name in arguments.names or available:
        start_s = time.perf_counter()
        available[name](arguments.seed, arguments.cases)
        print(f"{name:10} {arguments.cases:,} cases, no finding, {time.perf_counter() - start_s:.0f} s", flush=True)


main()
