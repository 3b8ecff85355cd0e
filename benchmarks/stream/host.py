"""Launches stream.cl. Usage: host.py WORK_ITEMS EACH FILE, in which it writes the launch time."""

import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

count, each = int(sys.argv[1]), int(sys.argv[2])
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernel = cl.Program(context, Path(__file__).with_name("stream.cl").read_text()).build().stream
buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * count * each) for _ in range(2)]
for value, buffer in enumerate(buffers, 1):
    cl.enqueue_fill_buffer(queue, buffer, np.full(16, value, np.int32), 0, buffer.size).wait()
Path(sys.argv[3]).write_text(str(time.monotonic()))
kernel(queue, (count,), (64,), *buffers, np.int32(each)).wait()
