"""A trained suggester as Python source, which is how a board takes it."""

from collections.abc import Sequence
from pathlib import Path

from nilmcore.discovery.weights import KINDS

Layer = tuple[bytes, tuple[int, ...]]

ONE = 32  # a byte's value for an activation of 1
_BYTES_A_LINE = 26
_HEADING = '''"""What `suggester` knows. Written by `python -m tools.suggester`: do not edit.

It derives in part from tracebase (tracebase.org, Reinhardt et al. 2012), and is offered under the ODbL 1.0.
"""

# fmt: off
'''


def path_without(fold: int, folder: Path) -> Path:
    return folder / f"suggester_without_{fold}.py"


def source(layers: Sequence[Layer], usual_habits: bytes, confidences: Sequence[bytes]) -> str:
    lines = [_HEADING, "KINDS = (", *(f'    "{kind}",' for kind in KINDS), ")"]
    lines.append(f"USUAL_HABITS = bytes({tuple(usual_habits)})")
    lines += ["CONFIDENCES = (", *(f"    bytes({tuple(row)})," for row in confidences), ")"]
    lines.append("LAYERS = (")
    for weights, biases in layers:
        rows = [_literal(weights[at : at + _BYTES_A_LINE]) for at in range(0, len(weights), _BYTES_A_LINE)]
        numbers = [", ".join(map(str, biases[at : at + 12])) for at in range(0, len(biases), 12)]
        lines += ["    (", " " * 8 + "\n        ".join(rows) + ",", " " * 8 + "(" + ",\n         ".join(numbers) + "),"]
        lines.append("    ),")
    return "\n".join([*lines, ")", ""])


def _literal(data: bytes) -> str:
    return 'b"' + "".join(f"\\x{byte:02x}" for byte in data) + '"'
