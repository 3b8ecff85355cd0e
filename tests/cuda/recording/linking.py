"""Compiles two texts with NVRTC, links them in the driver, and runs the kernel."""

import cupy
import numpy as np
from cupy.cuda import compiler, function

HELPER = """
__device__ int tripled(int value) { return 3 * value; }
"""
KERNEL = """
__device__ int tripled(int value);
extern "C" __global__ void triple(int *values)
{
    int before = values[threadIdx.x];
    values[threadIdx.x] = tripled(before);
}
"""

values = cupy.asarray(np.arange(4, dtype=np.int32))
linker, module = function.LinkState(), function.Module()
for text in (HELPER, KERNEL):
    linker.add_ptr_data(compiler.compile_using_nvrtc(text, ("-rdc=true",))[0])
module.load(linker.complete())
module.get_function("triple")((1,), (4,), (values,))
print(values.get())
