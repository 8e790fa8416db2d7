"""What a board is given to recognise appliances with: a compiled model, or a discovery file."""

import io
from array import array
from dataclasses import dataclass
from pathlib import Path

from micronilm.discovery.labels import blank_learner
from micronilm.errors import MicronilmError
from micronilm.home.file import HOME_SECTION, home_in
from micronilm.home.head_start import head_start, learner_bytes
from micronilm.models.model_file import ModelFile
from micronilm.profiles import Board
from nilmcore.discovery import finds, saved
from nilmcore.sections import ModelError, read_sections
from nilmformats.container import build_container

_LARGEST_FILE_BYTES = 16 << 20  # more than any board's flash


@dataclass(frozen=True)
class Payload:
    data: bytes
    source: str
    names: list[str]  # the model's appliances, or the labels of a head start's finds
    quantity: str | None  # what a compiled model was trained on; discovery adapts to either

    @property
    def appliances(self) -> list[str]:
        """The names that the board is sure to report: a find's label can change."""
        return self.names if self.quantity else []

    @classmethod
    def load(cls, path: Path) -> "Payload":
        with path.open("rb") as stream:
            data = stream.read(_LARGEST_FILE_BYTES + 1)
        if len(data) > _LARGEST_FILE_BYTES:
            raise MicronilmError(f"{path} is far too large for a board; name a .nilm file that was made for one")
        return cls.parse(data, str(path))

    @classmethod
    def parse(cls, data: bytes, source: str) -> "Payload":
        """Checks the file with the board's own loaders."""
        try:
            sections = read_sections(io.BytesIO(data))
            if b"DISC" in sections:
                return cls._of_finds(sections, source)
        except ModelError as error:
            raise MicronilmError(f"{source}: {error}") from error
        model = ModelFile(data, source).core
        return cls(data, source, model.names, model.quantity)

    @classmethod
    def _of_finds(cls, sections: "dict[bytes, array[int]]", source: str) -> "Payload":
        """A board reads every section into its heap, so those that only the host reads are left behind."""
        if HOME_SECTION in sections:
            sections = saved.sections(head_start(home_in(sections, source)))
        learner = saved.load({tag: table[:] for tag, table in sections.items()})
        data = build_container({tag: table for tag, table in sections.items() if tag in saved.sections(learner)})
        return cls(data, source, [find.label for find in finds.listed(learner) + finds.on_probation(learner)], None)

    @classmethod
    def blank(cls, region: str | None, hz: int, quantity: str) -> "Payload":
        """Discovery from nothing, with the name map that the mains frequency suggests unless one is named."""
        region = region or ("north_america" if hz == 60 else "europe")
        return cls(learner_bytes(blank_learner(region, quantity=quantity)), "discovery", [], None)

    def check_quantity(self, measured: str) -> None:
        if self.quantity in (None, measured):
            return
        change = (
            "fit the AC voltage input and add [voltage] to meter.toml"
            if self.quantity == "real"
            else "remove [voltage] from meter.toml"
        )
        raise MicronilmError(
            f"{self.source} was trained on {self.quantity} power, but the board measures {measured} power; "
            f"either {change}, or `micronilm record` from the board and compile from that"
        )

    def check_size(self, board: Board) -> None:
        if len(self.data) > board.model_bytes:
            raise MicronilmError(
                f"{self.source} takes {len(self.data):,} bytes and the {board.title} has room for "
                f"{board.model_bytes:,}; compile it again with --board {board.name}"
            )
