"""Decodes the file sizes in an archive's index, and checks them. docs/hunts/ finds the bug."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array


def varint(number: int) -> bytes:
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(rest) if rest else bytes([low])


def decode(fields: list[bytes]) -> np.ndarray:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    source = Path(__file__).with_name("varints.cl").read_text()
    kernel = cl.Program(context, source).build().decode
    archive = cl_array.to_device(queue, np.frombuffer(b"".join(fields), np.uint8))
    starts = cl_array.to_device(queue, np.cumsum([0, *map(len, fields[:-1])], dtype=np.uint32))
    sizes = cl_array.to_device(queue, np.zeros(len(fields), np.uint64))
    kernel(queue, sizes.shape, (64,), archive.data, starts.data, sizes.data)
    return sizes.get()


def main() -> None:
    sizes = [file**3 * 7919 % 900_000_000 for file in range(4096)]
    sizes[1500], sizes[2718], sizes[3333] = 4_700_000_000, 8_500_000_000, 50_000_000_000
    decoded = decode([varint(size) for size in sizes])
    wrong = [file for file, size in enumerate(sizes) if decoded[file] != size]
    if wrong:
        file = wrong[0]
        sys.exit(
            f"{len(wrong)} sizes are wrong: file {file} has {sizes[file]}, not {decoded[file]}"
        )
    print(f"all {len(sizes)} sizes are right")


if __name__ == "__main__":
    main()
