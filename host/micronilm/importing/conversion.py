"""`convert`: recordings in, the table out."""

import logging
from collections.abc import Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.importing.appliances import ApplianceReader, in_tenths
from micronilm.importing.choosing import Choice, choose, flat
from micronilm.importing.joining import Grid
from micronilm.importing.mains import SupplyReader, judge_sunshine
from micronilm.importing.notes import Notes
from micronilm.importing.opening import channels_of
from micronilm.importing.options import MOST_CELLS, ConvertOptions, NeedsFlag
from micronilm.importing.power import PowerReader
from micronilm.importing.rows import period_for, rows_for
from micronilm.importing.summary import summary_of
from micronilm.importing.text.numbers import Floats
from micronilm.table.flows import CARRIED, GRID, SOLAR, solar_is_estimated
from micronilm.table.spans import Spans
from micronilm.table.units import Quantity
from micronilm.table.zones import zone_called
from micronilm.wording import duration, listed

_log = logging.getLogger(__name__)

_DEFAULTS = ConvertOptions()
_COARSE_S = 600
_COARSE_PERIODS = 20
_SHOWS_PEAKS_S = 60  # a mean over longer hides a kettle

AnyPath = str | PathLike[str]


def convert(paths: AnyPath | Sequence[AnyPath], options: ConvertOptions = _DEFAULTS) -> pd.DataFrame:
    """`time,mains,<flows>,<appliances>` in unix seconds and watts, from files or folders.

    There is no `mains` if the grid exports and no generation is given. What was read goes to the log.
    """
    _check(options)
    notes = Notes(zone_called(options.timezone))
    several = [paths] if isinstance(paths, str | PathLike) else paths
    with TemporaryDirectory(prefix="micronilm-") as scratch:
        table, period_s, origins = _joined([Path(path) for path in several], Path(scratch), options, notes)
    for line in notes.lines() + summary_of(table, period_s, origins, notes.zone):
        _log.info("%s", line)
    return table


def _joined(
    paths: list[Path], scratch: Path, options: ConvertOptions, notes: Notes
) -> tuple[pd.DataFrame, int, dict[str, str]]:
    """The table, its period, and where each column came from. A long series is dropped as soon as it has served."""
    channels = channels_of(paths, scratch, options, notes)
    choice, meter = choose(channels, options, notes), PowerReader(channels, options, notes)
    del channels

    grid, metered_w = _metered(choice, meter, options, notes)
    supply = SupplyReader(grid, choice, meter, options, notes).read(metered_w)
    del metered_w
    supply.mains_w = mains_w = in_tenths(supply.mains_w)
    kept = np.isfinite(mains_w)
    flows_w = {name: in_tenths(supply.flows_w.pop(name)[kept]) for name in CARRIED if name in supply.flows_w}
    if not kept.any():
        names = listed(channel.name for channel in flat(choice.mains))
        raise MicronilmError(f"the mains ({names}) is not known at any time; check its values, and its files' dates")

    if grid.period_s <= _SHOWS_PEAKS_S and not (options.import_only or supply.lacks_solar):
        meter.house_peak_w = float(np.nanmax(mains_w))
    reader = ApplianceReader(grid, mains_w, meter, notes)
    if not options.appliances:
        reader.take_out_registers(choice.appliances, choice.mains)
    _align_clocks(reader, choice, options)
    estimated_w = {SOLAR: flows_w.pop(SOLAR)} if _solar_is_estimated(choice) else {}
    sources = choice.keys_by_column()
    appliances = reader.columns(choice.appliances)
    exporting_w = flows_w[GRID] if supply.lacks_solar else None
    generated = [] if options.appliances else reader.take_out_generated(appliances, exporting_w)
    judge_sunshine(supply, grid, choice, [sources[name][0][1] for name in generated], options, notes)
    is_apparent = any(map(meter.is_apparent, flat(choice.mains)))
    del choice
    use_w = {} if supply.lacks_solar else {"mains": mains_w[kept]}
    times_s = grid.times_s[kept].astype(np.int64)
    table = pd.DataFrame({"time": times_s, **use_w, **flows_w, **appliances, **estimated_w}, copy=False)
    table.attrs["quantity"] = Quantity(options.quantity or (Quantity.APPARENT if is_apparent else Quantity.REAL))

    origins = supply.origins | {name: meter.describe(sources[name]) for name in appliances}
    return table, grid.period_s, origins


