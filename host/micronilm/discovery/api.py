"""`discover`: from the mains alone to a column for each appliance that was found."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike

import pandas as pd

from micronilm.discovery import DiscoveryMethod
from micronilm.discovery.combining import pulses_alone, with_recogniser
from micronilm.discovery.describing import describe
from micronilm.discovery.history import History, read_history
from micronilm.discovery.labels import REGIONS, load_map
from micronilm.discovery.painting import results
from micronilm.discovery.recogniser.features import MEAN
from micronilm.discovery.recogniser.minutes import LONGEST_PERIOD_S as LONGEST_RECOGNISED_PERIOD_S
from micronilm.discovery.recogniser.minutes import Minutes
from micronilm.discovery.recogniser.recognising import FEWEST_MINUTES, Recognition, recognise
from micronilm.discovery.recogniser.sky import sky_of
from micronilm.discovery.recogniser.weights import chosen_weights
from micronilm.discovery.region import map_for
from micronilm.discovery.solar import EstimatedSun
from micronilm.discovery.spool import Spool, spooling
from micronilm.errors import MicronilmError
from micronilm.home.appliances import Appliance, Home
from micronilm.home.file import load_home, save_home
from micronilm.home.head_start import copy_of, pin
from micronilm.home.kinds import KINDS, SLOWEST_PERIOD_S
from micronilm.importing.loading import Source, as_table
from micronilm.table.flows import SOLAR, lacks_solar, refuse_if_lacks_solar, supply_of
from micronilm.table.frames import Joiner, in_pieces, peeked, period_of, quantity_of
from micronilm.table.frozen import with_frozen
from micronilm.table.zones import zone_called
from nilmcore.discovery.learner import LONGEST_PERIOD_S, Learner

_log = logging.getLogger(__name__)

_SHARP_PERIOD_S = 90


@dataclass(frozen=True)
class Discovery:
    table: pd.DataFrame  # time, mains, any flows, a column for each find, always_on and other
    home: Home | None  # the paper's method has none

    @property
    def finds(self) -> list[Appliance]:
        """Each has an identity, a suggestion with its confidence, a description, and its column's label."""
        return self.home.listed() if self.home else []

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file that `name`, `forget`, `deploy` and `--finds` take."""
        if self.home is None:
            raise MicronilmError("the paper's method cannot run on a board, so it has nothing to save")
        save_home(path, self.home)


@dataclass(frozen=True)
class Request:
    """See `discover`."""

    method: DiscoveryMethod | str = DiscoveryMethod.RECOGNISER
    online: bool = False
    region: str | PathLike[str] | None = None
    timezone: str | None = None
    earlier: Home | None = None
    has: Sequence[str] = ()
    lacks: Sequence[str] = ()
    weights: str | PathLike[str] | None = None

    @property
    def recognises(self) -> bool:
        return self.method == DiscoveryMethod.RECOGNISER and not self.online


def discover(
    table: Source,
    *,
    method: DiscoveryMethod | str = DiscoveryMethod.RECOGNISER,
    online: bool = False,
    region: str | PathLike[str] | None = None,
    timezone: str | None = None,
    finds: Home | str | PathLike[str] | None = None,
    has: Sequence[str] = (),
    lacks: Sequence[str] = (),
    weights: str | PathLike[str] | None = None,
) -> Discovery:
    """Find the appliances in a table's mains.

    `online` gives just what a board would have booked. `region` names the name map for pulses, and is otherwise told
    from them. `timezone`, by default this computer's, is the home's. `finds`, a saved file or an earlier discovery's
    `home`, is gone on from, and `has` and `lacks` name kinds of appliance. `weights` is a file from `train`.
    """
    earlier = finds if finds is None or isinstance(finds, Home) else load_home(finds)
    has, lacks = ([kinds] if isinstance(kinds, str) else kinds for kinds in (has, lacks))
    table = as_table(table, timezone)
    result = Joiner(len(table))
    request = Request(method, online, region, timezone, earlier, has, lacks, weights)
    home = discover_in_pieces(in_pieces(table), result.append, request)
    return Discovery(result.table(), home)


def discover_in_pieces(
    pieces: Iterable[pd.DataFrame], append: Callable[[pd.DataFrame], None], request: Request
) -> Home | None:
    """As `discover`, for a table of any length: `append` is given the result piece by piece."""
    _check(request)
    maps = {str(name): load_map(name) for name in ([request.region] if request.region else REGIONS)}
    zone = zone_called(request.timezone)
    first, pieces = peeked(map(supply_of, pieces))
    if not request.recognises:
        refuse_if_lacks_solar(first)
    period_s, quantity = period_of(first["time"].to_numpy()), quantity_of(first)
    _check_period(period_s, LONGEST_RECOGNISED_PERIOD_S if request.recognises else LONGEST_PERIOD_S)

    def written(result: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for rows in result:
            rows.attrs["quantity"] = quantity
            append(rows)
            yield rows

    with spooling() as spool:
        if request.method == DiscoveryMethod.PAPER:
            from micronilm.discovery.unilm.method import disaggregate

            for piece, frozen in with_frozen(pieces):
                spool.append(piece.assign(frozen=frozen))
            for _ in written(disaggregate(spool, period_s, *maps.values())):
                pass
            return None
        home = _home_for(request, period_s if period_s <= LONGEST_PERIOD_S else None, quantity)
        pin(home.learner, {one.find for one in home.appliances if home.is_named(one) and not home.is_rejected(one)})
        history, recognition = _first_pass(request, home, pieces, spool, period_s)
        pin(home.learner, ())
        if request.region or not request.earlier:
            home.learner.rules, home.learner.labels = map_for(home.learner, maps).tables()
        if recognition:
            plan = with_recogniser(home, history, recognition)
        else:
            plan = pulses_alone(home, history, online=request.online)
        describe(home, written(results(spool, home, history, plan, online=request.online)), zone, period_s)
    return home


def _first_pass(
    request: Request, home: Home, pieces: Iterable[pd.DataFrame], spool: Spool, period_s: int
) -> tuple[History, Recognition | None]:
    """The pulses, and whole appliances if those are asked for. Under unmetered panels the appliances come first."""
    first, pieces = peeked(pieces)
    read = partial(
        read_history,
        learner=home.learner,
        spool=spool,
        zone=zone_called(request.timezone),
        pulses=period_s <= LONGEST_PERIOD_S,
        online=request.online,
        solar=SOLAR in first,
    )
    if not request.recognises:
        return read(with_frozen(pieces, live=request.online)), None
    has, lacks = home.owned_kinds, home.lacked_kinds
    recognised = partial(recognise, weights=chosen_weights(request.weights), has=has, lacks=lacks)
    if lacks_solar(first):
        with spooling() as sunless:
            sun = EstimatedSun(pieces, sunless, recognised)
            return read(sun), sun.recognition
    history = read(with_frozen(pieces))
    minutes = history.minutes
    if not _is_enough(minutes, period_s):
        return history, None
    return history, recognised(minutes, sky_of(minutes.starts_s, minutes.summary[MEAN]))


def _home_for(request: Request, period_s: int | None, quantity: str) -> Home:
    """A copy, so that the caller's stays as it was. With no `period_s`, its learner will be taught nothing."""
    if earlier := request.earlier:
        home = replace(deepcopy(earlier), learner=copy_of(earlier.learner, period_s, quantity if period_s else None))
    else:
        home = Home(Learner(period_s or LONGEST_PERIOD_S, quantity))
    home.declare(request.has, request.lacks)
    return home


