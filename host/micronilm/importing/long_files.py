"""What is particular to a file that keeps its series one below the other."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from micronilm.importing.channel import Channel, Readings
from micronilm.importing.layouts.catalogue import Role, fits
from micronilm.importing.text.column import Column, Rows
from micronilm.importing.text.names import unit_in
from micronilm.importing.text.numbers import Floats
from micronilm.importing.timeline import Timeline
from micronilm.table.units import DAY_S, ENERGY, HOUR_S, QUARTER_S, Unit

_NAMES_REGISTER = r"(.* )?(code|register|obis|direction|ean|mprn|mpan|nmi)"
_NAMES_DEVICE = r".*\b(device|plug|sensor|name|entity|circuit|appliance)\b.*"
_SERIAL_NUMBER = r"\d?[a-z]{0,4} ?\d{4,}( ?\w)*"


def place_in_long_file(channel: Channel, label: str, values_name: str, key_name: str) -> None:
    channel.aliases, channel.held_in = (f"{label} {values_name}",), (values_name, key_name)
    if channel.layout.guess_roles and channel.rule.role == Role.APPLIANCE:
        # `Gas` is gas, whatever the column of values is called. And a meter's register is no appliance.
        role = channel.layout.rule_for(label).role if channel.label == channel.name else Role.APPLIANCE
        is_register = role == Role.APPLIANCE and (fits(_NAMES_REGISTER, key_name) or _is_a_meters(label, key_name))
        channel.rule = replace(channel.rule, role=Role.TOTAL if is_register else role)


def _is_a_meters(label: str, key_name: str) -> bool:
    """A serial number, under a heading in any language that does not call it a device's."""
    return fits(_SERIAL_NUMBER, label) and not fits(_NAMES_DEVICE, key_name)


def is_absent_while_off(channel: Channel, times_s: Floats, file_s: Floats, column: Column, rows: Rows) -> bool:
    """Monitors that sum up each hour or quarter may write no row for a device that used nothing."""
    if channel.layout.absent_is_zero:
        return channel.rule.role != Role.MAINS
    if channel.layout.series or channel.rule.role != Role.APPLIANCE or 2 * len(times_s) > len(file_s):
        return False
    own, file, values = Timeline(times_s, 0), Timeline(file_s, 0), column.values(rows)
    has_own_rate = (
        own.is_regular and own.step_s in (HOUR_S / 2, HOUR_S, DAY_S) and len(times_s) * own.step_s > np.ptp(file_s) / 2
    )
    is_counter = len(values) > 2 and values[-1] > values[0] and (np.diff(values) >= 0).all()
    in_step = file.is_regular and file.step_s >= QUARTER_S and np.isin(times_s, file_s).all()
    return bool(in_step and values.all() and not has_own_rate and not is_counter)


def once_per_device(channel: Channel, label: str, column: Column, columns: list[Column]) -> None:
    """Beside a device's power, its energy is no second appliance."""
    powers = [each for each in columns if unit_in(each.name) in (Unit.W, Unit.KW)]
    energies = [each for each in columns if unit_in(each.name) in ENERGY]
    if len(powers) == len(energies) == 1 and channel.rule.role == Role.APPLIANCE:
        if column is powers[0]:
            channel.label = label
        elif column is energies[0]:
            channel.rule = replace(channel.rule, role=Role.UNUSED)


def with_zeros(read: Callable[[], Readings], every_s: Floats) -> Readings:
    """A series at all the times of its file."""
    readings, values = read(), np.zeros(len(every_s))
    values[np.searchsorted(every_s, readings.timeline.times_s)] = readings.values
    return replace(readings, timeline=Timeline(every_s, every_s[-1]), values=values)
