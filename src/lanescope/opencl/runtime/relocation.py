"""Move stored pointers between recorded addresses and the replay's.

Memory has no types here, so every aligned 64-bit word that lies in a moved range counts as a
pointer. Other data falls in one of these ranges only by rare chance.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Move(NamedTuple):
    source: int
    target: int
    size: int

    def reversed(self) -> "Move":
        return Move(self.target, self.source, self.size)


def relocate(data: NDArray[np.uint8], moves: Sequence[Move]) -> NDArray[np.uint8]:
    if not moves:
        return data
    moved = data.copy()
    whole = data.size // 8 * 8
    old, new = data[:whole].view("<u8"), moved[:whole].view("<u8")
    # A pointer may lie just past its allocation, unless another allocation starts there.
    for move in moves:
        new[old == move.source + move.size] = move.target + move.size
    for move in moves:
        offsets = old - np.uint64(move.source % 2**64)
        inside = offsets < move.size
        new[inside] = offsets[inside] + np.uint64(move.target % 2**64)
    return moved
