"""From a CUDA launch to a breakpoint in its last thread, and then the time of a step.

Usage: python -m benchmarks.cuda_first_stop [N], for an N × N product.
"""

import secrets
import sys
import tempfile
from pathlib import Path

from benchmarks.first_stop import RUNS, measure
from benchmarks.matmul import host
from tests.cuda.programs.building import Builds
from tests.cuda.programs.catalog import marked_line

SOURCE = Path(host.__file__).with_name("matmul.cu")


def main() -> None:
    n = int(sys.argv[1]) if len(sys.argv) > 1 else 1024
    line = marked_line(SOURCE.read_text().splitlines(), "c[y * n + x] = sum;")
    with tempfile.TemporaryDirectory() as folder:
        factors, stamp = Path(folder, "factors"), Path(folder, "stamp")
        host.factors(n).tofile(factors)
        for run in range(RUNS):
            flags = [f"-DNAME=matmul_{secrets.token_hex(8)}"]
            program = Builds(Path(folder)).compile([SOURCE], flags, "pinned")
            command = [str(program), str(n), str(factors), str(stamp)]
            measure(command, f"{SOURCE.name}:{line}", n, stamp, is_last=run == RUNS - 1)


if __name__ == "__main__":
    main()
