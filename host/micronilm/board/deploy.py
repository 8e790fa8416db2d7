"""`deploy`: firmware, settings and a model onto a board that runs MicroPython."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from micronilm.board.backup import Backup
from micronilm.board.config import Config, load_config
from micronilm.board.files import Files
from micronilm.board.layout import CALIBRATION, LONGEST_REMOTE_TRIAL_S, MODEL, SETTINGS, UNDONE
from micronilm.board.link import Console, Message
from micronilm.board.payload import Payload
from micronilm.board.radios.config import hand_over_ble, with_remote_key
from micronilm.board.radios.sealed import keep_key
from micronilm.board.release import Installation, on_trial
from micronilm.board.routes import Cable, Route, route_to
from micronilm.board.target import SIMULATED_NODE, Target, identify
from micronilm.board.toolchain.mpy import firmware_files
from micronilm.errors import MicronilmError
from nilmcore.measuring.wiring import Wiring, calibrated, read_wiring

_log = logging.getLogger(__name__)

_VERDICT_S = LONGEST_REMOTE_TRIAL_S + 120  # and the start that follows, until it is back on the broker
_FIRST_START_S = 30
_ANSWER_S = 3  # a question is lost if the board restarts
_REOPEN_S = 0.5


@dataclass(frozen=True)
class Deployed:
    """What the board said once it had restarted."""

    node: str
    mode: str
    quantity: str
    problem: str
    calibrated: bool


def deploy(
    model: Path | None = None,
    config: Path | None = None,
    port: str | None = None,
    *,
    discover: bool = False,
    new_key: bool = False,
    remote: bool = False,
) -> Deployed:
    """A model or settings that are not given stay as the board has them; `discover` drops its model."""
    if model and model.suffix == ".toml":
        raise MicronilmError(f"{model} is not a model; for settings, write `--config {model}`")
    if model and discover:
        raise MicronilmError("--discover means no model; leave out one or the other")
    if new_key and remote:
        raise MicronilmError("a new key must not travel under the old one; use --new-key over USB")
    payload = Payload.load(model) if model else None
    find_route = partial(route_to, port, remote, config if remote else None)
    return _install(payload, config, find_route, discover=discover, new_key=new_key)


def send_model(model: Path, route: Route) -> Deployed:
    """The board keeps its settings, by either route."""
    return _install(Payload.load(model), None, lambda: route)


def restore(backup: Path, config: Path | None = None, port: str | None = None, *, force: bool = False) -> Deployed:
    """Deploys the backup's model, with its totals, finds and calibration. Unless `force`, no total goes down."""
    held = Backup.load(backup)
    payload = Payload.parse(held.model, f"the model in {backup}") if held.model else None
    meter = _install(payload, config, partial(Cable, port), backup=held, force=force)
    if meter.node != held.node:
        _log.warning('For Home Assistant to go on with its entities, deploy with name = "%s" in meter.toml', held.node)
    return meter


def _install(
    payload: Payload | None,
    config: Path | None,
    find_route: Callable[[], Route],
    *,
    discover: bool = False,
    new_key: bool = False,
    backup: Backup | None = None,
    force: bool = False,
) -> Deployed:
    """A fault in the files is told before the board is looked for."""
    wanted = load_config(config)
    if new_key and not (wanted.radios.uses_ble or wanted.radios.broker):
        raise MicronilmError("--new-key needs the radios' settings; add --config and a meter.toml with [ble] or [mqtt]")
    if payload and config:
        payload.check_quantity(wanted.quantity)
    route, name = find_route(), wanted.node
    with route.files() as files:
        target = identify(files, wanted.board)
        if target.simulated and wanted.radios.uses_wifi:
            wanted = replace(wanted, node=SIMULATED_NODE)
        installed = Installation(files)
        previous = installed.settings()
        kept = None if config else _kept_wiring(previous)
        wiring = kept or read_wiring(wanted.measure(target.board))
        if not payload and not discover:
            payload = _kept_payload(installed, keep_map=bool(kept))
        payload = _fitting(payload, wanted, wiring, target)
        appliances = payload.appliances
        if kept:
            settings = with_remote_key(previous, previous)
            name = None if previous.get("node") == target.node else previous.get("node")
        else:
            settings = wanted.settings(target.board, target.node, previous, appliances, new_key)
        if backup and not force:
            backup.check_fits_over(files)
        _announce(target, route.where, wiring)
        hand_over_ble(settings, previous, appliances)
        keep_key(settings, name, replace=not kept)
        firmware = firmware_files(target.architecture)
        if backup:
            backup.put_on(files)
        is_calibrated = _is_calibrated(files, wiring)
        release = firmware | {SETTINGS: json.dumps(settings).encode(), MODEL: payload.data}
        slot = installed.replace(release, route.is_remote)
    return _greet(route, slot, is_calibrated, _VERDICT_S if previous else _FIRST_START_S)


