"""A capture is a folder that holds all that is needed to run a program's launches again."""

from lanescope.capture.reader import Capture
from lanescope.capture.selection import Selection
from lanescope.capture.writer import CaptureWriter

__all__ = ["Capture", "CaptureWriter", "Selection"]
