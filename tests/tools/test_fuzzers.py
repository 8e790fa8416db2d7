import pytest

from tools.fuzz import fuzzers


@pytest.mark.parametrize("name", fuzzers())
def test_a_quick_seeded_run_finds_nothing(name, firmware_folder, micropython):
    firmware_folder("viper")
    fuzzers()[name](0, 200)
