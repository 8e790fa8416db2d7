import os
import shutil
import zipfile
from pathlib import Path

import pytest

GOLDEN = Path(__file__).parent / "golden"


def unavailable(reason):
    """Skip on a developer's machine, but never in CI, which installs everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(program):
    return shutil.which(program) or unavailable(f"{program} is not installed")


def first_release():
    """The firmware that release 0.2.0 sent to a RISC-V board."""
    with zipfile.ZipFile(GOLDEN / "release_v1.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}
