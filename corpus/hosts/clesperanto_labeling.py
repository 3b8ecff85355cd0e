"""pyclesperanto's segmentation of a picture with four spots."""

import os
import zlib

import numpy as np
import pyclesperanto_prototype as cle

wanted = os.environ.get("PYOPENCL_CTX", "")
cle.select_device(score_key=lambda device: wanted in device.platform.name.lower())
y, x = np.mgrid[:64, :64]
spots = ((14, 15), (16, 47), (45, 20), (50, 50))
picture = sum(np.exp(-((y - row) ** 2 + (x - column) ** 2) / 30) for row, column in spots)

labels = np.asarray(cle.voronoi_otsu_labeling(picture.astype(np.float32), spot_sigma=2))
assert labels.max() == len(spots)
print(labels.max(), zlib.crc32(labels))
