"""PyOpenCL's generated kernels: a reduction, a scan and a radix sort."""

import numpy as np
import pyopencl as cl
import pyopencl.array
from pyopencl.algorithm import RadixSort
from pyopencl.scan import InclusiveScanKernel

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
numbers = np.random.default_rng(1).integers(0, 1 << 16, 10_000, dtype=np.int32)

total = cl.array.sum(cl.array.to_device(queue, numbers)).get()
assert total == numbers.sum()

scan = InclusiveScanKernel(context, np.int32, "a + b", neutral="0")
sums = scan(cl.array.to_device(queue, numbers)).get()
assert np.array_equal(sums, numbers.cumsum())

sort = RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
(keys,), _ = sort(cl.array.to_device(queue, numbers), key_bits=16)
assert np.array_equal(keys.get(), np.sort(numbers))

print(total, sums[-3:], keys.get()[-3:])
