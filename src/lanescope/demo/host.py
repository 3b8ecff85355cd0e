"""An ordinary PyOpenCL program, which knows nothing of lanescope. It blurs a disc and checks it."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

WIDTH, HEIGHT, PITCH = 48, 16, 64


def blur_on_device(image: NDArray[np.float32]) -> NDArray[np.float32]:
    warnings.simplefilter("ignore", cl.CompilerWarning)  # NVIDIA always has something to say.
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, Path(__file__).with_name("blur.cl").read_text()).build()
    padded = np.pad(image, ((0, 0), (0, PITCH - WIDTH)))
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    source = cl.Buffer(context, flags, hostbuf=padded)
    result = np.zeros_like(image)
    target = cl.Buffer(context, flags, hostbuf=result)
    sizes = [np.int32(size) for size in (WIDTH, HEIGHT, PITCH)]
    program.blur(queue, (WIDTH, HEIGHT), (8, 8), source, target, *sizes)
    cl.enqueue_copy(queue, result, target)
    return result


def blur_with_numpy(image: NDArray[np.float32]) -> NDArray[np.float32]:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, mode="edge"), (3, 3))
    return np.asarray(windows.mean(axis=(2, 3)))


def main() -> None:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    image = np.where(np.hypot((x - 20) / 2, y - 7.5) < 5, 180, 90).astype(np.float32)
    try:
        result = blur_on_device(image)
    except cl.Error as error:
        sys.exit(f"blur: OpenCL failed: {error}")
    expected = blur_with_numpy(image)
    wrong = np.argwhere(~np.isclose(result, expected))
    print(f"blur: {len(wrong)} of {result.size} pixels are wrong")
    for row, column in wrong[len(wrong) // 2 :][:1]:
        got, wanted = result[row, column], expected[row, column]
        print(f"blur: pixel ({column}, {row}) is {got:.0f}, and should be {wanted:.0f}")


if __name__ == "__main__":
    main()
