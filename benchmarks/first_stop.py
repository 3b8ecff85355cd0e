"""From a launch to a breakpoint in its last work-item, and then the time of a step.

Usage: python -m benchmarks.first_stop [N], for an N × N product. PYOPENCL_CTX picks the device.
"""

import secrets
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import lanescope
from benchmarks.matmul import host

RUNS = 3
STEPS = 500


def milliseconds(action: Callable[[], object], times: int) -> str:
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        taken.append((time.perf_counter() - start) * 1000)
    return f"median {statistics.median(taken):.2f} ms, slowest {max(taken):.2f} ms"


def measure(command: list[str], last_line: str, n: int, stamp: Path, is_last: bool) -> None:
    with lanescope.Debugger.for_program(command) as d:
        d.add_breakpoint(last_line, f"x == {n - 1} && y == {n - 1}")
        stop = d.run()
        seconds = time.monotonic() - float(stamp.read_text())
        a, b = host.factors(n)
        assert stop.work_item == (n - 1, n - 1, 0)
        assert np.isclose(d.evaluate("sum").numpy(), a[-1] @ b[:, -1], rtol=1e-4)
        print(f"launch to first stop, {n}² on {d.launch_info().device}: {seconds:.2f} s")
        if is_last:
            print("reverse-next:", milliseconds(lambda: d.next(reverse=True), STEPS))
            print("next:", milliseconds(d.next, STEPS))
            print("info locals:", milliseconds(lambda: d.frames()[0].locals(), 20))
            print("workitem, in another group:", milliseconds(lambda: d.focus((0, 0)), 1))


def main() -> None:
    n = int(sys.argv[1]) if len(sys.argv) > 1 else 1024
    with tempfile.TemporaryDirectory() as folder:
        stamp = Path(folder, "stamp")
        for run in range(RUNS):
            command = [sys.executable, host.__file__, str(n), str(stamp), secrets.token_hex(8)]
            measure(command, "matmul.cl:16", n, stamp, is_last=run == RUNS - 1)


if __name__ == "__main__":
    main()
