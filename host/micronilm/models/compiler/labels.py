"""All that is known of a home, as appliance columns. A plug outranks the owner, who outranks the recogniser."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from micronilm.discovery.api import Discovery, discover
from micronilm.discovery.home import Column, Home
from micronilm.discovery.recogniser.kinds import kind_called, spelled
from micronilm.errors import MicronilmError
from micronilm.models.methods import Origin
from micronilm.table.flows import supply_of
from micronilm.table.frames import appliance_names
from micronilm.wording import listed
from nilmcore.discovery.portrait import UNKNOWN
from nilmcore.limits import MOST_APPLIANCES

_log = logging.getLogger(__name__)

_SAME_APPLIANCE = 0.5  # the correlation from which a find is what a plug measures, whatever the plug is called


@dataclass(frozen=True)
class Label:
    origin: Origin
    kind: str  # one of the recogniser's, or ""


def labelled(
    table: pd.DataFrame, home: Home | Discovery | None, *, fill: bool, timezone: str | None
) -> tuple[pd.DataFrame, list[Label]]:
    """The table with the columns that it lacked, and a label for each of its appliances in turn."""
    plugs = appliance_names(table)
    origin = Origin.RESULT if {"always_on", "other"} & {*table.columns} else Origin.PLUG
    labels = [Label(origin, kind_called(name)) for name in plugs]
    recognising = fill or not plugs
    if not recognising and not home:
        return table, labels
    found = home if isinstance(home, Discovery) else discover(supply_of(table), finds=home, timezone=timezone)
    found_w, metered = found.table.set_index("time").reindex(table["time"]).set_axis(table.index), table[plugs]
    room_w = (table["mains"] - metered.sum(axis=1)).clip(lower=0)
    named = [column for column in found.finds if column.name]
    recognised = [column for column in found.finds if not column.name and column.kind and column.suggestion != UNKNOWN]
    added = {}
    for column in [*named, *(recognised if recognising else ())]:
        watts = found_w[column.label]
        if not watts.any():
            _log.warning("Left out %s, which was not found in these readings.", column.label)
        elif plug := _plug_on(column, watts, metered):
            _log.info("The plug %r stands for what was found as %s.", plug, column.label)
        elif len(labels) == MOST_APPLIANCES:
            _log.warning("Left out %s, as a model holds %d appliances at most.", column.label, MOST_APPLIANCES)
        else:
            added[column.label] = watts.clip(upper=room_w)
            room_w -= added[column.label].fillna(0)
            labels.append(Label(Origin.OWNER if column.name else Origin.RECOGNISER, kind_called(column.label)))
    if not labels:
        raise MicronilmError(
            "no appliance was recognised in the mains, which takes two days of readings at least; give a longer "
            "history, add plugs, or name what `micronilm discover --save` finds and give that file to --finds"
        )
    if not added:
        _log.info("Nothing was found to learn beside %s.", listed(plugs))
    return table.assign(**added), labels


def _plug_on(column: Column, watts: "pd.Series[float]", metered: pd.DataFrame) -> str:
    """The plug that measures this find, or "". An owner who named two of a kind apart means two."""
    for plug, plug_w in metered.items():
        is_its_kind = not column.name and kind_called(str(plug)) == column.kind
        with np.errstate(invalid="ignore", divide="ignore"):  # a plug that never moved correlates with nothing
            if is_its_kind or spelled(str(plug)) == spelled(column.label) or watts.corr(plug_w) > _SAME_APPLIANCE:
                return str(plug)
    return ""
