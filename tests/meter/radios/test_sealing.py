import json
import shutil

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from micronilm.board.radios.uart import UartReader
from support import GOLDEN

COUNTER_FILE = "ble-c6a13b37.json"  # for the key 00 01 ... 0f
START = """
from meter.radios import sealing
def count(sealer):
    message = bytearray(b"x")
    sealer.seal(message, b"123456789", 4)
    return int.from_bytes(message[1:5], "little")
def restart():
    return sealing.Sealer(bytes(range(16)))
"""


def test_it_agrees_with_the_cryptography_library(run_micropython, tmp_path):
    script = """
sealer = restart()
for size in list(range(50)) + [255, 256, 5000]:
    for tag_bytes in 4, 8:
        message = bytearray(n * 37 & 255 for n in range(size))
        sealer.seal(message, b"123456789", tag_bytes)
        print(size, tag_bytes, message.hex())
"""
    lines = run_micropython(START + script, cwd=tmp_path).splitlines()
    assert len(lines) == 106
    for counter, (size, tag_bytes, sealed) in enumerate(map(str.split, lines), 1):
        size, count = int(size), counter.to_bytes(4, "little")
        plain = bytes(n * 37 & 255 for n in range(size))
        expected = AESCCM(bytes(range(16)), int(tag_bytes)).encrypt(b"123456789" + count, plain, None)
        assert bytes.fromhex(sealed) == expected[:size] + count + expected[size:]


def test_the_counter_only_rises_through_restarts_and_failed_saves(run_micropython, tmp_path):
    script = """
import random
from meter import flash
random.seed(1)
save = flash.replace
def unreliable(path, data):
    luck = random.random()
    if luck > 0.3:
        save(path, data)
    if luck < 0.6:  # the power fails just before the write, or just after it
        raise OSError(28)
flash.replace = unreliable
for _ in range(60):
    sealer = restart()
    for _ in range(random.choice((1, 2, 3, 3, 3, 3, 3, 3, 3, 4100))):
        try:
            print(count(sealer))
        except OSError:
            pass
"""
    counts = list(map(int, run_micropython(START + script, cwd=tmp_path).split()))
    assert len(counts) > 4096 and counts == sorted(set(counts))


def test_it_resumes_from_a_stored_counter(run_micropython, tmp_path):
    shutil.copy(GOLDEN / COUNTER_FILE, tmp_path)
    assert run_micropython(START + "print(count(restart()))", cwd=tmp_path) == "8193\n"


@pytest.mark.parametrize(
    "content", ["", "[]", '{"version": 2, "reserved": 5}', json.dumps({"version": 1, "reserved": 2**32 - 4096})]
)
def test_it_refuses_when_a_count_could_repeat(run_micropython, tmp_path, content):
    (tmp_path / COUNTER_FILE).write_text(content)
    script = "try:\n count(restart())\nexcept OSError as error:\n print(error)"
    assert "--new-key" in run_micropython(START + script, cwd=tmp_path)


def test_the_host_believes_no_replayed_altered_or_plain_line(run_micropython, tmp_path):
    script = """
from binascii import b2a_base64
sealer = restart()
for watts in range(3):
    line = bytearray(b'{"type": "reading", "mains": %d}' % watts)
    sealer.seal(line, b"micronilm", 8)
    print(b2a_base64(line).decode(), end="")
"""
    first, second, third = run_micropython(START + script, cwd=tmp_path).encode().splitlines(keepends=True)
    stream = first + first + second.swapcase() + b'{"type": "reading", "mains": 9}\n' + third
    assert [reading["mains"] for reading in UartReader([bytes(range(16))]).feed(stream)] == [0, 2]
