"""A channel: one named series of readings from one file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from micronilm.importing.layouts.catalogue import Layout, Rule
from micronilm.importing.text.numbers import Floats
from micronilm.importing.timeline import Timeline
from micronilm.table.units import Unit

Key = tuple[Path, str]  # stands for a channel without keeping its cells in memory


@dataclass
class Readings:
    timeline: Timeline
    values: Floats  # NaN where the file has no number
    unit: Unit | None = None  # if the cells state one
    is_switch: bool = False


@dataclass(eq=False)
class Channel:
    name: str  # as the file has it
    label: str  # what it is: its name, or the file's if that says nothing
    path: Path
    layout: Layout
    rule: Rule
    read: Callable[[], Readings]  # on demand, so that only one long column is unpacked at a time
    aliases: tuple[str, ...] = ()  # that flags may use
    held_in: tuple[str, str] | None = None  # in a long file: the column of its values, and that of its name
    place: int = 0  # of its column

    @property
    def source(self) -> Path:
        """Channels of one source share a clock."""
        return self.path.parent if self.layout.labels else self.path

    @property
    def key(self) -> Key:
        return self.path, self.name


def stem_of(path: Path) -> str:
    return path.name.removesuffix(".gz").rsplit(".", 1)[0]
