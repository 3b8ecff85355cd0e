"""The options `--kernel` and `--launch`, which many commands share."""

import argparse
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanescope.capture import Selection


def add_selection_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", metavar="GLOB", help="only kernels whose name matches")
    parser.add_argument(
        "--launch",
        metavar="N[-M]",
        type=_launch_range,
        help="only launch N, or N to M inclusive, counted from 0",
    )


def selection_from(arguments: argparse.Namespace) -> "Selection":
    from lanescope.capture import Selection

    return Selection(arguments.kernel, arguments.launch)


def _launch_range(text: str) -> range:
    match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor a range such as 3-7")
    first, last = int(match[1]), int(match[2] or match[1])
    if last < first:
        raise argparse.ArgumentTypeError(f"the range {text} ends before it starts")
    return range(first, last + 1)
