"""Run pytest again, with every launch checked, and tell it of the faults through a file."""

import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from lanescope.capture import Selection
from lanescope.checks.checker import Checker
from lanescope.checks.suppressions import read_suppressions
from lanescope.debugger.faults import kinds_named
from lanescope.debugger.listeners import Quiet
from lanescope.debugger.targets import ProgramTarget
from lanescope.replay import Worker
from lanescope.text import counted, printable, tell
from lanescope.trace.probes import Check

_TEST = b"PYTEST_CURRENT_TEST="


def supervise(
    command: Sequence[str], folder: Path, variable: str, checks: str, files: Sequence[Path]
) -> int:
    """`variable` names the file to the tests. Gives pytest's exit status."""
    check = Check(kinds_named(checks))
    suppressions = [each for path in files for each in read_suppressions(path)]
    with tempfile.NamedTemporaryFile("w", prefix="lanescope-") as reports, Worker() as worker:
        environment = {**os.environ, variable: reports.name}
        target = ProgramTarget(command, Selection(), (), folder, environment, False, "inputs")
        with closing(target):
            checker = Checker(target, worker, check, suppressions, Quiet())
            text = ""
            for sighting in checker.run():
                pid, text = sighting.launch.pid, printable(sighting.finding.report())
                report = {"pid": pid, "test": _test_behind(pid), "text": text}
                print(json.dumps(report), file=reports, flush=True)
    totals = checker.totals
    lines = [f"not checked: {gap}" for gap in totals.gaps]
    lines.append(f"checked {counted(totals.checked, 'launch', 'launches')}")
    if totals.hang is not None:
        lines += [text, totals.hang, "pytest would wait for it, so it was ended"]
    for line in filter(None, lines):
        tell(line)
    return 1 if totals.exit_status is None else totals.exit_status


def _test_behind(pid: int) -> str | None:
    """A program that a test has started inherits the test's name."""
    with suppress(OSError):
        for entry in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
            if entry.startswith(_TEST):
                return os.fsdecode(entry.removeprefix(_TEST)).rpartition(" ")[0]
    return None
