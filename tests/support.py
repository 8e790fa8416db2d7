import os
import shutil
from pathlib import Path

import pytest

GOLDEN = Path(__file__).parent / "golden"


def unavailable(reason):
    """Skip on a developer's machine, but never in CI, which installs everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(program):
    return shutil.which(program) or unavailable(f"{program} is not installed")
