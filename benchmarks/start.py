"""The time of `lanescope --help`, beside that of a Python which does nothing."""

import statistics
import sys

from benchmarks.machine import LANESCOPE, seconds_of

RUNS = 21


def main() -> None:
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "lanescope --help": [*LANESCOPE, "--help"],
        "lanescope debug --help": [*LANESCOPE, "debug", "--help"],
    }
    for label, command in commands.items():
        median = statistics.median(seconds_of(command) for _ in range(RUNS))
        print(f"{label:<24}{median:.3f} s, the median of {RUNS} runs")


if __name__ == "__main__":
    main()
