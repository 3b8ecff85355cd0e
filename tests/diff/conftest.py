import json
import shlex

import numpy as np
import pytest
from msgspec.structs import replace

from lanescope.capture import layout
from tests.replay.support import lanescope, make_capture


def capture_of(folder, source, kernels, data=None):
    """A launch of each kernel on eight floats, 0 to 7, in groups of four."""
    data = np.arange(8, dtype=np.float32) if data is None else data
    capture = make_capture(folder, source, data, data, group=(4,))
    launch = capture.launch(0)
    for index, kernel in enumerate(kernels):
        record = layout.encode(replace(launch, index=index, kernel=kernel))
        (capture.path / f"launches/{index}.json").write_bytes(record)
    return capture.path


def marked_line(source, mark):
    (number,) = (n for n, line in enumerate(source.splitlines(), 1) if line.endswith(f"// {mark}"))
    return number


@pytest.fixture(scope="session")
def diff(tmp_path_factory):
    """Gives the finished command, and its launches by kernel."""

    def run(*words, **options):
        results = tmp_path_factory.mktemp("diff") / "diff.json"
        done = lanescope("diff", "--json", results, *words, **options)
        assert results.exists(), done.stderr
        return done, {each["kernel"]: each for each in json.loads(results.read_text())["launches"]}

    return run


def look(command, *more, **options):
    """Run a report's command, and then some more of the debugger's."""
    extra = [word for each in more for word in ("-ex", each)]
    done = lanescope(*shlex.split(command)[1:], "--batch", *extra, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
