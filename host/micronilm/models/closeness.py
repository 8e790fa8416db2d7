"""What counts as on, and as right. The compiler aims at these, and `evaluate` scores by them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

ON_WATTS = 15  # above most standby loads


def is_close(estimate_w: NDArray[Any], truth_w: NDArray[Any]) -> NDArray[np.bool_]:
    """Within a quarter of the truth, or 25 W. A model's confidence is the chance of this."""
    return np.asarray(np.abs(estimate_w - truth_w) <= np.maximum(truth_w / 4, 25))
