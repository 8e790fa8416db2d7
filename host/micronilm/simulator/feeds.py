"""The simulator's choices. Imports nothing heavy, since the command line needs it at start-up."""

from enum import StrEnum

DEFAULT_HEAP_KIB = 256  # a 64-bit interpreter's objects are twice a board's


class Feed(StrEnum):
    READS = "reads"  # every sample goes through the firmware's capture loop and ADC.read_uv()
    WAVEFORMS = "waveforms"  # the same samples, a window at a time
    WATTS = "watts"  # no ADC
