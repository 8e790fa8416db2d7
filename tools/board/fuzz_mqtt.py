"""Runs on MicroPython: `fuzz_mqtt.py SEED CASES`. Plays a broker that fragments, floods and corrupts its replies."""

import gc
import json
import random
import sys

from radio_rig import Rig

_TOPICS = (
    b"homeassistant/status",
    b"micronilm/meter/find-7/set",
    b"micronilm/meter/find-8/set",
    b"homeassistant/sensor/meter/fridge-power/config",
    b"homeassistant/sensor/meter/gone-power/config",
    b"homeassistant/sensor/neighbour/gone-power/config",
    b"homeassistant/text/meter//config",
    b"/set",
    b"",
    b"long/" * 80,
)
_NAMES = ("Kettle", "чайник", '"</script>{{1}}', "=1+1", "a/+/#", "")
_LIVE = b"/meter/fridge-power/"


def publish_packet(topic: bytes, payload: bytes, retained: bool) -> bytes:
    body = len(topic).to_bytes(2, "big") + topic + payload
    header, size = [0x30 | retained], len(body)
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes(header + [size]) + body


def noise(size: int) -> bytes:
    return bytes(random.getrandbits(8) for _ in range(size))


def corrupted(stream: bytes) -> bytes:
    for _ in range(random.randint(1, 4)):
        at = random.choice((0, 1, random.randint(0, len(stream))))
        insert = random.choice((b"", noise(1), noise(9), b"\xff\xff\xff\x7f", b"\xff" * 5, b"\x20\2\0\5"))
        stream = stream[:at] + insert + stream[at + random.choice((0, 1, 9, len(stream))) :]
    return stream


def replies() -> "tuple[bytes, list[tuple[int, str]]]":
    """A valid stream, and the names that it gives."""
    stream, names = b"", []
    for _ in range(random.randint(1, 6)):
        topic, retained, name = random.choice(_TOPICS), random.random() < 0.4, random.choice(_NAMES)
        payload = random.choice((b"online", b"", noise(20), b"\x30" * random.randint(180, 300), b"\x30" * 17000))
        if topic == _TOPICS[1] and not retained:
            payload = name.encode()
            names.append((7, name))
        stream += publish_packet(topic, payload, retained)
    return stream, names


def play(rig: Rig) -> None:
    """One case. It ends with the board reporting as if nothing had happened."""
    heard = set()

    def check(topic: bytes, payload: bytes) -> None:
        assert payload or (b"/meter/" in topic and _LIVE not in topic), topic  # removes only its own stale entities
        assert payload in (b"", b"online") or isinstance(json.loads(payload.decode()), dict), payload
        heard.add(topic[:30])

    rig.network.on_publish = check
    stream, names = replies()
    damaged = random.random() < 0.6
    if damaged and random.random() < 0.3:  # in place of the greeting
        rig.wifi.services[0].stop()
        connection = rig.network.connection
        while rig.network.connection is connection:
            rig.run(1, 1)
        stream = b"\x20\2\0\0" + stream
    connection = rig.network.connection
    assert connection
    connection.bytes_at_once = random.choice((1460,) if len(stream) > 2000 else (1, 7, 100, 1460))
    connection.replies += corrupted(stream) if damaged else stream
    rig.named.clear()
    for _ in range(2000):
        rig.wifi.poll()
        if not connection.replies and random.random() < 0.05:
            break
    connection.bytes_at_once = 1460
    rig.run(200 if damaged else 10, 1)
    assert damaged or (rig.named == names and rig.network.connection is connection), (stream, rig.named)
    heard.clear()
    rig.run(15, 2)
    assert b"micronilm/meter/mains" in heard and not rig.wifi.problem, (stream, rig.wifi.problem)
    assert rig.network.open_sockets == 1


def main(seed: int, cases: int) -> None:
    random.seed(seed)
    rig = Rig()
    rig.run(5)
    first_used = 0
    for _ in range(cases):
        play(rig)
        gc.collect()
        used = gc.mem_alloc()  # type: ignore[attr-defined]
        first_used = first_used or used
        assert used < first_used + 4096, "the heap grows"


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
