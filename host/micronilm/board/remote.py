"""A running board's console and files, through the MQTT broker that it uses."""

import json
import logging
import queue
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import paho.mqtt.client as paho

from metering.home_assistant.subjects import AVAILABILITY
from micronilm import mqtt
from micronilm.board.files import Files, explained
from micronilm.board.link import Console, Message
from micronilm.board.ports import LONGEST_STALL_S
from micronilm.board.radios.keys import key_folder
from micronilm.board.radios.sealed import NO_CHALLENGE, BoardKey, Part, keys_for
from micronilm.board.target import SIMULATED_NODE
from micronilm.errors import MicronilmError

_log = logging.getLogger(__name__)

_RESEND_S = 2.0
_POLL_S = 0.3
_OUTAGE_S = 120  # a board that has lost the broker may take a minute to try again
_MOST_KEYS = 16  # each erase of a board, and each simulation, leaves one behind
_MOST_QUEUED = 1000


def resend_waits_s() -> Iterator[float]:
    """Ever longer, as each request that a busy board has yet to read takes a buffer from its radio."""
    return chain([_RESEND_S, 3 * _RESEND_S], repeat(10 * _RESEND_S))


class RemoteLink(Console):
    def __init__(self, broker: Mapping[str, Any], name: str | None) -> None:
        """`broker` and `name` are the [mqtt] section and the name in meter.toml."""
        self._where = f"the broker {broker['host']}"
        self._keys = _candidates(name)
        self._challenge = NO_CHALLENGE
        self._uptime_s = None  # at the last reading
        self._heard: queue.Queue[tuple[BoardKey, Part] | None] = queue.Queue(_MOST_QUEUED)  # None: the board is back
        self._connections = 0
        self._client = mqtt.new_client(broker["user"], broker["password"], reconnects=True)
        self._client.on_message = self._on_message
        try:
            mqtt.connect(self._client, broker["host"], broker["port"], on_connect=self._subscribe)
            self._keys = [self._find_board()]
        except BaseException:
            self.close()
            raise

    @property
    def node(self) -> str:
        return self._keys[0].node

    def close(self) -> None:
        mqtt.disconnect(self._client)

    def read(self, timeout_s: float = LONGEST_STALL_S) -> Message:
        """Only readings come this way, as they must be asked for."""
        while (reply := self.ask("reading", timeout_s))["uptime_s"] == self._uptime_s:
            time.sleep(_POLL_S)
        self._uptime_s = reply["uptime_s"]
        return dict(reply["reading"])

    def begin_trial(self) -> None:
        self._send(self._keys[0], b'["restart"]')

    def exchange(self, line: str, timeout_s: float) -> Message:
        """The request is sent again until it is answered, so the board may obey it more than once."""
        deadline = time.monotonic() + timeout_s
        replies: dict[bytes, dict[int, bytes]] = {}
        waits_s = resend_waits_s()
        while time.monotonic() < deadline:
            nonce = self._send(self._keys[0], line.encode())
            replies[nonce] = {}
            for _, part in self._parts(min(deadline, time.monotonic() + next(waits_s))):
                if (parts := replies.get(part.answers)) is None:
                    continue
                self._challenge = part.challenge
                if part.text:
                    parts[part.number] = part.text
                    if part.is_last and len(parts) == part.number + 1:
                        return dict(json.loads(b"".join(parts[number] for number in sorted(parts))))
                elif part.answers == nonce:  # it was stale, or someone has replayed it
                    waits_s = resend_waits_s()
                    break
        raise MicronilmError(f"{self.node} has stopped answering through {self._where}; check both, and try again")

    def _subscribe(self) -> None:
        self._connections += 1
        topics = {topic for key in self._keys for topic in (key.topic("out"), f"micronilm/{key.node}/{AVAILABILITY}")}
        self._client.subscribe([(topic, 0) for topic in topics])

    def _on_message(self, _client: paho.Client, _data: object, message: paho.MQTTMessage) -> None:
        with suppress(queue.Full):
            if message.payload == b"online" and (not message.retain or self._connections > 1):
                self._heard.put_nowait(None)
            for key in self._keys:
                if part := key.open(bytes(message.payload)):
                    self._heard.put_nowait((key, part))

    def _find_board(self) -> BoardKey:
        deadline = time.monotonic() + LONGEST_STALL_S
        nodes = {key.node for key in self._keys}
        greeted: dict[BoardKey, list[bytes]] = defaultdict(list)
        found: set[BoardKey] = set()
        waits_s = resend_waits_s()
        while not found and time.monotonic() < deadline:
            for key in self._keys:
                if key.node not in {one.node for one in found}:
                    greeted[key].append(self._send(key, b""))
                # One at a time, and at length after the last: see `resend_waits_s`.
                wait_s = _POLL_S if key is not self._keys[-1] else _RESEND_S if found else next(waits_s)
                for heard, part in self._parts(min(deadline, time.monotonic() + wait_s)):
                    if part.answers in greeted[heard]:
                        found.add(heard)
                        self._challenge = part.challenge
                    if len(found) == len(nodes):
                        return self._the_one(found)
        return self._the_one(found)

    def _the_one(self, found: set[BoardKey]) -> BoardKey:
        if len(found) > 1:
            raise MicronilmError("a simulated board and a real one both answer to this meter.toml; stop the simulation")
        if not found:
            nodes = sorted({key.node for key in self._keys})
            raise MicronilmError(
                f"{' or '.join(nodes)} does not answer through {self._where}. Check that it is online; "
                "if it was erased, or given a new key from another computer, deploy once over USB"
            )
        if (key := found.pop()).node == SIMULATED_NODE:
            _log.info("This is the simulated board")
        return key

    def _send(self, key: BoardKey, line: bytes) -> bytes:
        nonce, request = key.seal(self._challenge, line)
        self._client.publish(key.topic("in"), request)
        return nonce

    def _parts(self, until: float) -> Iterator[tuple[BoardKey, Part]]:
        """They end early when the board has come back to the broker, since it cannot have heard the request."""
        with suppress(queue.Empty):
            while (left_s := until - time.monotonic()) > 0 and (heard := self._heard.get(timeout=left_s)):
                yield heard


class RemoteFiles(Files):
    """The board goes on metering meanwhile."""

    block_bytes = 300  # so that a request fits in what the board keeps of a packet

    def __init__(self, link: RemoteLink) -> None:
        self._link = link

    def call(self, function: str, *arguments: str | int) -> Any:
        reply = self._link.exchange(json.dumps([function, *arguments], separators=(",", ":")), _OUTAGE_S)
        if "error" in reply:
            raise explained(reply["error"])
        return reply["result"]


def _candidates(name: str | None) -> list[BoardKey]:
    keys = keys_for(name)
    if not keys:
        raise MicronilmError(
            f"this computer has no key for {name or 'a board with no name'}; run `micronilm deploy --config` once "
            f"over USB, or copy {key_folder()} from the computer that did"
        )
    if len(nodes := sorted({key.node for key in keys} - {SIMULATED_NODE})) > 1:
        raise MicronilmError(
            f"meter.toml has no name, so it could mean {' or '.join(nodes)}; give each board a name and deploy "
            f"over USB, or delete from {key_folder()} the key of one that is gone"
        )
    real = [key for key in keys if key.node != SIMULATED_NODE]
    return real[:_MOST_KEYS] + [key for key in keys if key not in real][:_MOST_KEYS]
