"""`serve`: live appliances from a meter that the home already has. And the commands that read its folder."""

import tempfile
import traceback
from pathlib import Path
from typing import Annotated

import typer

from micronilm.errors import MicronilmError

_CRASHED = 70  # not 1, a refusal, after which the systemd unit does not try again
_StateFlag = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder that `serve` was given, if any.")]
_DEMO_PRICES = {"price": 0.30, "currency": "€"}


def serve(
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Settings, in place of the set-up page.")] = None,
    state: Annotated[Path | None, typer.Option(metavar="DIR", help="Keeps totals, history and the model.")] = None,
    history: Annotated[Path | None, typer.Option(metavar="TABLE", help="Earlier readings to learn from.")] = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where the page listens.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, metavar="N", help="The page's port.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Play a simulated home, and keep nothing.")] = False,
) -> None:
    """Meter appliances live from a Home Assistant entity, an MQTT topic, a board or standard input."""
    from micronilm.service import running
    from micronilm.service.config import Prices, config_of, load_config
    from micronilm.service.setup.settings_file import SettingsFile

    flags = {"web": {name: value for name, value in {"host": host, "port": port}.items() if value}}
    settings = config_of(flags, {"web.host": "--host"})
    if config:
        settings = load_config(config, flags)
    if demo:
        if history:
            raise MicronilmError("the demo brings its own history; leave out --history")
        # Under its own name and in a folder of its own, so that it can touch no real total.
        prices = Prices.model_validate(_DEMO_PRICES) if settings.report == Prices() else settings.report
        settings = settings.model_copy(update={"name": "demo", "source": None, "plugs": {}, "report": prices})
        with tempfile.TemporaryDirectory(prefix="micronilm-demo-") as folder:
            running.serve(settings, Path(folder))
    elif config and not state:
        raise MicronilmError("give --state DIR too, as a folder for this meter's totals and history")
    elif config and not settings.source:
        raise MicronilmError(f"{config} has no [source]; add one with a topic, an entity, a board or stdin")
    else:
        try:
            running.serve(settings if config else SettingsFile(_folder(state), flags), _folder(state), history)
        except (MicronilmError, OSError):
            raise
        except Exception:
            traceback.print_exc()
            raise typer.Exit(_CRASHED) from None


def _folder(state: Path | None) -> Path:
    from platformdirs import user_state_path

    return state or user_state_path("micronilm", appauthor=False)


def login(state: _StateFlag = None) -> None:
    """Print a link that opens the page of `serve` and logs in."""
    from micronilm.service.web.login import link_for

    print(link_for(_folder(state)))


def export(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TABLE", help="CSV, or Parquet by its name.")],
    state: _StateFlag = None,
    events: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the runs and alerts, as CSV.")] = None,
) -> None:
    """Write what `serve` has booked: the mains, the flows and each part, by the minute."""
    from micronilm.service import exporting
    from micronilm.wording import counted

    print(f"Wrote {counted(exporting.export(_folder(state), output, events), 'minute')} to {output}")
