"""The buffer that the trace probe fills: a record for each lane, and then each lane's events."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.events import EVENT, SUMMARY, WINDOW, Events
from lanescope.trace.probes import Trace

LANE = np.dtype(
    [("offset", "<u8"), *WINDOW.descr, ("shared_only", "<u8"), *SUMMARY.descr, ("way", "<u8")]
)
"""`offset` leads from the record to its events, in words of 8 bytes."""

Read = Callable[[int, int], NDArray[np.uint8]]
"""Reads the device's buffer, given a size and an offset."""


class LaneTable:
    def __init__(self, probe: Trace) -> None:
        lanes, windows = np.zeros(len(probe.windows), LANE), probe.windows
        lanes["first"], lanes["capacity"] = windows["first"], windows["capacity"]
        lanes["shared_only"] = probe.shared_only
        sizes = windows["capacity"].astype(np.int64) * EVENT.itemsize
        self._starts = lanes.nbytes + np.cumsum(sizes) - sizes
        lanes["offset"] = (self._starts - np.arange(len(lanes)) * LANE.itemsize) // 8
        self._counted = "shared_count" if probe.shared_only else "count"
        self.start = lanes.view(np.uint8)
        """What the buffer must begin with. The rest may hold anything."""
        self.size = lanes.nbytes + int(sizes.sum())

    def collect(self, read: Read) -> tuple[list[Events], Events]:
        """Each lane's events and summary, after a run."""
        lanes = read(self.start.nbytes, 0).view(LANE)
        summaries = np.zeros(len(lanes), SUMMARY)
        summaries[:] = lanes[list(SUMMARY.names or ())]
        past_first = lanes[self._counted].astype(np.int64) - lanes["first"].astype(np.int64)
        sizes = np.clip(past_first, 0, lanes["capacity"].astype(np.int64)) * EVENT.itemsize
        spans = zip(sizes.tolist(), self._starts.tolist(), strict=True)
        if sizes.sum() * 2 > self.size:
            data = read(self.size, 0)
            parts = [data[start : start + size] for size, start in spans]
        else:
            parts = [read(size, start) if size else np.empty(0, np.uint8) for size, start in spans]
        return [part.view(EVENT) for part in parts], summaries