def _solar_is_estimated(choice: Choice) -> bool:
    """A result says so by the order of its columns, which must outlast a spreadsheet and `convert`."""
    channels = [*flat(choice.generation), *choice.appliance_channels()] if choice.is_table else []
    return solar_is_estimated(pd.DataFrame(columns=[each.name for each in sorted(channels, key=lambda c: c.place)]))


def _check(options: ConvertOptions) -> None:
    """Refuse a mistyped flag before the long read."""
    if options.import_only and options.generation:
        raise MicronilmError("--import-only leaves out what --generation adds back; give one of them")
    _span_s(options)
    try:
        "".encode(options.encoding)
    except LookupError as error:
        raise NeedsFlag(f"{options.encoding!r} is not an encoding; try --encoding cp1252 or utf-16") from error


def _span_s(options: ConvertOptions) -> tuple[float, float]:
    def moment_s(spelled: str) -> float:
        try:
            stamp = datetime.fromisoformat(spelled)
        except ValueError as error:
            raise NeedsFlag(f"{spelled!r} is not a date; give --since and --until as 2024-01-31") from error
        return stamp.replace(tzinfo=stamp.tzinfo or zone_called(options.timezone)).timestamp()

    return moment_s(options.since) if options.since else -np.inf, moment_s(options.until) if options.until else np.inf


def _metered(choice: Choice, meter: PowerReader, options: ConvertOptions, notes: Notes) -> tuple[Grid, Floats]:
    """The table's rows, which the mains decides, and what passed the meter in each."""
    spans = {channel: meter.spans(channel, is_mains=True) for channel in flat(choice.mains)}
    first = choice.mains[0][0]
    period_s = options.period_s or period_for(list(spans.values()))
    reshaped = len({channel.path for channel in spans}) > 1 or options.period_s or options.since or options.until
    if first.layout.is_table and not reshaped and np.diff(np.floor(spans[first].starts_s)).all():
        grid = Grid(spans[first].starts_s, period_s, notes, own_rows_of=first.path)
    else:
        grid = Grid(rows_for(list(spans.values()), period_s, *_span_s(options)), period_s, notes)
        _note_coarse_stretches(spans[first], grid, notes)
    if not len(grid.times_s):
        raise NeedsFlag(f"{first.path} has no readings that span any time; check it, and --since and --until")
    if len(grid.times_s) * (2 + len(choice.appliances)) > MOST_CELLS:
        raise NeedsFlag(f"the table would pass {MOST_CELLS:,} cells; give a longer --period, or use --appliance")
    return grid, grid.total(choice.mains, spans.__getitem__)


def _note_coarse_stretches(spans: Spans, grid: Grid, notes: Notes) -> None:
    lengths_s = spans.ends_s - spans.starts_s
    coarse = (lengths_s > max(_COARSE_S, _COARSE_PERIODS * grid.period_s)) & (spans.watts != 0)
    rows = np.searchsorted(grid.times_s, spans.ends_s[coarse]) - np.searchsorted(grid.times_s, spans.starts_s[coarse])
    if rows.sum() > len(grid.times_s) / 50:
        notes.add(
            f"For {duration(rows.sum() * grid.period_s)} the mains has readings far apart, so those rows are flat and "
            "show no appliances; --since and --until leave a stretch out."
        )


def _align_clocks(reader: ApplianceReader, choice: Choice, options: ConvertOptions) -> None:
    """Set the offset of each file that holds appliances and none of the mains."""
    mains_sources = {channel.source for channel in flat(choice.mains)}
    others = [each for each in choice.appliance_channels() if each.source not in mains_sources]
    for source in dict.fromkeys(channel.source for channel in others):
        channels = [channel for channel in others if channel.source == source]
        given_s = options.offset_s
        reader.grid.offsets_s[source] = reader.offset_s(source, channels) if given_s is None else given_s
