"""Builds the transports from the settings and the hardware."""

import sys

from meter.radios.ble import Ble
from meter.radios.broker import Broker, Owner
from meter.radios.ntp import Ntp
from meter.radios.wifi import Server, Wifi
from metering.home_assistant.subjects import AVAILABILITY

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.clock import Clock


def set_up(settings: "dict[str, Any]", clock: "Clock") -> "list[Any]":
    """The transports, each with `poll()`, `publish(metering)`, `status()` and `problem`."""
    transports: list[Any] = []
    if "ble" in settings:
        import bluetooth

        transports.append(Ble(bluetooth, settings["node"], _checked(settings, "ble", key=str, advertise=list)))
    if "wifi" in settings or "mqtt" in settings:
        transports.append(_start_wifi(settings, clock))
    return transports


def _start_wifi(settings: "dict[str, Any]", clock: "Clock") -> "Any":
    import socket

    import network

    access = _checked(settings, "wifi", ssid=str, password=str, ntp=str, ntp_port=int)
    network.hostname(settings["node"])
    networks = [(access["ssid"], access["password"])]
    if access.get("second_ssid"):
        _checked(settings, "wifi", second_ssid=str, second_password=str)
        networks.append((access["second_ssid"], access["second_password"]))
    wifi = Wifi(network.WLAN(network.STA_IF), networks, clock)
    if access["ntp"]:
        wifi.services.append(Ntp(Server(socket, access["ntp"], access["ntp_port"], clock), clock))
    if "mqtt" in settings:
        wifi.broker = _start_mqtt(settings, socket, clock)
        wifi.services.append(wifi.broker)
    return wifi


def _start_mqtt(settings: "dict[str, Any]", socket: "Any", clock: "Clock") -> "Any":
    node = settings["node"]
    mqtt = _checked(settings, "mqtt", host=str, port=int, user=str, password=str, discovery_prefix=str, interval_s=int)
    login = node, f"micronilm/{node}/{AVAILABILITY}", mqtt["user"], mqtt["password"]
    server = Server(socket, mqtt["host"], mqtt["port"], clock)
    broker = Broker(server, login, mqtt["discovery_prefix"], mqtt["interval_s"])
    if "key" in mqtt:
        key = _checked(settings, "mqtt", key=str)["key"]
        if len(key) != 32 or key.strip("0123456789abcdef"):
            raise ValueError("mqtt.key is missing or damaged; deploy again")
        broker.owner = Owner(f"micronilm/{node}/remote/in".encode(), bytes.fromhex(key))
    return broker


def _checked(settings: "dict[str, Any]", name: str, **kinds: type) -> "dict[str, Any]":
    """`deploy` has checked the values; this catches a damaged file. It quotes no value, as some are secret."""
    section: dict[str, Any] = settings.get(name, {})
    for key, kind in kinds.items():
        if not isinstance(section, dict) or not isinstance(section.get(key), kind):
            raise ValueError(f"{name}.{key} is missing or damaged; deploy again")
    return section
