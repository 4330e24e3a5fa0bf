"""Type aliases for NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

# The linkage arrays are float32, and most others float64.
type FloatArray = NDArray[np.floating]
type BoolArray = NDArray[np.bool_]
type IndexArray = NDArray[np.intp]
type ObjectArray = NDArray[np.object_]