def _kept_wiring(previous: dict[str, Any]) -> Wiring | None:
    if not previous:
        _log.info("No --config: using the defaults, which report over USB alone")
        return None
    try:
        wiring = read_wiring(previous.get("measure", {}))
    except ValueError as error:
        raise MicronilmError(f"the board's settings are damaged ({error}); add --config meter.toml") from error
    _log.info("No --config: keeping the board's settings")
    return wiring


def _kept_payload(installed: Installation, keep_map: bool) -> Payload | None:
    if (data := installed.model()) is None:
        return None
    try:
        payload = Payload.parse(data, "the board's model")
    except MicronilmError as error:
        raise MicronilmError(f"{error}. Name a model, or add --discover") from error
    if not payload.names:  # only a name map, which a new configuration chooses afresh
        return payload if keep_map else None
    _log.info("Keeping the board's %s", "model; --discover would drop it" if payload.quantity else "head start")
    return payload


def _fitting(payload: Payload | None, config: Config, wiring: Wiring, target: Target) -> Payload:
    quantity = "real" if wiring.voltage else "apparent"
    payload = payload or Payload.blank(config.region, wiring.hz, quantity)
    payload.check_quantity(quantity)
    payload.check_size(target.board)
    return payload


def _announce(target: Target, where: str, wiring: Wiring) -> None:
    clamps = ", ".join(f"GPIO{clamp.pin} ({clamp.ratio:g} A/V{', solar' * clamp.solar})" for clamp in wiring.clamps)
    voltage = f"; voltage on GPIO{wiring.voltage.pin}" if wiring.voltage else ""
    _log.info("Deploying to the %s on %s", target.board.title, where)
    _log.info("Mains of %g V at %d Hz; current on %s%s", wiring.volts, wiring.hz, clamps, voltage)
    if not target.architecture:
        _log.warning("This MicroPython takes none of our machine code, so it gets bytecode, which is much slower")


def _is_calibrated(files: Files, wiring: Wiring) -> bool:
    try:
        return bool(calibrated(wiring, json.loads(files.read(CALIBRATION) or b"")) != wiring)
    except ValueError:
        return False


def _greet(route: Route, slot: str, is_calibrated: bool, patience_s: float) -> Deployed:
    """Waits for the meter to come out of its trial, sets its clock and asks how it is."""
    deadline = time.monotonic() + patience_s
    while True:
        try:
            with route.console() as link:
                status = _status_after_trial(link, deadline)
                if not (route.is_remote and status["time"]):
                    link.set_clock()
            break
        except MicronilmError as error:  # a chip with its own USB leaves the bus while it restarts
            if time.monotonic() > deadline:
                raise MicronilmError(f"the upload was verified, but the meter did not start: {error}") from error
            time.sleep(_REOPEN_S)
    if status.get("slot") != slot:
        with route.files() as files:  # the first release cannot say why
            reason = (files.read(UNDONE) or b"").decode(errors="replace")
        raise MicronilmError(f"the board tried the update and went back to what it had: {reason}")
    if status["mode"] == "mains":
        raise MicronilmError(f"the upload was verified, but the board reports: {status['problem']}")
    return Deployed(status["node"], status["mode"], status["quantity"], status["problem"], is_calibrated)


def _status_after_trial(link: Console, deadline: float) -> Message:
    while time.monotonic() < deadline:
        link.next_reading(_ANSWER_S)
        status = link.ask("status", _ANSWER_S)
        if status.get("update_waits"):
            link.begin_trial()
        elif not on_trial(status):
            return status
    raise MicronilmError("its trial has not ended")
