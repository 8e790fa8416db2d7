"""What a release takes of each board's flash, with its largest model, and how long the chip takes to remove it."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from micronilm.board.layout import MODEL, SETTINGS
from micronilm.board.toolchain.mpy import firmware_files, write_files
from micronilm.profiles import known_boards
from tools.interpreters import run_script

# On the official ESP32 image, in an emulator, removing release 0.2.0 took 29.3 s, and on this littlefs 350,893 reads.
_READ_S = 29.3 / 350_893
_SETTINGS_BYTES = 4096  # the most


class Footprint(NamedTuple):
    blocks: int
    removal_s: float


def footprint(
    firmware: dict[str, bytes], model_bytes: int, get_call: str = "from meter.installer import call"
) -> Footprint:
    """`get_call` imports the installer that is to be used, perhaps from the `firmware`."""
    release = firmware | {SETTINGS: bytes(_SETTINGS_BYTES), MODEL: bytes(model_bytes)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder / "release", release)
        shutil.copy(Path(__file__).parent / "board" / "counted_flash.py", folder)
        script = f"import sys\nsys.path += ['.', 'release']\n{get_call}\nimport counted_flash\n"
        printed = run_script(f"{script}counted_flash.measure(call, {list(release)})", heap="8M", cwd=folder)
    blocks, reads = map(int, printed.split())
    return Footprint(blocks, reads * _READ_S)


def main() -> None:
    for board in known_boards():
        firmware = firmware_files(board.architecture)
        blocks, removal_s = footprint(firmware, board.model_bytes)
        print(
            f"{board.name}: {sum(map(len, firmware.values())):,} bytes of firmware in {len(firmware)} files. "
            f"With a model of {board.model_bytes:,} it takes {blocks} blocks, and about {removal_s:.1f} s to remove."
        )


if __name__ == "__main__":
    main()
