"""Fuzzes the board's handling of a broker's replies, on the real MicroPython."""

import subprocess
from pathlib import Path

from micronilm.interpreter import find_micropython

_ROOT = Path(__file__).parents[2]


def fuzz(seed: int, cases: int) -> None:
    """Raises on a crash, a hang, a lost name, a removed live entity or a connection that does not recover."""
    script = _ROOT / "tools" / "board" / "fuzz_mqtt.py"
    done = subprocess.run(
        [find_micropython(), "-X", "heapsize=1M", script, str(seed), str(cases)],
        env={"MICROPYPATH": f".frozen:{_ROOT / 'firmware'}"},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=60 + cases,
    )
    if done.returncode:
        raise AssertionError(f"MQTT replies, seed {seed}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
