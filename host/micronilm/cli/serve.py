"""`serve`: live appliances from a meter that the home already has. And the commands that read its folder."""

import tempfile
import traceback
from pathlib import Path
from typing import Annotated

import typer

from micronilm.errors import MicronilmError

_CRASHED = 70  # not 1, a refusal, after which the systemd unit does not try again
_StateFlag = Annotated[Path, typer.Option(metavar="DIR", help="The folder that `serve` was given.")]


def serve(
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The source, the broker and the page.")] = None,
    state: Annotated[Path | None, typer.Option(metavar="DIR", help="Keeps totals, history and the model.")] = None,
    history: Annotated[Path | None, typer.Option(metavar="TABLE", help="Earlier readings to learn from.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Play a simulated home, and keep nothing.")] = False,
) -> None:
    """Meter appliances live from an MQTT topic, a Home Assistant entity, a board or standard input."""
    from micronilm.service import running
    from micronilm.service.config import Config, load_config

    settings = load_config(config) if config else Config()
    if demo:
        if history:
            raise MicronilmError("the demo brings its own history; leave out --history")
        # Under its own name and in a folder of its own, so that it can touch no real total.
        settings = settings.model_copy(update={"name": "demo", "source": None, "plugs": {}})
        with tempfile.TemporaryDirectory(prefix="micronilm-demo-") as folder:
            running.serve(settings, Path(folder))
    elif not config or not state:
        raise MicronilmError("give --config FILE and --state DIR, or try `micronilm serve --demo`")
    elif not settings.source:
        raise MicronilmError(f"{config} has no [source]; add one with a topic, an entity, a board or stdin")
    else:
        try:
            running.serve(settings, state, history)
        except (MicronilmError, OSError):
            raise
        except Exception:
            traceback.print_exc()
            raise typer.Exit(_CRASHED) from None


def login(state: _StateFlag) -> None:
    """Print a link that opens the page of `serve` and logs in."""
    from micronilm.service.web.login import link_for

    print(link_for(state))


def export(
    state: _StateFlag,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TABLE", help="CSV, or Parquet by its name.")],
) -> None:
    """Write what `serve` has booked: the mains, the flows and each part, by the minute."""
    from micronilm.service import exporting
    from micronilm.wording import counted

    print(f"Wrote {counted(exporting.export(state, output), 'minute')} to {output}")
