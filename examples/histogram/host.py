"""Counts response times in ten bins, and checks the counts. docs/hunts/ finds the bug."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

BINS = 10


def histogram(samples: np.ndarray) -> np.ndarray:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    source = Path(__file__).with_name("histogram.cl").read_text()
    kernel = cl.Program(context, source).build().histogram
    on_device = cl_array.to_device(queue, samples)
    totals = cl_array.to_device(queue, np.zeros(BINS, np.uint32))
    kernel(queue, samples.shape, (64,), on_device.data, totals.data, samples.min(), samples.max())
    return totals.get()


def main() -> None:
    samples = (20 + np.arange(16384) ** 2 * 31 % 977).astype(np.int32)
    samples[9000] = 1020
    totals = histogram(samples)
    if not np.array_equal(totals, np.histogram(samples, BINS)[0]):
        sys.exit(f"the counts are wrong: they add up to {totals.sum()} of {len(samples)} samples")
    print(f"all {len(samples)} samples are in the right bins")


if __name__ == "__main__":
    main()
