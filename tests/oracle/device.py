"""The plain run of a generated kernel, through PyOpenCL alone."""

from functools import cache

import numpy as np
import pyopencl as cl

from .generator.kernels import MAIN_FILE
from .language.memory import Storage
from .language.types import encode


@cache
def context():
    return cl.create_some_context(interactive=False)


def write_sources(kernel, folder):
    """Put the kernel's files in a folder, and give the build options that find them."""
    for name, text in kernel.files.items():
        (folder / name).write_text(text)
    return f"{kernel.options} -I {folder}"


def argument_bytes(parameter, value):
    return bytes(encode(parameter.type, value)).ljust(parameter.type.size, b"\0")


def run_plainly(kernel, folder):
    """The bytes of each global and constant buffer after the launch, by name."""
    launch = kernel.launch
    queue = cl.CommandQueue(context())
    program = cl.Program(context(), kernel.files[MAIN_FILE])
    program.build(write_sources(kernel, folder), cache_dir=False)
    entry = cl.Kernel(program, launch.kernel.name)
    buffers = {}
    for index, parameter in enumerate(launch.kernel.parameters):
        argument = launch.arguments[index]
        if not isinstance(argument, Storage):
            entry.set_arg(index, argument_bytes(parameter, argument))
        elif argument.space == "local":
            entry.set_arg(index, cl.LocalMemory(argument.type.size))
        else:
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
            buffers[argument.name] = cl.Buffer(context(), flags, hostbuf=bytes(argument.cells))
            entry.set_arg(index, buffers[argument.name])
    cl.enqueue_nd_range_kernel(
        queue, entry, launch.global_size, launch.local_size, launch.global_offset
    )
    results = {name: np.empty(buffer.size, np.uint8) for name, buffer in buffers.items()}
    for name, buffer in buffers.items():
        cl.enqueue_copy(queue, results[name], buffer)
    return {name: result.tobytes() for name, result in results.items()}


def disagreement(kernel, folder):
    """Where the plain run's outputs first differ from the interpreter's; None if nowhere.

    PoCL 3.0 miscompiles about one kernel in eight that have barriers; Intel's compiler agrees with
    the interpreter on those. They can say nothing about the debugger.
    """
    results = run_plainly(kernel, folder)
    for name, cells in kernel.execution.final.items():
        for offset, (wanted, got) in enumerate(zip(cells, results[name], strict=True)):
            if wanted != got:
                return f"byte {offset} of {name} is {got}, not {wanted}"
    return None
