"""Tell the user of the selected launches that a capture lacks."""

from pathlib import Path

from lanescope.capture import Capture, Selection
from lanescope.capture.omissions import describe_omission, omissions_within
from lanescope.text import tell


def tell_omissions(path: Path, selection: Selection) -> list[str]:
    """Print each omission, and return their descriptions. A .sim file has none."""
    omissions = omissions_within(Capture(path), selection) if path.is_dir() else []
    texts = list(map(describe_omission, omissions))
    tell(*(f"not recorded: {text}" for text in texts))
    return texts
