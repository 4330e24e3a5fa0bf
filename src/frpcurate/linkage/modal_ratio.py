"""Find the most frequent ratio between two columns."""

import numpy as np

from frpcurate.core.arrays import FloatArray


def find_modal_ratio(sorted_log_ratios: FloatArray, window_width: float) -> tuple[float, int]:
    """Return the median and the count of the fullest window of `window_width` over `sorted_log_ratios`."""
    window_ends = np.searchsorted(sorted_log_ratios, sorted_log_ratios + window_width)
    counts = window_ends - np.arange(len(sorted_log_ratios))
    start = int(counts.argmax())
    count = int(counts[start])
    return float(sorted_log_ratios[start + count // 2]), count
