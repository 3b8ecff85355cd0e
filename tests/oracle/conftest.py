import pytest

from .capturing import write_capture
from .comparison import TOTALS
from .device import disagreement
from .generator.kernels import generate
from .selection import USUAL_SEEDS, seeds
from .walking import open_debugger


@pytest.fixture(scope="session", params=seeds(), ids="seed{}".format)
def kernel(request, tmp_path_factory):
    kernel = generate(request.param)
    is_vetted = kernel.seed in USUAL_SEEDS
    if not is_vetted and (difference := disagreement(kernel, tmp_path_factory.mktemp("plain"))):
        pytest.skip(f"the device disagrees with the interpreter without probes: {difference}")
    return kernel


@pytest.fixture(scope="session")
def capture(kernel, tmp_path_factory):
    return write_capture(kernel, tmp_path_factory.mktemp(f"seed{kernel.seed}"))


@pytest.fixture(scope="session")
def shared_debugger(capture):
    """One for all the tests of a kernel, so that it builds the traced kernel once."""
    with open_debugger(capture) as debugger:
        yield debugger


@pytest.fixture
def debugger(shared_debugger):
    shared_debugger.delete()
    return shared_debugger


def pytest_terminal_summary(terminalreporter):
    if TOTALS:
        terminalreporter.write_line("oracle: {values} values at {stops} stops".format_map(TOTALS))
