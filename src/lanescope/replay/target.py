"""Open what a user names as a target: a capture, or an Oclgrind .sim file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lanescope.capture import Capture
from lanescope.janitor import ScratchFolder
from lanescope.replay.simulation import SimulationCapture


def is_simulation(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".sim" and not Path(path).is_dir()


@contextmanager
def open_target(path: str | os.PathLike[str]) -> Iterator[Capture]:
    """A .sim file becomes a temporary capture of one launch, which has no recorded outputs."""
    if is_simulation(path):
        with ScratchFolder("lanescope-sim-") as folder:
            yield SimulationCapture(Path(path), folder)
    else:
        yield Capture(path)
