import pytest

from .device import disagreement
from .generator.kernels import generate
from .selection import USUAL_SEEDS, seeds


@pytest.fixture(scope="session", params=seeds(), ids="seed{}".format)
def kernel(request, tmp_path_factory):
    kernel = generate(request.param)
    is_vetted = kernel.seed in USUAL_SEEDS
    if not is_vetted and (difference := disagreement(kernel, tmp_path_factory.mktemp("plain"))):
        pytest.skip(f"the device disagrees with the interpreter without probes: {difference}")
    return kernel
