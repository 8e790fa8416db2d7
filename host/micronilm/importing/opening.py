"""From the paths that the user gave to channels. A folder, an archive or a workbook stands for the recordings in it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from micronilm.errors import MicronilmError
from micronilm.importing import sheets
from micronilm.importing.channel import Channel, Readings
from micronilm.importing.containers import archives
from micronilm.importing.layouts import day_rows, energy_dashboard, influx, nem12
from micronilm.importing.layouts.catalogue import Layout, Rule, labelled_layout, layout_called
from micronilm.importing.notes import Notes
from micronilm.importing.options import WORKBOOKS, ConvertOptions, NoReadings
from micronilm.importing.text.outline import head_of
from micronilm.importing.text.source import Source, written
from micronilm.table.storage import is_parquet

_STORES = (".h5", ".hdf5")
_RECORDINGS = (".csv", ".csv.gz", ".tsv", ".xml", ".parquet", *WORKBOOKS, *_STORES)
_LABELS = "labels.dat"


def channels_of(paths: Sequence[Path], scratch: Path, options: ConvertOptions, notes: Notes) -> list[Channel]:
    """`scratch` is an empty folder, which must last until the channels have been read."""
    opener = _Opener(scratch, options, notes)
    channels = []
    for file in dict.fromkeys(file for path in paths for file in (_files_in(path) if path.is_dir() else [path])):
        if not file.is_file():
            file.stat()  # says so if it is missing
            raise MicronilmError(f"{file} is not an ordinary file; save it as one, since it is read more than once")
        channels += opener.channels_in(Source(file, file, options.encoding))
    if not channels:
        raise MicronilmError("there is no recording to read; give exports, or a folder of them or of channel_N.dat")
    return channels


def _by_number(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), str(path))


def _files_in(folder: Path) -> list[Path]:
    files = sorted((file for file in folder.iterdir() if not file.name.startswith((".", "~$"))), key=_by_number)
    channel_files = [file for file in files if labelled_layout(file.name)]
    text = [file for file in files if file.name.lower().endswith((".csv", ".csv.gz", ".tsv"))]
    # Beside CSV files, a workbook or an archive is most often where they came from.
    return channel_files or text or [file for file in files if file.name.lower().endswith((*_RECORDINGS, ".zip"))]


def _is_recording(name: str) -> bool:
    return name.lower().endswith((*_RECORDINGS, ".txt")) or name == _LABELS or labelled_layout(name) is not None


@dataclass(frozen=True)
class _Opener:
    scratch: Path
    options: ConvertOptions
    notes: Notes

    def channels_in(self, source: Source) -> list[Channel]:
        """Each library is imported for its own kind of file, since together they take a second to load."""
        suffix = source.stored.suffix.lower()
        if layout := labelled_layout(source.path.name):
            return [self._labelled(source, layout)]
        if source.path.name == _LABELS:
            return []
        if suffix == ".zip":
            members = archives.unpacked(source, self._folder(), _is_recording)
            if not members:
                raise NoReadings(f"{source.path} holds no recording; if it holds other archives, unpack it first")
            return self.among(sorted(members, key=lambda member: _by_number(member.path)))
        if suffix in WORKBOOKS:
            from micronilm.importing.containers.workbooks import sheets_of

            return self.among(sheets_of(source, self._folder()))
        if is_parquet(source.stored):
            from micronilm.importing.containers.parquet import as_text

            return self._in_text(as_text(source, self._folder()))
        if suffix in _STORES:
            from micronilm.importing.layouts import nilmtk

            return nilmtk.channels_in(source, self.options, self.notes)
        if suffix == ".xml":
            from micronilm.importing.layouts import green_button

            return green_button.channels_in(source, self.notes)
        return self._in_text(source)

    def among(self, sources: Iterable[Source]) -> list[Channel]:
        """A cover sheet or a read-me is passed over, unless there is nothing else."""
        channels, faults = [], []
        for source in sources:
            try:
                channels += self.channels_in(source)
            except NoReadings as fault:
                faults.append(fault)
                self.notes.add(f"Passed over: {fault}.")
        if faults and not channels:
            raise faults[-1]
        return channels

    def _in_text(self, source: Source) -> list[Channel]:
        head = head_of(source)
        nem12.refuse_nem13(head)
        if nem12.is_nem12(head):
            return nem12.channels_in(head, self.notes)
        if found := energy_dashboard.rewritten(head) or influx.rewritten(head) or day_rows.rewritten(head):
            tidied = written(source.path, self._folder() / "rows.csv", found.rows, head.separator)
            layout = layout_called(found.layout)
            layout = replace(layout, columns=[Rule()]) if found.has_rivals else layout
            return sheets.channels_in(head_of(tidied), self.options, self.notes, layout)
        return sheets.channels_in(head, self.options, self.notes)

    def _labelled(self, source: Source, layout: Layout) -> Channel:
        def read() -> Readings:  # later, since a data set's folder may not fit in memory
            return self._in_text(source)[0].read()

        self.notes.add(f"{source.path.resolve().parent.name}: read as {layout.name}.")
        name = _label_of(source, layout)
        return Channel(name, name, source.path, layout, layout.rule_for(name), read)

    def _folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))


def _label_of(source: Source, layout: Layout) -> str:
    """`channel_18.dat` is `refrigerator`; where several channels have one label, each keeps its number."""
    number = re.findall(r"\d+", source.path.name)[0]
    labels: dict[str, str] = {}
    if layout.labels and (beside := source.stored.with_name(layout.labels)).is_file():
        with replace(source, path=source.path.with_name(layout.labels), stored=beside).open() as text:
            labels = dict(re.findall(r"^\s*(\d+)[ \t]+(.*\S)", text.read(), re.MULTILINE))
    label = labels.get(number, "channel")
    return label if list(labels.values()).count(label) == 1 else f"{label}_{number}"
