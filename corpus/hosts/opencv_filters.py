"""OpenCV's filters on a UMat, which run as OpenCL kernels."""

import zlib

import cv2
import numpy as np

assert cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
picture = np.random.default_rng(2).integers(0, 64, (192, 256), dtype=np.uint8)
picture[40:150, 60:200] += 150

blurred = cv2.GaussianBlur(cv2.UMat(picture), (5, 5), 1.5)
edges = cv2.Canny(blurred, 50, 150)
small = cv2.resize(edges, (100, 75))
for image in (blurred, edges, small):
    print(image.get().shape, zlib.crc32(image.get()))