def _check(request: Request) -> None:
    if request.method not in tuple(DiscoveryMethod):
        raise MicronilmError(f"there is no method `{request.method}`; choose {' or '.join(DiscoveryMethod)}")
    if request.method == DiscoveryMethod.PAPER and request.online:
        raise MicronilmError("the paper's method cannot run on a board; leave out --online or --method paper")
    if request.method == DiscoveryMethod.PAPER and (request.earlier or request.has or request.lacks):
        raise MicronilmError("the paper's method starts from nothing; leave out --finds, --has and --lacks")


def _check_period(period_s: int, longest_s: int) -> None:
    if period_s > longest_s:
        raise MicronilmError(
            f"the table has a reading every {period_s / 60:.0f} minutes, which is too coarse to show appliances "
            f"switching on and off; export one every {longest_s // 60} minutes or faster"
        )
    if period_s > LONGEST_PERIOD_S:
        shown = ", ".join(kind for kind in KINDS if period_s <= SLOWEST_PERIOD_S.get(kind, period_s))
        _log.warning("At a reading every %d minutes, only these can show: %s.", period_s / 60, shown)
    elif period_s > _SHARP_PERIOD_S:
        _log.warning("A reading every %d s is too coarse to show short runs such as a kettle's.", period_s)


def _is_enough(minutes: Minutes, period_s: int) -> bool:
    if len(minutes.starts_s) >= FEWEST_MINUTES:
        return True
    if period_s > LONGEST_PERIOD_S:
        raise MicronilmError("readings that far apart are too coarse for under two days; give a longer history")
    _log.info("Whole appliances are recognised from two days of readings. With less, these are only pulses.")
    return False
