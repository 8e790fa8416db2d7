"""The rig gives the figures of the official ESP32 image, and on it the boards' budgets hold."""

import io
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

import micronilm
from micronilm.board.payload import Payload
from micronilm.errors import MicronilmError
from micronilm.models.methods import DEFAULT_METHOD
from micronilm.profiles import load_board
from nilmcore.sections import read_sections
from nilmformats.container import build_container
from support import GOLDEN, first_release, need
from tools.heap import loads
from tools.heap.bench import RADIO_BYTES, Bench
from tools.heap.loads import lives_under, metering
from tools.rv32.build import find_interpreter

pytestmark = pytest.mark.slow

SECONDS = 320  # past the first save
ESP32 = load_board("esp32")
NO_MODEL = Payload.blank(None, 50, "real").data
SPARE_BYTES = 3840  # of Python's heap, for what the firmware will yet do: 6 KB, less what following runs took


@pytest.fixture(autouse=True)
def programs():
    need("qemu-riscv32")
    need("mosquitto")


def busy_home(appliances, rows=9000):
    """Its loads switch at random and are noisy, so a model of it takes all the room that it is given."""
    random = np.random.default_rng(0)
    loads = {
        f"appliance {n}": random.normal(100 + 37 * n, 4, rows).round() * (np.cumsum(random.random(rows) < 0.03) % 2)
        for n in range(appliances)
    }
    return pd.DataFrame({"time": 6 * np.arange(rows), "mains": sum(loads.values()), **loads})


@pytest.fixture(scope="module")
def default_model():
    model = micronilm.compile(busy_home(8)).data
    assert len(model) > 41_000
    return model


def test_the_rig_shows_what_release_0_2_0_did_on_the_official_image(default_model):
    """There the model had 42,456 bytes. The rig's broker is the worst there can be, so its dips may be deeper."""
    with Bench(ESP32, default_model, firmware=first_release()) as bench:
        bench.broker.await_announcement()
        status = max((bench.ask("status") for _ in range(20)), key=lambda status: status["free_system_heap"])
        (life,) = lives_under(loads.boot, bench)
    assert status["free_heap"] + len(default_model) == pytest.approx(17_400 + 42_456, abs=1500)
    assert status["free_system_heap"] + life.code_bytes == pytest.approx(27_500 + 17_008, abs=300)  # and more code
    assert 4_912 <= life.radio_bytes <= 10_284
    with Bench(ESP32, NO_MODEL, firmware=first_release()) as bench:
        bench.broker.await_announcement()
        status = max((bench.ask("status") for _ in range(20)), key=lambda status: status["free_system_heap"])
    assert status["free_heap"] == pytest.approx(38_700, abs=1500)
    assert status["free_system_heap"] == pytest.approx(34_300, abs=300) and status["lowest_system_heap"] < 20_000
    assert bench.lives[0].code_bytes == pytest.approx(7_260, abs=100)


def test_with_a_default_model_and_heap_to_spare_the_radio_keeps_its_room_under_each_load(default_model):
    with Bench(ESP32, default_model, set_aside_bytes=SPARE_BYTES) as bench:
        lives = {load: lives_under(load, bench) for load in loads.LOADS}
    (flooded,) = lives.pop(loads.flood)
    assert flooded.radio_bytes > 16_000 and not flooded.troubles
    assert len(lives[loads.update]) == 3
    assert all(life.mode == "model" and life.fits for under_it in lives.values() for life in under_it), lives


def test_a_board_on_release_0_2_0_is_updated_through_its_broker(default_model):
    with Bench(ESP32, default_model, firmware=first_release()) as bench:
        old, trial, new = lives_under(loads.update, bench)
        assert sorted(path.name for path in bench.flash.glob("[msu][aln]*")) == ["main.py", "slot_b"]
    assert not old.fits and trial.fits and new.fits and new.mode == "model"


