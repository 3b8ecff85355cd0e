"""Run every benchmark that this machine can. Usage: python -m benchmarks [NAME…]"""

import subprocess
import sys

from benchmarks.machine import has_cuda

ANYWHERE = (
    *("start", "first_stop", "trace_cost", "long_trace", "checks", "many_checks", "log_ring"),
    *("launch_overhead", "big_launch", "big_program", "scale_recording", "one_execution"),
)
WITH_CUDA = ("cuda_variables", "cuda_checks")


def main() -> int:
    failed = []
    for name in sys.argv[1:] or ANYWHERE + WITH_CUDA * has_cuda():
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-u", "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    if failed:
        print(f"\nThese failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


sys.exit(main())
