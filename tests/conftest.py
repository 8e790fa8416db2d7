import os
import subprocess
import sys
from functools import cache

import pytest
from hypothesis import settings

from micronilm.errors import MicronilmError
from micronilm.interpreter import NATIVE_ARCHITECTURE, find_micropython
from micronilm.mpy import compile_package
from support import unavailable
from tools.datasets import DATA

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    if not DATA.is_dir():
        pytest.skip("the real recordings are absent")
    return DATA


@pytest.fixture(scope="session")
def micropython():
    try:
        return find_micropython()
    except MicronilmError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def firmware_folder(tmp_path_factory):
    """firmware_folder("viper" or "bytecode") holds nilmcore and meter as .mpy files."""

    @cache
    def build(mode):
        if mode == "viper" and NATIVE_ARCHITECTURE is None:
            unavailable("viper has no emitter for this processor")
        folder = tmp_path_factory.mktemp(mode)
        for package in ("nilmcore", "meter"):
            compile_package(package, NATIVE_ARCHITECTURE if mode == "viper" else None, folder)
        return folder

    return build


@pytest.fixture(scope="session")
def run_micropython(micropython, firmware_folder):
    """Runs a script, given as a path or as source, on the real interpreter and returns what it printed."""

    def run(script, *args, mode="viper", heap="1M", cwd=None, timeout=120):
        program = ["-c", script] if isinstance(script, str) else [script]
        done = subprocess.run(
            [micropython, "-X", f"heapsize={heap}", *program, *map(str, args)],
            env={**os.environ, "MICROPYPATH": f"{firmware_folder(mode)}:.frozen"},
            cwd=cwd,
            timeout=timeout,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout

    return run


@pytest.fixture(scope="session")
def cli():
    """Runs the real command line. With fails=True it must refuse with a message and no traceback."""

    def run(*args, fails=False, timeout=240, **options):
        command = [sys.executable, "-m", "micronilm", *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
        assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stdout[-2000:] + done.stderr
        return done

    return run
