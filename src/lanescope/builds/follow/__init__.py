"""Follow the builds of a running program, through the shims of `record`."""

from lanescope.builds.follow.inspector import Inspector
from lanescope.builds.follow.running import run_inspected

__all__ = ["Inspector", "run_inspected"]
