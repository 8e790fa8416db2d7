"""Starts the radios that the settings ask for. A radio that is not asked for is never loaded."""

import sys

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.clock import Clock


def start(settings: "dict[str, Any]", clock: "Clock") -> "list[Any]":
    """The transports, each with `poll()`, `publish(view)`, `status()` and `problem`."""
    node = settings["node"]
    transports: list[Any] = []
    if "ble" in settings:
        import bluetooth

        from meter.radios.ble import Ble

        transports.append(Ble(bluetooth, node, _checked(settings, "ble", key=str, advertise=list)))
    if "wifi" in settings or "mqtt" in settings:
        transports.append(_start_wifi(settings, clock))
    return transports


def _start_wifi(settings: "dict[str, Any]", clock: "Clock") -> "Any":
    import socket

    import network

    from meter.radios.wifi import Server, Wifi

    node = settings["node"]
    access = _checked(settings, "wifi", ssid=str, password=str, ntp=str, ntp_port=int)
    network.hostname(node)
    wifi = Wifi(network.WLAN(network.STA_IF), access["ssid"], access["password"], clock)
    if access["ntp"]:
        from meter.radios.ntp import Ntp

        wifi.services.append(Ntp(Server(socket, access["ntp"], access["ntp_port"], clock), clock))
    if "mqtt" in settings:
        from meter.radios.home_assistant import HomeAssistant

        mqtt = _checked(
            settings, "mqtt", host=str, port=int, user=str, password=str, discovery_prefix=str, interval_s=int
        )
        wifi.services.append(HomeAssistant(Server(socket, mqtt["host"], mqtt["port"], clock), node, mqtt))
    return wifi


def _checked(settings: "dict[str, Any]", name: str, **kinds: type) -> "dict[str, Any]":
    """`deploy` has checked the values; this catches a damaged file. It quotes no value, as some are secret."""
    section: dict[str, Any] = settings.get(name, {})
    for key, kind in kinds.items():
        if not isinstance(section, dict) or not isinstance(section.get(key), kind):
            raise ValueError(f"{name}.{key} is missing or damaged; deploy again")
    return section
