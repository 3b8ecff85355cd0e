"""Bytes read from a trace, some of which may not be known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

UNINITIALIZED = "uninitialized"


@dataclass(frozen=True)
class Data:
    raw: NDArray[np.uint8]
    gaps: NDArray[np.uint8]
    """For each byte: 0 if it is known, else 1 + the index of its reason."""
    reasons: tuple[str, ...] = ()
    """Each is shown between angle brackets: `uninitialized`, `unknown: …`."""

    @staticmethod
    def known(raw: bytes | NDArray[np.uint8]) -> Data:
        array = np.frombuffer(raw, np.uint8)
        return Data(array, np.zeros(len(array), np.uint8))

    @staticmethod
    def unknown(size: int, reason: str) -> Data:
        return Data(np.zeros(size, np.uint8), np.ones(size, np.uint8), (reason,))

    def __len__(self) -> int:
        return len(self.raw)

    def part(self, offset: int, size: int) -> Data:
        span = slice(offset, offset + size)
        return Data(self.raw[span], self.gaps[span], self.reasons)

    @property
    def reason(self) -> str | None:
        """Why the first unknown byte is unknown; None if all are known."""
        missing = np.flatnonzero(self.gaps)
        return self.reasons[self.gaps[missing[0]] - 1] if len(missing) else None
