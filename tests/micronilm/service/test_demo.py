import re
from pathlib import Path

import pytest

from rigs.running import wait_until
from tools.service.process import Served


@pytest.mark.slow
def test_the_demo_needs_nothing_and_keeps_nothing(tmp_path):
    with Served(tmp_path, "", "--demo") as served:
        given, served.state = served.state, Path(wait_until(lambda: re.search("--state (.*)", served.log))[1])
        now = served.until(lambda now: now["mode"] == "model")
    assert now["is_demo"] and now["mains"] and "fridge" in now["parts"]
    assert served.process.returncode == 0 and not served.state.exists() and not given.exists()
