"""`discover`: appliances from the mains alone.

history        the first pass: the board's learner (batch, grid), and the minutes that the recogniser reads
recogniser/    whole appliances by kind
solar          the output of panels that have no meter
combining      the owner's word, the recogniser and the pulses, as appliances (draft, claiming, marks, overlap)
painting       the second pass: a column for each, row by row
describing     what the owner is told of each
"""

from enum import StrEnum


class DiscoveryMethod(StrEnum):
    RECOGNISER = "recogniser"  # with pulses in what it leaves
    PULSES = "pulses"  # what the board runs
    PAPER = "paper"  # UNILM, on the host only
