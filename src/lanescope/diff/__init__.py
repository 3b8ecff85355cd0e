"""`lanescope diff`: the statement at which two devices, or two builds, stop agreeing."""

from lanescope.diff.launches import Side, diff_launches
from lanescope.diff.results import DiffReport, Divergence, OutputDifference, Sighting

__all__ = ["DiffReport", "Divergence", "OutputDifference", "Side", "Sighting", "diff_launches"]