def test_the_model_that_takes_the_most_heap_passes_its_trial_and_runs():
    model = micronilm.compile(busy_home(32), method="paper").data
    assert len(model) > 0.9 * 48 * 1024
    with Bench(ESP32, model) as bench:
        _, trial, _ = lives_under(loads.update, bench)
        (life,) = lives_under(loads.home_assistant_restart, bench)
    assert trial.mode == life.mode == "model" and life.fits


def test_a_release_that_starves_the_radio_only_while_it_speaks_fails_its_trial():
    board = replace(ESP32, system_heap_bytes=ESP32.system_heap_bytes - 18_500)
    with Bench(board, NO_MODEL) as bench, pytest.raises(MicronilmError, match="left the radios only 10... bytes"):
        lives_under(loads.update, bench)


@pytest.mark.parametrize(
    ("board", "radios", "appliances", "method", "delay_s", "share"),
    [
        ("esp32s3", "mqtt ble", 32, "paper", 0, 0.9),  # each appliance and super-state takes heap beyond the file
        ("esp32c3", "mqtt", 32, "paper", 0, 0.9),
        ("esp32c6", "mqtt", 8, DEFAULT_METHOD, 1800, 0.78),  # the most machine code, which this chip keeps in the heap
        ("esp32s3_psram", "mqtt ble", 8, DEFAULT_METHOD, 0, 0.5),
    ],
)
def test_another_boards_full_size_model_leaves_the_radio_its_room(board, radios, appliances, method, delay_s, share):
    house = busy_home(appliances)
    model = micronilm.compile(house, board=board, method=method, delay_s=delay_s).data
    assert len(model) > share * load_board(board).model_bytes
    with Bench(load_board(board), model, radios.split(), mains_w=np.repeat(house["mains"], 6)) as bench:
        bench.broker.await_announcement()
        metering(bench, SECONDS)
    assert all(life.mode == "model" and life.fits for life in bench.lives), bench.lives


@pytest.mark.parametrize("radio", ["mqtt", "ble"])
def test_discovery_fits_the_smallest_heap_with_some_to_spare(radio):
    with Bench(ESP32, NO_MODEL, [radio], set_aside_bytes=SPARE_BYTES) as bench:
        if radio == "mqtt":
            bench.broker.await_announcement()
        metering(bench, SECONDS)
    assert all(life.mode == "discovery" and life.fits for life in bench.lives), bench.lives


def padded(spare_bytes):
    sections = read_sections(io.BytesIO((GOLDEN / "paper_v1.nilm").read_bytes()))
    return build_container({**sections, **{b"PAD%d" % n: bytes(spare_bytes // 10) for n in range(10)}})


@pytest.mark.parametrize("spare_bytes", [100_000, 200_000])
def test_a_model_that_takes_the_radios_share_or_more_is_dropped(spare_bytes):
    with Bench(ESP32, padded(spare_bytes), ["ble"]) as bench:
        status = bench.ask("status")
    life = bench.lives[-1]
    assert life.mode == "mains" and "does not fit in memory" in status["problem"] and not life.fits
    assert status["lowest_system_heap"] == life.radio_bytes >= RADIO_BYTES
    assert status["lowest_heap"] < 112_000 - life.heap_bytes // 2  # none of the system heap is counted in it


@pytest.mark.parametrize("system_bytes", [40_000, 64_000])
def test_it_starts_however_little_the_radio_has_left(system_bytes):
    model = (GOLDEN / "trees_delayed_v1.nilm").read_bytes()
    with Bench(replace(ESP32, system_heap_bytes=system_bytes), model, ["ble"]) as bench:
        assert bench.ask("status")["mode"] == "mains"


def test_the_interpreter_has_32_bit_words_and_aes():
    key, block = bytes(range(16)), b"sixteen bytes..."
    script = f"import cryptolib, sys; print(sys.maxsize, cryptolib.aes({key}, 1).encrypt({block}).hex())"
    printed = subprocess.check_output([*find_interpreter(), "-c", script], text=True)
    assert printed.split() == [str(2**31 - 1), Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(block).hex()]
