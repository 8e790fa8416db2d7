"""Real esptool against a mock of the ROM bootloader."""

import hashlib
import random
import struct
import subprocess
import sys

import pytest
from esp32_mock_bootloader import mock_bootloader

from micronilm.board.flash import flash
from micronilm.errors import MicronilmError

APPLICATION = 0xABCD5432


def write_image(path, chip_id, first_word=0):
    """A valid image with one segment."""
    payload = struct.pack("<I", first_word) + random.Random(chip_id).randbytes(4092)
    image = struct.pack("<BBBBI4xHBHH4xB", 0xE9, 1, 2, 0x20, 0x40080000, chip_id, 0, 0, 0xFFFF, 1)
    image += struct.pack("<II", 0x3FFF0000, len(payload)) + payload
    checksum = 0xEF
    for byte in payload:
        checksum ^= byte
    image += bytes(15 - len(image) % 16) + bytes([checksum])
    path.write_bytes(image + hashlib.sha256(image).digest())
    return path


def write_release(path, missing_bytes):
    """A bootloader and an application, as MicroPython's downloads hold them."""
    bootloader = write_image(path, 0).read_bytes()
    release = bootloader.ljust(0xF000, b"\xff") + write_image(path, 0, APPLICATION).read_bytes()
    path.write_bytes(release[: len(release) - missing_bytes])


@pytest.fixture
def chip(tmp_path, monkeypatch):
    monkeypatch.setenv("ESP32_MOCK_BOOTLOADER_STATE_DIR", str(tmp_path / "mock"))
    started = []

    def start(name):
        started.append(mock_bootloader(name))
        return started[-1].url()

    yield start
    for mock in started:
        mock.stop()


def read_back(port, offset, size, path):
    command = ["--port", port, "--no-stub", "read-flash", hex(offset), str(size), path]
    subprocess.run([sys.executable, "-m", "esptool", *command], check=True, capture_output=True, timeout=120)
    return path.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, chip_id, offset", [("esp32", 0, 0x1000), ("esp32s3", 9, 0), ("esp32c3", 5, 0), ("esp32c6", 13, 0)]
)
def test_the_image_lands_at_the_chips_offset(chip, cli, tmp_path, name, chip_id, offset):
    port, image = chip(name), write_image(tmp_path / "firmware.bin", chip_id)
    assert "verified" in cli("flash", image, "--port", port, *["--erase"] * (name == "esp32c3")).stdout
    assert read_back(port, offset, image.stat().st_size, tmp_path / "back") == image.read_bytes()


def test_an_image_for_another_chip_is_refused_before_any_erasing(chip, tmp_path):
    port, right = chip("esp32c3"), write_image(tmp_path / "right.bin", 5)
    flash(right, port)
    with pytest.raises(MicronilmError, match="is for the ESP32-S3, but the chip is an ESP32-C3"):
        flash(write_image(tmp_path / "wrong.bin", 9), port, erase=True)
    assert read_back(port, 0, 256, tmp_path / "back") == right.read_bytes()[:256]


@pytest.mark.parametrize(
    "make, fault",
    [
        (lambda path: path.write_text("<html>Not found</html>" * 9), "not an ESP32 firmware image"),
        (lambda path: path.write_bytes(b"\xe9"), "not an ESP32 firmware image"),
        (lambda path: write_image(path, 0, APPLICATION), "without its bootloader"),
        (lambda path: write_image(path, 2), "not supported"),
        (lambda path: write_release(path, 1000), "cut short"),
        (lambda path: write_release(path, 0), "esptool failed"),
    ],
)
def test_a_bad_image_or_port_is_explained(tmp_path, make, fault):
    make(tmp_path / "image.bin")
    with pytest.raises(MicronilmError, match=fault):
        flash(tmp_path / "image.bin", str(tmp_path / "no-port"))
