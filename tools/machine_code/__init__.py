"""Runs the kernels' real Xtensa and RV32 machine code under qemu, checks it against CPython, and counts instructions.

    calls = record_calls(lambda: decoder.step(watts, -1))
    count_instructions([calls], XTENSA)

Only viper kernels are counted. The interpreter's work in the glue and in unboxing arguments is not.
"""

from tools.machine_code.chips import CHIPS, RV32, XTENSA
from tools.machine_code.emulator import count_instructions
from tools.machine_code.kernels import Call, record_calls

__all__ = ["CHIPS", "RV32", "XTENSA", "Call", "count_instructions", "record_calls"]
