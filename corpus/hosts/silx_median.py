"""Run silx's median filter, whose work-groups sort each pixel's neighbours together."""

import numpy as np
from silx.opencl import medfilt

image = np.random.default_rng(0).random((8, 12)).astype(np.float32)
filtered = medfilt.medfilt2d(image, 3)
print(filtered)
print("agrees" if filtered[3, 4] == np.median(image[2:5, 3:6]) else "differs")
