from types import SimpleNamespace

import pytest

from micronilm.board.target import identify
from micronilm.errors import MicronilmError


def answering(machine, processor=10, subversion=3, version=6, platform="esp32"):
    return SimpleNamespace(
        call=lambda _: [platform, machine, version | subversion << 8 | processor << 10, "0011a1b2c3"]
    )


@pytest.mark.parametrize(
    "remote, board, architecture",
    [
        (answering("Generic ESP32 module with ESP32"), "esp32", "xtensawin"),
        (answering("TinyPICO with ESP32-PICO-D4"), "esp32", "xtensawin"),
        (answering("Generic ESP32S3 module with Octal-SPIRAM with ESP32S3"), "esp32s3", "xtensawin"),
        (answering("Generic ESP32S3 module with ESP32S3 and PSRAM"), "esp32s3_psram", "xtensawin"),
        (answering("Generic ESP32 module with SPIRAM with ESP32 and PSRAM"), "esp32", "xtensawin"),
        (answering("ESP32C3 module with ESP32C3", 11), "esp32c3", "rv32imc"),
        (answering("ESP32C6 module with ESP32C6", 0), "esp32c6", None),
        (answering("Generic ESP32 module with ESP32", subversion=2), "esp32", None),
    ],
)
def test_the_chip_picks_the_board_and_the_machine_code(remote, board, architecture):
    target = identify(remote, None)
    assert (target.board.name, target.architecture, target.node) == (board, architecture, "micronilm_a1b2c3")


@pytest.mark.parametrize(
    "remote, configured, fault",
    [
        (answering("Generic ESP32S2 module with ESP32S2"), None, "not supported"),
        (answering("Raspberry Pi Pico with RP2040", platform="rp2"), None, "not supported"),
        (answering("ESP32 module with ESP32", version=5), None, "install 1.29"),
        (answering("ESP32C3 module with ESP32C3"), "esp32", "this is an ESP32-C3"),
        (answering("Generic ESP32S3 module with ESP32S3"), "esp32s3_psram", "shows no PSRAM"),
    ],
)
def test_the_wrong_board_is_refused(remote, configured, fault):
    with pytest.raises(MicronilmError, match=fault):
        identify(remote, configured)
