"""Runs a script beside the compiled firmware on a real MicroPython.

The modes are "viper" and "bytecode" on the unix port, and "webassembly": bytecode with the chips' 31-bit small
integers, where a value from 2^30 up allocates.
"""

import atexit
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from micronilm.board.toolchain.interpreter import NATIVE_ARCHITECTURE, find_micropython
from micronilm.board.toolchain.mpy import module_files, write_files

_TOOLS = Path(__file__).parent
WEBASSEMBLY = _TOOLS.parent / ".tools/node_modules/@micropython/micropython-webassembly-pyscript/micropython.mjs"


@cache
def firmware_folder(mode: str) -> Path:
    """nilmcore and meter as .mpy files."""
    folder = Path(tempfile.mkdtemp(prefix=f"micronilm-{mode}-"))
    atexit.register(shutil.rmtree, folder)
    write_files(folder, module_files(NATIVE_ARCHITECTURE if mode == "viper" else None))
    return folder


def run_script(
    script: str | Path,
    *arguments: object,
    mode: str = "viper",
    heap: str = "1M",
    cwd: Path | None = None,
    timeout: float = 120,
) -> str:
    """What a script, given as source or as a path, prints. WebAssembly takes source, and sees only files in `cwd`."""
    command: list[object]
    if mode == "webassembly":
        command = ["node", _TOOLS / "webassembly.mjs", WEBASSEMBLY, firmware_folder("bytecode"), script]
        environment = dict(os.environ)
    else:
        command = [find_micropython(), "-X", f"heapsize={heap}", *(["-c"] if isinstance(script, str) else []), script]
        environment = {**os.environ, "MICROPYPATH": f"{firmware_folder(mode)}:.frozen"}
    done = subprocess.run(
        [*map(str, command), *map(str, arguments)],
        env=environment,
        cwd=cwd,
        timeout=timeout,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise AssertionError(f"{mode} ended with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout
