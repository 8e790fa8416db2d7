"""The two scales at which a history is looked at. Each has weights of its own for the same kind of network."""

from typing import NamedTuple

from micronilm.table.units import DAY_S

ATTEND = 0  # in place of a dilation


class Level(NamedTuple):
    channels: int
    descending: tuple[int, ...]  # each block's dilation
    ascending: tuple[int, ...]


class Scale(NamedTuple):
    name: str
    tick_s: int
    window_ticks: int
    pulse_ticks: tuple[int, int, int, int]  # the lengths of pulse whose heights are features
    dip_ticks: int
    levels: tuple[Level, ...]  # each has a quarter of the ticks of the one before

    @property
    def day_ticks(self) -> int:
        return DAY_S // self.tick_s


# Three days, for the shape of each run. A dilation of 90 at the third level is a day.
MINUTES = Scale(
    name="minutes",
    tick_s=60,
    window_ticks=4096,
    pulse_ticks=(7, 31, 151, 601),
    dip_ticks=15,
    levels=(
        Level(64, (1, 2), (2, 1)),
        Level(96, (1, 2, 4), (2, 1)),
        Level(144, (1, 2, ATTEND, 90, 4), (ATTEND, 2, 1)),
        Level(160, (1, 2, ATTEND, 4, 8), ()),
    ),
)
# Three weeks, for regular hours, the weather and the sun. Dilations of 96, 24 and 6 are a day.
QUARTERS = Scale(
    name="quarters",
    tick_s=900,
    window_ticks=2048,
    pulse_ticks=(3, 7, 19, 49),
    dip_ticks=9,
    levels=(
        Level(64, (1, 2, 96), (2, 1)),
        Level(96, (1, 2, 24, 48), (24, 1)),
        Level(128, (1, 6, ATTEND, 12), (ATTEND, 6, 1)),
        Level(128, (1, ATTEND, 2), ()),
    ),
)
SCALES = (MINUTES, QUARTERS)
