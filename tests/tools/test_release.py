"""On a littlefs that is read in small pieces, as a chip's is."""

import pytest

from meter.history import RELEASE_BLOCKS
from micronilm.board.toolchain.mpy import firmware_files
from micronilm.profiles import known_boards
from support import first_release
from tools.release import footprint

pytestmark = pytest.mark.usefixtures("micropython")


def test_the_rig_shows_what_release_0_2_0_took_on_the_official_image():
    """There: 121 blocks, and 29.3 s. Its own installer does the removing, and calls `call` "a"."""
    blocks, removal_s = footprint(first_release(), 42_456, "from installer import a as call")
    assert blocks == pytest.approx(121, abs=2) and 29.3 <= removal_s < 2 * 29.3


def test_that_release_is_now_removed_well_within_the_hosts_patience():
    assert footprint(first_release(), 42_456).removal_s < 10


@pytest.mark.parametrize("board", known_boards(), ids=lambda board: board.name)
def test_a_release_fits_the_room_that_is_kept_for_it_and_is_soon_removed(board):
    blocks, removal_s = footprint(firmware_files(board.architecture), board.model_bytes)
    assert RELEASE_BLOCKS == 64 and removal_s < 3
    assert 40 < blocks <= (6 << 20 >> 12) // 8 if board.psram else 40 < blocks <= RELEASE_BLOCKS  # PSRAM: 8 MB of flash
