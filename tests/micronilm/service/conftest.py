import shutil

import numpy as np
import pytest
from scipy.special import logit

from micronilm.service.hindsight import looking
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
    monkeypatch.setattr(looking, "one_look", plain_home.one_look)
    put(tmp_path / "state", "model.nilm", plain_home.model().data)
    return tmp_path / "state"


@pytest.fixture
def believe(monkeypatch):
    """Sets the recogniser's chance for what it sees."""

    def set_to(chance):
        def one_look(*arguments):
            found = plain_home.one_look(*arguments)
            log_odds = np.where(found.log_odds > 0, logit(chance), -9).astype(np.float32)
            return found._replace(log_odds=log_odds, kinds_w=found.kinds_w * chance)

        monkeypatch.setattr(looking, "one_look", one_look)

    return set_to
