"""An n × n tiled matrix product. It writes the time of its launch to a file."""

import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl


def factors(n: int) -> np.ndarray:
    return np.random.default_rng(0).random((2, n, n), np.float32)


def main(n: int, stamp: Path, salt: str) -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    source = Path(__file__).with_name("matmul.cl").read_text()
    # A name that no compile cache has seen makes every build a real one.
    kernel = cl.Program(context, f"{source}constant int unused_{salt} = 0;\n").build().matmul
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    a, b = factors(n)
    buffers = [cl.Buffer(context, flags, hostbuf=each) for each in (a, b, np.zeros_like(a))]
    stamp.write_text(str(time.monotonic()))
    kernel(queue, (n, n), (16, 16), *buffers, np.int32(n)).wait()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
