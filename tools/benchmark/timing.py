"""Times whole processes and calls, and prints the figures as Markdown."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

MICRONILM = (sys.executable, "-m", "micronilm")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


def time_process(*command: object, cwd: Path | None = None) -> Cost:
    """Wall time, start-up included, and peak resident memory."""
    # A child starts with its parent's peak, so a small go-between does the measuring.
    done = subprocess.run([sys.executable, "-I", __file__, *map(str, command)], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def time_call(work: Callable[[], object], repeats: int = 5) -> float:
    """The median seconds, after one run that warms caches."""
    seconds = []
    for _ in range(repeats + 1):
        start_s = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start_s)
    return median(seconds[1:])


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def _measure(command: list[str]) -> None:
    start_s = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    print(time.perf_counter() - start_s, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    _measure(sys.argv[1:])
