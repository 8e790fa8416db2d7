"""Compiles the firmware to .mpy files with mpy-cross."""

import subprocess
import tempfile
from pathlib import Path

import mpy_cross

from micronilm.board.toolchain.linker import linked
from micronilm.board.toolchain.modules import firmware_modules


def compiled(source: str, name: str, architecture: str | None) -> bytes:
    """For `architecture` as mpy-cross names it, or with None as bytecode that runs anywhere."""
    if architecture is None:
        source = source.replace("@micropython.viper", "@micropython.bytecode")  # no flag overrides a decorator
    flags = ["-O3"] + ([f"-march={architecture}"] if architecture else [])  # no line numbers: 3 KB less heap
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "module.mpy"
        subprocess.run([mpy_cross.mpy_cross, *flags, "-s", name, "-o", target, "-"], input=source.encode(), check=True)
        return target.read_bytes()


def firmware_files(architecture: str | None) -> dict[str, bytes]:
    """What a board is sent, by its path within a slot."""
    return {f"{name.replace('.', '/')}.mpy": compiled(text, name, architecture) for name, text in linked().items()}


def module_files(architecture: str | None, *packages: str) -> dict[str, bytes]:
    """The firmware's modules, or those in `packages`, under their own names, so that other code can import them."""
    return {
        f"{name.replace('.', '/')}{'/__init__' * (path.stem == '__init__')}.mpy": compiled(
            linked(False)[name], name, architecture
        )
        for name, path in firmware_modules().items()
        if not packages or f"{name}.".startswith(tuple(f"{package}." for package in packages))
    }


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
