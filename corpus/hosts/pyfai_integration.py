"""Integrate a small image over rings with pyFAI, plainly and then with outliers clipped."""

import numpy as np
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

SHAPE = (24, 24)
RINGS = 8

detector = Detector(1e-4, 1e-4, max_shape=SHAPE)
integrator = AzimuthalIntegrator(0.1, 1.2e-3, 1.2e-3, detector=detector, wavelength=1e-10)
image = np.random.default_rng(0).poisson(100, SHAPE).astype(np.uint16)
settings = {"npt": RINGS, "error_model": "poisson", "unit": "r_mm"}

on_device = integrator.integrate1d(image, method=("no", "csr", "opencl"), **settings)
clipped = integrator.sigma_clip(image, method=("no", "csr", "opencl"), **settings)
on_host = integrator.integrate1d(image, method=("no", "csr", "cython"), **settings)
print(on_device.intensity, clipped.intensity)
print("agrees" if np.allclose(on_device.intensity, on_host.intensity) else "differs")
