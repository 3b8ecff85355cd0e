"""The buffer through which the host steers a probed kernel, and the PTX that reads it."""

import re
from functools import cache
from importlib.resources import files

import numpy as np

from lanescope.symbols.types import Space
from lanescope.trace.events import SPACE_CODES, Flag, Kind, head
from lanescope.trace.lanes import LANE

SYMBOL = "__ls_control"
"""A constant of the module, which holds the buffer's address."""

CONTROL = np.dtype(
    [
        ("budget", "<u8"),
        ("spent_site", "<u8"),  # Plus one; 0 while no thread has spent its budget.
        ("spent_item", "<u8"),
        ("fault", "<u8"),  # The complement of the lowest thread that the guard turned away.
        ("chosen", "<i8", 3),  # The traced block, or the witness's number.
        ("visit", "<u8"),
        ("witness_hits", "<u8"),
        ("witness_capacity", "<u8"),
        ("group_shift", "<u8", 3),  # These two let a block run alone.
        ("group_count", "<u8", 3),
        # The rest are addresses.
        ("results", "<u8"),
        ("visits", "<u8"),
        ("reaches", "<u8"),
        ("anchors", "<u8"),
        ("counters", "<u8"),
        ("ranges", "<u8"),  # Pairs of an address and a size, up to an empty one.
    ]
)


def offsets(type_: np.dtype[np.void]) -> dict[str, int]:
    return {name: field[1] for name, field in (type_.fields or {}).items()}


@cache
def device_code(stack: int) -> str:
    """`stack` is the storage that stands for a thread's local memory."""
    constants = {
        **{f"CONTROL_{name.upper()}": offset for name, offset in offsets(CONTROL).items()},
        **{f"LANE_{name.upper()}": offset for name, offset in offsets(LANE).items()},
        **{str(flag.name): flag.value for flag in Flag},
        **{f"{kind.name}_HEAD": head(kind, flags=Flag.SHARED) for kind in Kind},
        "LANE_SIZE": LANE.itemsize,
        "LOAD": Kind.LOAD.value,
        "LOCAL": SPACE_CODES[Space.LOCAL],
        "GLOBAL": SPACE_CODES[Space.GLOBAL],
        "STACK": stack,
    }
    text = re.sub(r"//.*", "", (files(__package__) / "device" / "probes.ptx").read_text("utf-8"))
    return re.sub(r"__LS_(\w+)", lambda match: str(constants[match[1]]), text)
