from statistics import median

from hypothesis import given
from hypothesis import strategies as st

from nilmcore.edges import LEVEL, detect_edge, new_detector, new_median, running_median

readings = st.lists(st.integers(0, 65535) | st.integers(0, 3), min_size=1, max_size=60)


def edges_of(watts, slope_w=15, threshold_w=60):
    state = new_detector()
    return [detect_edge(state, reading, slope_w, threshold_w) for reading in watts]


@given(readings, st.sampled_from([1, 3, 9]))
def test_running_median_is_the_median_of_the_last_readings(watts, size):
    state, padded = new_median(size), watts[:1] * (size - 1) + watts
    expected = [median(padded[start : start + size]) for start in range(len(watts))]
    assert [running_median(state, size, reading) for reading in watts] == expected


def test_a_ramp_is_sharpened_into_one_edge():
    assert edges_of([100, 300, 800, 1100, 1105, 100, 100]) == [0, 0, 0, 0, 1000, 0, -1005]


def test_drift_and_small_steps_are_no_edges():
    assert not any(edges_of([*range(100, 400, 10), 440, 440]))


@given(readings)
def test_with_no_thresholds_the_edges_add_up_to_the_whole_change(watts):
    state = new_detector()
    assert sum(detect_edge(state, reading, 0, 1) for reading in watts + watts[-1:]) == watts[-1] - watts[0]
    assert state[LEVEL] == watts[-1]
