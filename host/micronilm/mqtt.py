"""Logs in to an MQTT broker: for `serve`, and for a board that is reached through one."""

import queue
import ssl
from collections.abc import Callable

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from micronilm.errors import MicronilmError

_PATIENCE_S = 10
_KEEP_ALIVE_S = 20


class Unreachable(MicronilmError):
    pass


class LoginRefused(MicronilmError):
    pass


def new_client(user: str, password: str, *, client_id: str = "", reconnects: bool = False) -> paho.Client:
    """With no `client_id`, the broker gives it one."""
    client = paho.Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=reconnects)
    client.reconnect_delay_set(1, 2)
    if user:
        client.username_pw_set(user, password)
    return client


def connect(
    client: paho.Client,
    host: str,
    port: int,
    *,
    on_connect: Callable[[], object] = lambda: None,
    called: Callable[..., str] = lambda *settings: " and ".join(settings),
) -> None:
    """Returns once it is logged in, with its thread running. `called` words the settings that a message names."""
    where, answers = f"the broker at {host}:{port}", queue.SimpleQueue[ReasonCode | None]()

    def greeted(_client: paho.Client, _data: object, _flags: object, reason: ReasonCode, _properties: object) -> None:
        on_connect()
        answers.put(reason)

    client.on_connect, client.on_disconnect = greeted, lambda *_: answers.put(None)
    try:
        client.connect(host, port, _KEEP_ALIVE_S)
        client.loop_start()
        answer = answers.get(timeout=_PATIENCE_S)
    except ssl.SSLCertVerificationError as error:
        raise Unreachable(f"{where} is not trusted ({error.verify_message}); check {called('mqtt.ca_file')}") from None
    except (OSError, UnicodeError, queue.Empty) as error:
        cause = getattr(error, "strerror", None) or "no answer"
        settings = "mqtt.host", "mqtt.port", *["mqtt.tls"] * isinstance(error, ssl.SSLError | ConnectionResetError)
        raise Unreachable(f"cannot reach {where} ({cause}); check {called(*settings)}") from None
    if answer is None:
        raise Unreachable(f"{host}:{port} did not answer as a broker; check {called('mqtt.port', 'mqtt.tls')}")
    if answer.is_failure:
        raise LoginRefused(f"{where} refused us ({answer}); check {called('mqtt.user', 'mqtt.password')}")


def disconnect(client: paho.Client) -> None:
    client.disconnect()
    client.loop_stop()
