"""`lanescope replay`: run launches again and compare their outputs."""

import argparse
import json
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from lanescope.cli.selection import selection_from
from lanescope.cli.target import add_target_options, target_from
from lanescope.errors import LanescopeError
from lanescope.record import Summary, record
from lanescope.replay import ReplayReport, replay_launches
from lanescope.replay.target import is_simulation
from lanescope.text import counted, printable

_EXIT_STATUS = {"differs": 1, "unsupported": 2, "failed": 2}
_JSON_FIELDS = ("index", "kernel", "status", "reason")


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)
    parser.add_argument(
        "--traced", action="store_true", help="trace one work-group, and prove the trace too"
    )
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write the results here")


def run(arguments: argparse.Namespace) -> int:
    target = target_from(arguments)
    # Standard output belongs to the program, or to a .sim file's dump.
    out = sys.stderr if isinstance(target, list) or is_simulation(target) else sys.stdout
    reports = []
    with ExitStack() as stack:
        if isinstance(target, list):
            target = stack.enter_context(recorded(target, arguments))
        for report in replay_launches(
            target,
            traced=arguments.traced,
            device=arguments.device,
            kernel=arguments.kernel,
            launches=arguments.launch,
        ):
            _show(report, out)
            reports.append(report)
    if len(reports) > 1:
        counts = Counter(report.status for report in reports).most_common()
        summary = ", ".join(f"{count:,} {status}" for status, count in counts)
        print(f"{counted(len(reports), 'launch', 'launches')}: {summary}", file=out)
    if arguments.json:
        rows = [{name: getattr(report, name) for name in _JSON_FIELDS} for report in reports]
        arguments.json.write_text(json.dumps({"launches": rows}, indent=2) + "\n")
    return max(_EXIT_STATUS.get(report.status, 0) for report in reports)


@contextmanager
def recorded(command: list[str], arguments: argparse.Namespace) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="lanescope-") as folder:
        summaries: list[Summary] = []
        selection = selection_from(arguments)
        status = record(command, folder, selection=selection, report=summaries.append)
        (summary,) = summaries
        if not summary.launch_count and not summary.stopped:
            ending = f"; it ended with status {status}" if status else ""
            raise LanescopeError(summary.lines(folder)[0] + ending)
        if summary.stopped:
            print(
                f"lanescope: the later launches are left out: {printable(summary.stopped)}; "
                "choose launches with --kernel or --launch",
                file=sys.stderr,
            )
        yield Path(folder)


def _show(report: ReplayReport, out: TextIO) -> None:
    sys.stdout.write(report.dump or "")
    print(printable(f"launch {report.index}  {report.kernel}  {report.status}"), file=out)
    if report.reason:
        print(textwrap.indent(printable(report.reason), "    "), file=out)
    out.flush()
