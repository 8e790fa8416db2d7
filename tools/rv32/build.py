"""Builds MicroPython's unix port for 32-bit RISC-V, from Debian's sources with zig's C compiler."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.cached import cached

_SUITE = "trixie"  # its MicroPython is 1.25, which loads the same .mpy files as 1.29
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_ZIG = "ziglang==0.14.1"
_VARIANT = Path(__file__).parent / "variant"
_REPLACED = ("alloc.c", "gccollect.c")  # by variant/system_heap.c
_CHIP_SOURCES = ("ports/esp32/*.c", "extmod/modbluetooth.c", "extmod/modnetwork.c", "extmod/machine_[aw]*.c")


def find_interpreter() -> list[str]:
    """The command that starts it."""
    return ["qemu-riscv32", str(cached("rv32", [Path(__file__), *sorted(_VARIANT.iterdir())], _build) / "micropython")]


def _build(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        micropython, mbedtls = _debian_sources(scratch, "micropython", "mbedtls")
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", scratch, _ZIG], check=True)
        port = micropython / "ports" / "unix"
        for replaced in _REPLACED:
            (port / replaced).write_text("")
        _add_chip_names(micropython, port / "qstrdefsport.h")
        shutil.copytree(_VARIANT, port / "variants" / "esp32")
        shutil.copytree(mbedtls, micropython / "lib" / "mbedtls", dirs_exist_ok=True)
        compiler = f"CC={scratch}/ziglang/zig cc -target riscv32-linux-musl"
        make = ["make", f"--jobs={os.cpu_count()}", "VARIANT=esp32", compiler]
        environment = os.environ | {"ZIG_GLOBAL_CACHE_DIR": str(scratch / "zig-cache")}
        subprocess.run(make, cwd=port, env=environment, stdout=subprocess.DEVNULL, check=True)
        shutil.copy(port / "build-esp32" / "micropython", folder)


def _add_chip_names(micropython: Path, names_file: Path) -> None:
    """A name that the ESP32's image has in its flash takes none of its heap."""
    sources = [path for pattern in _CHIP_SOURCES for path in micropython.glob(pattern)]
    names = {name for path in sources for name in re.findall(r"MP_QSTR_(\w+)", path.read_text(encoding="utf-8"))}
    with names_file.open("a") as stream:
        stream.writelines(f"Q({name})\n" for name in sorted(names))


def _debian_sources(scratch: Path, *packages: str) -> list[Path]:
    """Their upstream trees. apt works in `scratch`, so it needs no root and changes nothing on the machine."""
    (scratch / "sources.list").write_text(f"deb-src [signed-by={_KEYRING}] {_mirror()} {_SUITE} main\n")
    (scratch / "lists" / "partial").mkdir(parents=True)
    folders = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": ""}
    apt = ["apt-get", "-qq", *(f"--option=Dir::{key}={scratch / name}" for key, name in folders.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "source", "--download-only", *packages], cwd=scratch, stdout=sys.stderr, check=True)
    for package in packages:
        shutil.unpack_archive(min(scratch.glob(f"{package}_*.orig.tar.*")), scratch / package)  # not its signature
    return [next((scratch / package).iterdir()) for package in packages]


def _mirror() -> str:
    """The one that this machine gets its own release from."""
    system = platform.freedesktop_os_release()
    if system["ID"] != "debian":
        raise SystemExit("the 32-bit MicroPython is built from Debian's sources; run this on Debian, or in a container")
    wanted = ["Component: main", f"Release: {system['VERSION_CODENAME']}"]
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", *wanted]
    return subprocess.check_output(command, text=True).split()[0]
