"""`discover`: the board's learner run over a history of the mains."""

from enum import StrEnum


class DiscoveryMethod(StrEnum):
    PULSES = "pulses"  # what the board runs
    PAPER = "paper"  # UNILM, on the host only
