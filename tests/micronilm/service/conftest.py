import shutil

import pytest

from rigs import plain_home
from rigs.service import put
from tools.service.kills import learned


@pytest.fixture(scope="session")
def learned_once(tmp_path_factory):
    return learned(tmp_path_factory.mktemp("learned"))


@pytest.fixture
def learned_folder(tmp_path, learned_once):
    """Its `state` has the history, model and report of a simulated home."""
    shutil.copytree(learned_once, tmp_path / "state")
    return tmp_path


@pytest.fixture
def plain_state(tmp_path, monkeypatch):
    monkeypatch.setattr("micronilm.service.hindsight.looking.one_look", plain_home.one_look)
    put(tmp_path / "state", "model.nilm", plain_home.model().data)
    return tmp_path / "state"
