"""`name`, `forget`, `undo` and `mark`: say what the appliances are."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from shlex import quote
from typing import Annotated, NamedTuple

import typer

from micronilm.board.live.naming import BoardAppliances, BoardFinds, choose, named_on
from micronilm.board.routes import route_to
from micronilm.cli.discover import print_finds
from micronilm.cli.options import BrokerFlag, PortFlag, RemoteFlag, ZoneFlag
from micronilm.errors import MicronilmError
from micronilm.home.appliances import Appliance, Home
from micronilm.home.file import load_home, write_home
from micronilm.home.names import meaning
from micronilm.table.zones import unix_s_of, zone_called
from nilmcore.discovery.finds import Find

_FIND_HELP = "A find's number, or its column in the result."
_OR_APPLIANCE = " On a board with a compiled model, an appliance."
_NO_SUCH = "there is no find {!r}; `micronilm name` with no name lists them"
_UNDO = "`micronilm undo {} --file {}` takes that back."
_SWITCH_IT = "Switch it on now. After a minute switch it off; the meter then takes up to a minute more."
FileFlag = Annotated[
    Path | None, typer.Option(metavar="HOME.nilm", help="Work on a file from `discover --save`, not on a board.")
]


class _Board(NamedTuple):
    port: str | None
    remote: bool
    config: Path | None


def name(
    find: Annotated[str | None, typer.Argument(metavar="FIND", help=_FIND_HELP + _OR_APPLIANCE)] = None,
    new_name: Annotated[str | None, typer.Argument(metavar="NAME", help='Its name; "" takes one off.')] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="NAME", help="Give this name to what you switch on and off next.")
    ] = None,
    file: FileFlag = None,
    port: PortFlag = None,
    remote: RemoteFlag = False,
    config: BrokerFlag = None,
) -> None:
    """List the finds, or name one. The same name on two finds merges them."""
    board = _Board(port, remote, config)
    if listen is not None:
        if find or file:
            raise MicronilmError("--listen needs a board and picks the find itself; leave out FIND and --file")
        _listen(listen, board)
    elif find is None:
        with _opened(file, board, changes=False) as home:
            if isinstance(home, BoardAppliances):
                print("\n".join(home.listed()))
            else:
                print_finds(home.listed())
            for one in home.put_away() if isinstance(home, Home) else ():
                fate = f"merged into find {one.part_of}" if one.part_of else "forgotten"
                print(f"Find {one.identity}, {one.label}, is {fate}.", _UNDO.format(one.identity, quote(str(file))))
    elif new_name is None:
        raise MicronilmError("give a find and its name, as in `micronilm name 3 kettle`, or neither to list them")
    else:
        _name(find, new_name.strip(), file, board)


def forget(
    find: Annotated[str, typer.Argument(metavar="FIND", help=_FIND_HELP)],
    file: FileFlag = None,
    port: PortFlag = None,
    remote: RemoteFlag = False,
    config: BrokerFlag = None,
) -> None:
    """Reject a find. A board unlearns it, and the energy that it has used stays in the totals."""
    with _opened(file, _Board(port, remote, config)) as home:
        if isinstance(home, BoardAppliances):
            raise MicronilmError("the board runs a compiled model, which cannot unlearn; compile and deploy another")
        chosen = _chosen(home, find)
        home.forget(chosen.identity)
    print(f"Forgot find {chosen.identity}, {chosen.label}")
    if file:
        print(_UNDO.format(chosen.identity, quote(str(file))))


def undo(
    find: Annotated[str, typer.Argument(metavar="FIND", help="Its number, or the name that it had.")],
    file: Annotated[Path, typer.Option(metavar="HOME.nilm", help="The file from `discover --save`.")],
) -> None:
    """Take back a merge, or a `forget`."""
    home = load_home(file)
    had_the_name = (one for one in home.put_away() if meaning(one.label) == meaning(find))
    chosen = next(had_the_name, None) or home.called(find)
    if not chosen:
        raise MicronilmError(_NO_SUCH.format(find))
    home.undo(chosen.identity)
    write_home(file, home)
    print(f"Find {chosen.identity} is {home.whole(chosen).label} again")


def mark(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What ran.")],
    since: Annotated[str, typer.Argument(metavar="SINCE", help='When it began, as "2026-01-31 18:05".')],
    until: Annotated[str, typer.Argument(metavar="UNTIL", help="When it ended.")],
    file: Annotated[Path, typer.Option(metavar="HOME.nilm", help="The file from `discover --save`.")],
    timezone: ZoneFlag = None,
) -> None:
    """Say that an appliance ran between two times, for `discover --finds` and `compile --finds`."""
    home = load_home(file)
    home.mark(name, _seconds_of(since, timezone), _seconds_of(until, timezone))
    write_home(file, home)
    print(f"Marked {name} from {since} to {until}")


def _seconds_of(text: str, timezone: str | None) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise MicronilmError(f'{text!r} is not a date and time; write it as "2026-01-31 18:05"') from error
    return round(unix_s_of(moment, zone_called(timezone)))


def _chosen(home: BoardFinds | Home, text: str) -> Appliance | Find:
    if isinstance(home, BoardFinds):
        return choose(home.listed(), text)
    if (appliance := home.called(text)) is None:
        raise MicronilmError(_NO_SUCH.format(text))
    return home.standing(appliance.identity)


@contextmanager
def _opened(file: Path | None, board: _Board, *, changes: bool = True) -> Iterator[BoardAppliances | BoardFinds | Home]:
    if file and any(board):
        raise MicronilmError("choose a saved file (--file) or a board (--port, --remote), not both")
    if file:
        yield (home := load_home(file))
        if changes:
            write_home(file, home)
    else:
        with route_to(*board).console() as link:
            yield named_on(link)


def _name(find: str, new_name: str, file: Path | None, board: _Board) -> None:
    with _opened(file, board) as home:
        if isinstance(home, BoardAppliances):
            home.rename(find, new_name)
            return print(f"{find} is now {new_name}, and keeps its total")
        identity = _chosen(home, find).identity
        survivor = home.name(identity, new_name)
        if survivor != identity and isinstance(home, Home):  # which merges in any case or spacing
            new_name = home[survivor].label
    if survivor != identity:
        print(f"Find {identity} is now part of find {survivor}, {new_name}")
        if file:
            print(_UNDO.format(identity, quote(str(file))))
    else:
        print(f"Find {identity} is now {new_name or 'unnamed'}")


def _listen(new_name: str, where: _Board) -> None:
    with route_to(*where).console() as link:
        board = BoardFinds(link)
        identity = board.listen(new_name, lambda: print(_SWITCH_IT, flush=True))
        heard = choose(board.listed(), str(identity))
    print(f"Find {identity} is now {heard.name}: {heard.description}")
