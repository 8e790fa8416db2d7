"""Shows a meter's messages in a terminal. Names go in as `Text`, so that none is read as markup."""

from collections import deque
from collections.abc import Iterable
from datetime import datetime

from rich.bar import Bar
from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from micronilm.board.link import Message

_RECENT_EVENTS = 5


def show(messages: Iterable[Message], console: Console) -> None:
    """A table that redraws itself in a terminal, and a line for each message anywhere else."""
    if not console.is_terminal:
        for line in filter(None, map(describe, messages)):
            console.out(line, highlight=False)
        return
    recent: deque[str] = deque(maxlen=_RECENT_EVENTS)
    with Live("Waiting for the meter...", console=console, auto_refresh=False) as live:
        live.refresh()
        for message in messages:
            if message.get("type") == "reading":
                notes = [Text(message.get("problem", ""), "bold red"), *map(Text, recent)]
                live.update(Group(_table(message), *notes), refresh=True)
            elif line := describe(message):
                recent.append(line)


def describe(message: Message) -> str:
    match message.get("type"):
        case "reading":
            parts = {"mains": message["mains"], **message["watts"]}
            text = ", ".join(f"{name} {_power(watts)}" for name, watts in parts.items())
        case "event":
            text = f"{abs(message['change']):,} W went {message['event']}"
        case "run":
            text = f"{message['appliance']} {message['event']}"
        case "find":
            text = f"find {message['id']}, {message['label']}: {message['description']}"
        case "start":
            text = "the meter started"
        case _:
            return ""
    return f"{_clock(message)}  {text}  {message.get('problem', '')}".rstrip()


def _table(reading: Message) -> Table:
    notes = [f"{reading['quantity']} power", "totals as last saved"]
    if "delay_s" in reading:
        notes.append(f"appliances as {reading['delay_s']} s ago")
    numbers = Column("Power", justify="right"), Column("Total", justify="right")
    table = Table(_clock(reading), *numbers, "", "", box=None, caption=", ".join(notes), caption_justify="left")
    table.add_row("mains", _power(reading["mains"]), _energy(reading["wh"]["mains"]), style="bold")
    whole_w = max(1, sum(reading["watts"].values()))
    for name, watts in reading["watts"].items():
        share = Bar(whole_w, 0, watts, width=20, color="cyan")
        running = "running" if name in reading["running"] else ""
        table.add_row(Text(name), _power(watts), _energy(reading["wh"].get(name, 0)), share, running)
    if grid := reading.get("grid"):
        for flow in (flow for flow in ("import", "export", "solar") if flow + "_w" in grid):
            table.add_row(flow, _power(grid[flow + "_w"]), _energy(grid[flow + "_wh"]), style="dim")
    return table


def _clock(message: Message) -> str:
    return f"{datetime.fromtimestamp(message['time']):%H:%M:%S}" if message.get("time") else "--:--:--"


def _power(watts: int | None) -> str:
    return "unknown" if watts is None else f"{watts:,} W"


def _energy(wh: int) -> str:
    return f"{wh / 1000:,.3f} kWh"
