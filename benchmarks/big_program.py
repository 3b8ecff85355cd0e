"""From a launch to the first stop in generated programs, beside the driver's own build.

Usage: python -m benchmarks.big_program [LINES…]. PYOPENCL_CTX picks the device.
Each size is measured with a kernel that reaches ten of its functions, and one that reaches all.
Parsing and rewriting are lanescope's own part of the first stop; the rest is mostly two builds.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import lanescope
from lanescope.replay.worker import Worker

SIZES = (5_000, 50_000)
FEW = 10
ITEMS = 256
_CALLS = 4
_MASK = 2**32 - 1

# Each function calls up to four others. Were they inlined, the driver's time would hide all else.
_FUNCTION = """\
#define SEED{n} {n}u
typedef struct {{ uint sum, last; }} State{n};
__attribute__((noinline)) uint stage{n}(global const uint *data, uint x)
{{
    State{n} state = {{x ^ SEED{n}, 0}};
    for (uint k = 0; k < (x & 3); k++)
        state.sum += data[(x + k) % {items}] << k;
    state.last = state.sum{calls};
    return state.last & 1 ? state.last >> 1 : ~state.last;
}}
"""
_KERNEL = """\
kernel void big(global const uint *data, global uint *out)
{{
    uint x = get_global_id(0);
    uint result = stage0(data, x);
    out[x] = result + {salt}u;
}}
"""


def callees(function: int, reached: int) -> range:
    return range(_CALLS * function + 1, min(_CALLS * (function + 1) + 1, reached))


def source(functions: int, reached: int) -> str:
    """The salt keeps every compile cache out of it."""
    parts = [
        _FUNCTION.format(
            n=n, items=ITEMS, calls="".join(f" + stage{c}(data, x)" for c in callees(n, reached))
        )
        for n in reversed(range(functions))
    ]
    return "".join(parts) + _KERNEL.format(salt=secrets.randbits(31))


def expected(function: int, reached: int, x: int) -> int:
    last = (x ^ function) + sum((x + k) % ITEMS << k for k in range(x & 3))
    last = (last + sum(expected(c, reached, x) for c in callees(function, reached))) & _MASK
    return last >> 1 if last & 1 else ~last & _MASK


def host(path: Path) -> None:
    """The program. It writes down when it began to build, to launch, and when it was done."""
    import pyopencl as cl

    context = cl.create_some_context(interactive=False)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=np.arange(ITEMS, dtype=np.uint32)) for _ in "ab"]
    times = {"build": time.monotonic()}
    kernel = cl.Program(context, path.read_text()).build(cache_dir=False).big
    times["launch"] = time.monotonic()
    path.with_suffix(".json").write_text(json.dumps(times))
    kernel(cl.CommandQueue(context), (ITEMS,), (16,), *buffers).wait()
    path.with_suffix(".json").write_text(json.dumps(times | {"done": time.monotonic()}))


def peak_megabytes(pid: int, without: str) -> float:
    """The sum over a process and its descendants, but for the one with this in its command."""
    folder = Path(f"/proc/{pid}")
    if without in (folder / "cmdline").read_text():
        return 0
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    children = [
        int(child) for f in folder.glob("task/*/children") for child in f.read_text().split()
    ]
    own = int(status.get("VmHWM", "0").split()[0]) / 1024
    return own + sum(peak_megabytes(child, without) for child in children)


def measure(path: Path, functions: int, reached: int) -> None:
    """It has a process of its own, so that the peak of memory is this run's."""
    command = [sys.executable, __file__, "--host", str(path)]
    path.write_text(source(functions, reached))
    capture = path.with_name(f"{functions}-{reached}.lanescope")
    assert lanescope.record_launches(command, capture) == 0
    times = json.loads(path.with_suffix(".json").read_text())
    native = times["done"] - times["build"]
    with Worker(os.environ.get("PYOPENCL_CTX")) as worker:
        backend = worker.open(lanescope.Capture(capture), 0)
        start = time.monotonic()
        backend.layout()
        rewriting = time.monotonic() - start

    path.write_text(source(functions, reached))
    lines = path.read_text().count("\n")
    with lanescope.Debugger.for_program(command) as debugger:
        debugger.add_breakpoint(f"{path.name}:{lines - 1}", f"x == {ITEMS - 1}")
        debugger.run()
        seconds = time.monotonic() - json.loads(path.with_suffix(".json").read_text())["launch"]
        assert debugger.evaluate("result").numpy() == expected(0, reached, ITEMS - 1)
        megabytes = peak_megabytes(os.getpid(), without="--host")
    print(f"{lines:>8,}{reached:>10,}{native:>12.2f} s{seconds:>12.2f} s", end="")
    print(f"{rewriting:>12.2f} s{megabytes:>10,.0f} MiB")


def main() -> None:
    columns = "native build", "first stop", "rewriting", "memory"
    print(f"{'lines':>8}{'reached':>10}" + "".join(f"{name:>14}" for name in columns))
    with tempfile.TemporaryDirectory() as folder:
        for lines in [int(word) for word in sys.argv[1:]] or SIZES:
            functions = lines // _FUNCTION.count("\n")
            for reached in (FEW, functions):
                sys.stdout.flush()
                words = ["--measure", f"{folder}/big.cl", str(functions), str(reached)]
                subprocess.run([sys.executable, __file__, *words], check=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--host", path]:
            host(Path(path))
        case ["--measure", path, functions, reached]:
            measure(Path(path), int(functions), int(reached))
        case _:
            main()
