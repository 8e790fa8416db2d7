"""The whole history, by appliance: as `discover` sees it, and as the plugs and the model do where they know more."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import pandas as pd

from micronilm.discovery.api import Request, discover_in_pieces
from micronilm.discovery.recogniser.recognising import FEWEST_MINUTES
from micronilm.discovery.solar import with_solar
from micronilm.discovery.spool import spooling
from micronilm.home.appliances import Appliance, Home, result_key
from micronilm.home.kinds import KINDS
from micronilm.models.decoding import Decoding
from micronilm.models.model_file import ModelFile
from micronilm.service.hindsight.sources import is_taught
from micronilm.service.history import MAINS, History
from micronilm.service.jobs import Job
from micronilm.service.jobs.booked import with_booked_parts
from micronilm.service.jobs.tables import hides_panels, lacking_solar, pieces_of
from micronilm.service.state import HISTORY, MODEL
from micronilm.table.flows import GRID, LACKS_SOLAR, SOLAR, lacks_solar, load_name, supply_of, with_flows
from micronilm.table.frames import peeked

Past = tuple[Iterator[pd.DataFrame], Home | None]  # a result, and the home that knows whose its columns are


@contextmanager
def past_of(job: Job, home: Home | None) -> Iterator[Past]:
    """Until there is a model, its loads are as they were booked. An export that nothing explains is marked so."""
    history = History(job.state / HISTORY)
    hours, flows = history.hours(MAINS, job.now_s), history.flows()
    pieces, is_unexplained = pieces_of(job, hours, {}), False
    if hides_panels(job, hours):
        pieces = map(lacking_solar, pieces)
    elif GRID in flows and SOLAR not in flows:
        is_unexplained = any(map(_lacks_solar, pieces_of(job, hours, {})))
    with spooling() as spool:
        if not (home and job.parts):
            first, pieces = peeked(pieces)
            pieces = with_solar(pieces) if lacks_solar(first) else pieces
            if home:
                first, pieces = peeked(with_booked_parts(job, home, pieces))
                home.remember(result_key(first), {load_name(one.label): one.identity for one in home.listed()})
        else:
            found = None
            if history.known_s() > 60 * FEWEST_MINUTES:
                found = discover_in_pieces(pieces, spool.append, _request(job, home))
                pieces = iter(spool)
            columns = _Columns(job, home, found)
            first, pieces = peeked(map(columns.of, pieces, pieces_of(job, hours, job.plugs)))
            home = columns.home
            home.remember(result_key(first), columns.headings)
        yield map(lacking_solar, pieces) if is_unexplained else pieces, home


def _request(job: Job, home: Home) -> Request:
    """What is metered is taken as known, so that the report does not contradict the page."""
    metered = (home[number] for number in job.parts.values())
    has = {one.kind for one in metered if one.is_recognised and not home.is_rejected(one)} & {*KINDS}
    return Request(region=job.region, timezone=job.timezone, earlier=home, has=sorted(has - home.owned_kinds))


class _Columns:
    def __init__(self, job: Job, known: Home, found: Home | None) -> None:
        self.home = deepcopy(found or known)
        self._model = ModelFile.load(job.state / MODEL)
        metered = {part: known.whole(known[number]) for part, number in job.parts.items()}
        self._modelled = {
            part: whole
            for part, whole in metered.items()
            if not found or is_taught(known, whole) or self._model.origins[part].is_measured
        }
        taught = {whole.identity: whole for whole in self._modelled.values()}
        self._found = [
            one
            for one in (found.listed() if found else ())
            if one.identity not in taught and _is_shown(one, known, [*metered.values()], has_taught=bool(taught))
        ]
        self._taught = [*taught.values()]
        self.headings = {str(one.identity): one.identity for one in (*self._taught, *self._found)}
        for whole in metered.values():
            shown = self.home[whole.identity]
            shown.suggestion, shown.confidence = whole.suggestion, whole.confidence

    def of(self, found: pd.DataFrame, plugged: pd.DataFrame) -> pd.DataFrame:
        """The same rows twice. Each part takes from what those that outrank it have left."""
        supply = supply_of(found)
        plugged = plugged.set_index("time").reindex(found["time"])  # more may have been saved between the two reads
        modelled = pd.concat(Decoding(self._model).results([supply])) if self._modelled else found
        wanted_w = {}
        for whole in self._taught:
            parts = [load_name(part) for part, one in self._modelled.items() if one is whole]
            plug_w = plugged.get(load_name(whole.short_label), pd.Series(np.nan, plugged.index)).to_numpy()
            wanted_w[str(whole.identity)] = np.where(np.isnan(plug_w), modelled[parts].to_numpy().sum(axis=1), plug_w)
        wanted_w |= {str(one.identity): found[one.label].to_numpy() for one in self._found}
        wanted_w["always_on"] = (found if "always_on" in found else modelled)["always_on"].to_numpy()
        columns = {name: supply[name].to_numpy() for name in ("time", MAINS)}
        left_w = columns[MAINS]
        for name, watts in wanted_w.items():
            columns[name] = np.minimum(watts, left_w).astype(np.int32)
            left_w = left_w - columns[name]
        rows = pd.DataFrame(columns | {"other": left_w})
        rows.attrs["quantity"] = plugged.attrs["quantity"]
        return with_flows(rows, supply)


def _is_shown(one: Appliance, known: Home, metered: list[Appliance], *, has_taught: bool) -> bool:
    """Not a load that the page could not name, nor one that may be a plug's appliance over again."""
    listed = {each.identity: each for each in known.listed()}
    if one.identity in (whole.identity for whole in metered):
        return True
    return not has_taught if one.identity in listed else one.is_recognised


def _lacks_solar(piece: pd.DataFrame) -> bool:
    del piece.attrs[LACKS_SOLAR]
    return lacks_solar(piece)
