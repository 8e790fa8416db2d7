"""Fuzzes the board's handling of a broker's replies, on the real MicroPython."""

from pathlib import Path

from tools.interpreters import run_script

_SCRIPT = Path(__file__).parents[1] / "board" / "fuzz_mqtt.py"


def fuzz(seed: int, cases: int) -> None:
    """Raises on a crash, a hang, a leak, a lost name, a removed live entity or a link that does not recover."""
    run_script(_SCRIPT, seed, cases, timeout=60 + cases)
