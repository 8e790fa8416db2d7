"""The image's entry point: an add-on if there is a supervisor, and otherwise a plain container.

Options that are set overrule the set-up page. The supervisor's secrets stay in memory, so no file or backup holds them.
"""

import argparse
import json
import logging
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from micronilm.errors import MicronilmError
from micronilm.reporting.terms import Terms
from micronilm.service.config import Config, Prices, config_of
from micronilm.service.running import serve
from micronilm.service.setup.settings_file import SettingsFile

_PATIENCE_S = 30
_SIGNALS = ("export", "solar", "battery", "charge")
_TARIFF = {*Terms.__annotations__, *Prices.model_fields} - {"name"}  # which here is the meter's

# The option that stands for each setting of the source.
_OPTIONS = {
    "source.entity": "power_entities",
    "source.unit": "power_unit",
    "source.invert": "invert_power",
    "source.battery.invert": "invert_battery",
    **{f"source.{signal}.{setting}": f"{signal}_{setting}" for signal in _SIGNALS for setting in ("entity", "unit")},
}
# So that a problem names only what the owner can find.
_NAMES = {
    **_OPTIONS,
    **{f"source.{signal}": f"{signal}_entity" for signal in _SIGNALS},
    "source": "power_entities",
    **{f"report.{option}": option for option in _TARIFF},
    "report": "the tariff",
    "mqtt": "the Mosquitto add-on",
    "home_assistant": "this add-on's access to Home Assistant",
}


def _broker(supervisor: str, token: str) -> dict[str, Any]:
    """Empty if Home Assistant has none."""
    request = urllib.request.Request(f"{supervisor}/services/mqtt", headers={"Authorization": f"Bearer {token}"})
    try:
        with urllib.request.urlopen(request, timeout=_PATIENCE_S) as response:
            given = json.load(response)["data"]
    except urllib.error.HTTPError:
        return {}
    except OSError:
        raise MicronilmError("the supervisor does not answer; start the add-on again") from None
    login = {"user": given.get("username", ""), "password": given.get("password", "")}
    return {"host": given["host"], "port": int(given["port"]), "tls": given.get("ssl", False), **login}


def _source(options: dict[str, Any]) -> dict[str, Any]:
    source: dict[str, Any] = {}
    for setting, option in _OPTIONS.items():
        *sections, key = setting.split(".")[1:]
        if options.get(option) and all(options.get(f"{signal}_entity") for signal in sections):
            (source.setdefault(sections[0], {}) if sections else source)[key] = options[option]
    return source


def _add_on(place: argparse.Namespace, folder: Path, token: str) -> Config | SettingsFile:
    options = json.loads(Path(place.data, "options.json").read_bytes())
    sections = {
        "name": options["name"],
        "plugs": {plug["name"]: plug["entity"] for plug in options["plugs"]},
        "report": {key: options[key] for key in _TARIFF if options.get(key) not in (None, "", [])},
        "home_assistant": {"url": f"{place.supervisor}/core/websocket", "token": token},
        "mqtt": _broker(place.supervisor, token),
        "web": {"host": place.listen, "port": int(place.port), "ingress": place.ingress},
    }
    given = {name: section for name, section in sections.items() if section}
    if options["power_entities"]:
        return config_of(given | {"source": _source(options)}, _NAMES)
    return SettingsFile(
        folder, given, {setting: _NAMES[setting] for setting in _NAMES if setting.split(".")[0] in given}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in "data", "supervisor", "listen", "port", "ingress":
        parser.add_argument(f"--{flag}", required=True)
    place = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    folder = Path(place.data, "state")
    try:
        if token := os.environ.pop("SUPERVISOR_TOKEN", ""):
            serve(_add_on(place, folder, token), folder)
        else:
            serve(SettingsFile(folder, {"web": {"host": place.listen, "port": int(place.port)}}), folder)
    except MicronilmError as error:
        sys.exit(f"micronilm: {error}")


if __name__ == "__main__":
    main()
