"""A compiled model as the host holds it: its bytes, checked by the board's own loader."""

import io
from os import PathLike
from pathlib import Path

from micronilm.errors import MicronilmError
from micronilm.files import replacing
from micronilm.units import TableOptions, Unit
from nilmcore.model import Model
from nilmcore.sections import ModelError, read_sections, require, take

_UNITS = (Unit.W, Unit.KW, Unit.A, Unit.WH, Unit.KWH)  # the UNIT section stores the position


def unit_section(unit: Unit, volts: float) -> list[int]:
    return [_UNITS.index(unit), round(volts * 10)]


class ModelFile:
    def __init__(self, data: bytes, source: str = "the model") -> None:
        self.data = data
        try:
            self.sections = read_sections(io.BytesIO(data))
            self.core = Model(self.sections)
            unit, decivolts = take(self.sections, b"UNIT", "H", 2)
            require(unit < len(_UNITS) and decivolts, "UNIT")
        except ModelError as error:
            raise MicronilmError(f"{source}: {error}") from error
        self.table_options = TableOptions(unit=_UNITS[unit], volts=decivolts / 10)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "ModelFile":
        return cls(Path(path).read_bytes(), str(path))

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(self.data)
