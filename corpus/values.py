"""Stop in one real kernel of four libraries, and hold its locals against NumPy's arithmetic."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

import lanescope
from corpus.clients import CLIENTS
from corpus.platforms import PLATFORMS

Expected = dict[str, Any]
Check = Callable[[lanescope.Debugger, Callable[[int, str], np.ndarray]], Expected]


def _stop_at(debugger: lanescope.Debugger, statement: str, condition: str) -> None:
    start = debugger.start().location
    assert start is not None
    lines = debugger.source(start.file)[1]
    line = min(n for n, text in lines.items() if n >= start.line and statement in text)
    debugger.add_breakpoint(str(line), condition)
    assert debugger.run().reason == lanescope.Reason.BREAKPOINT


def _dot(debugger: lanescope.Debugger, argument: Callable[[int, str], np.ndarray]) -> Expected:
    _stop_at(debugger, "output[wgid] =", "wgid == 0")
    (n,), x, y = argument(0, "i4"), argument(1, "f4"), argument(4, "f4")
    products = np.zeros(debugger.launch_info().geometry.local_size[0], np.float32)
    products[:n] = x[:n] * y[:n]
    first, size = products[0], len(products)
    while size := size // 2:
        products[:size] += products[size : 2 * size]
    return {"lid": 0, "wgid": 0, "acc": first, "lm": products}


def _sobel(debugger: lanescope.Debugger, argument: Callable[[int, str], np.ndarray]) -> Expected:
    column, row = 60, 40  # A corner of the bright rectangle.
    _stop_at(debugger, "int value = 1", f"gidx == {column} && gidy == {row}")
    picture = argument(0, "u1").reshape(-1, argument(1, "i4")[0]).astype(np.float32)
    around = picture[row - 1 : row + 2, column - 1 : column + 2]
    weights = np.outer([1, 2, 1], [-1, 0, 1])
    dx, dy = (around * weights).sum(), -(around * weights.T).sum()
    magnitude = abs(dx) + abs(dy)
    return {"res": [dx, dy, magnitude], "x": dx, "y": dy, "mag0": magnitude, "gidx": column}


def _blur(debugger: lanescope.Debugger, argument: Callable[[int, str], np.ndarray]) -> Expected:
    column, row = 15, 14
    _stop_at(debugger, "res /= hsum", f"i == {column} && j == {row}")
    picture, (width,), (sigma,) = argument(7, "f4"), argument(9, "i4"), argument(10, "f4")
    steps = np.arange(width) - width // 2
    weights = np.exp(-(steps**2) / (2 * sigma**2))
    total = picture.reshape(64, 64)[row, column + steps] @ weights
    return {
        "coord": [column, row],
        "dir": [1, 0],
        "c": width // 2,
        "hsum": weights.sum(),
        "res": total,
    }


def _bin(debugger: lanescope.Debugger, argument: Callable[[int, str], np.ndarray]) -> Expected:
    """The sums of one ring of pixels, after a reduction in a helper with barriers."""
    number = 5
    _stop_at(debugger, "summed[bin_num] = result", f"bin_num == {number}")
    pixels, members, starts = argument(0, "f4"), argument(2, "i4"), argument(3, "i4")
    ring = pixels.reshape(-1, 4)[members[starts[number] : starts[number + 1]]].astype(np.float64)
    signal, variance, norm, count = ring.sum(axis=0)
    # The first three sums are pairs of floats, whose second holds the rounding error.
    return {
        "bin_num": number,
        "result.even": [signal, variance, norm, count],
        "result.s7": (ring[:, 2] ** 2).sum(),
    }


_CHECKS: list[tuple[str, str, Check]] = [
    ("clblast", "Xdot", _dot),
    ("opencv", "stage1_with_sobel", _sobel),
    ("pyclesperanto", "gaussian_blur_separable_2d", _blur),
    ("pyfai", "csr_integrate4", _bin),
]


def _agrees(client: str, kernel: str, check: Check, work: Path, platform: str) -> bool:
    command = CLIENTS[client].prepare(work, True)[-1].command
    quiet = ["sh", "-c", '"$@" >/dev/null', "sh", *command]
    with tempfile.TemporaryDirectory() as folder:
        environment = PLATFORMS[platform].environment(work)
        lanescope.record_launches(quiet, folder, kernel=kernel, env=environment)
        capture = lanescope.Capture(folder)
        launch = capture.launch(capture.indices()[0])

        def argument(position: int, dtype: str) -> np.ndarray:
            given: Any = launch.arguments[position]
            is_value = hasattr(given, "data")
            data = given.data if is_value else capture.read(launch.memory[given.memory].before)
            return np.frombuffer(data, dtype)

        with lanescope.Debugger(folder) as debugger:
            expected = check(debugger, argument)
            shown = {name: debugger.evaluate(name) for name in expected}
    wrong = [n for n in expected if not np.allclose(shown[n].numpy(), expected[n], rtol=1e-5)]
    values = ", ".join(f"{name} = {shown[name].format(limit=3)}" for name in expected)
    print(f"{client}, {kernel}: {f'WRONG {wrong}' if wrong else 'as NumPy has it'}: {values}")
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m corpus.values", description=__doc__)
    parser.add_argument("--only", choices=[name for name, _, _ in _CHECKS])
    parser.add_argument("--device", choices=PLATFORMS, default="pocl")
    arguments = parser.parse_args()
    work = platformdirs.user_cache_path("lanescope-corpus", ensure_exists=True)
    if PLATFORMS[arguments.device].environment(work) is None:
        parser.error(f"this machine has no {arguments.device} driver")
    chosen = [each for each in _CHECKS if arguments.only in (None, each[0])]
    verdicts = [_agrees(*each, work, arguments.device) for each in chosen]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
