"""Choose the step budget: large enough for a kernel that ends, small for one that never does."""

import os

from lanescope.errors import LanescopeError
from lanescope.trace.probes import Patch, Probe, R, RunsProbes, Setup

_FIRST_BUDGET = 2**20
_GROWTH = 8
_LARGEST_BUDGET = 2**50
# How long a run may have taken for a longer one to be worth trying.
_PATIENCE_SECONDS = 0.5
_PATIENCE_SECONDS_IF_FINISHED = 120.0


def setting(name: str, default: int) -> int:
    text = os.environ.get(name, str(default))
    if not text.isdecimal() or not 0 < int(text) <= _LARGEST_BUDGET:
        raise LanescopeError(f"{name} must be a positive whole number, not {text!r}")
    return int(text)


class Budgeted:
    """Runs probes on one launch, and raises the budget while that seems worthwhile."""

    def __init__(self, backend: RunsProbes, finished: bool) -> None:
        self._backend = backend
        self.patches: tuple[Patch, ...] = ()
        self.budget = setting("LANESCOPE_STEP_BUDGET", _FIRST_BUDGET)
        self._finished = finished
        self._seems_endless = "LANESCOPE_STEP_BUDGET" in os.environ

    def fix(self, budget: int) -> None:
        """For a launch that is known not to end."""
        self.budget, self._seems_endless = budget, True

    def run(self, probe: Probe[R]) -> R:
        first = result = self._backend.run(probe, Setup(self.budget, self.patches))
        is_known_to_end = self._finished and not self.patches
        patience = _PATIENCE_SECONDS_IF_FINISHED if is_known_to_end else _PATIENCE_SECONDS
        budget = self.budget
        while result.spent and not self._seems_endless:
            if result.seconds > patience or budget > _LARGEST_BUDGET:
                self._seems_endless = True
                return first  # The short run shows the same loop, in a far smaller trace.
            budget *= _GROWTH
            result = self._backend.run(probe, Setup(budget, self.patches))
        self.budget = budget
        return result
