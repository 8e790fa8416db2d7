"""The learner's two scales: a clock in eighths of a reading, and logarithms in 256ths of an octave."""

import sys

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython

TICKS = const(8)  # to a reading: a mean over a minute tells when in that minute a switch was thrown
CLOCK_MASK = const(0x1FFFFFFF)  # the clock wraps, so times are only ever subtracted
OCTAVE = const(256)


@micropython.bytecode
def since(then: int, now: int) -> int:
    return (now - then) & CLOCK_MASK


@micropython.viper
def log2(value: int) -> int:
    """In 256ths of an octave, within 4 of them. Zero counts as one."""
    whole = 0
    while value >> (whole + 1):
        whole += 1
    part = (value >> (whole - 8) if whole > 8 else value << (8 - whole)) & 255
    return whole * OCTAVE + part + ((part * (OCTAVE - part) * 89) >> 16)  # a parabola bends the chord
