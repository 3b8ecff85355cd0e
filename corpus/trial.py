"""Run one program natively and under `record`, and then `replay --traced` its capture."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from corpus.clients import Run
from lanescope.capture import Capture
from lanescope.errors import CaptureError
from lanescope.replay import ReplayReport

_LANESCOPE = [sys.executable, "-m", "lanescope"]
_TIME_LIMIT = 3600


@dataclass
class Outcome:
    run: Run
    passes_natively: bool = True
    is_unchanged: bool = False
    """Whether it gave its usual results under `record`."""
    device: str = ""
    reports: list[ReplayReport] = field(default_factory=list)
    trouble: str | None = None


def is_accepted(report: ReplayReport) -> bool:
    if report.status == "nondeterministic":
        return "uses atomics" in (report.reason or "")
    return report.status in ("identical", "close")


def attempt(run: Run, environment: dict[str, str], folder: Path) -> Outcome:
    """The capture stays in `folder` if anything went wrong."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    outcome = Outcome(run)
    try:
        _attempt(outcome, environment, folder)
    except (subprocess.TimeoutExpired, CaptureError) as error:
        outcome.trouble = str(error)
    if outcome.trouble is None and all(map(is_accepted, outcome.reports)):
        shutil.rmtree(folder)
    return outcome


def _attempt(outcome: Outcome, environment: dict[str, str], folder: Path) -> None:
    run, capture, results = outcome.run, folder / "capture", folder / "replay.json"
    libraries = [*map(str, run.libraries), environment.get("LD_LIBRARY_PATH", "")]
    environment = {**environment, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries))}

    def execute(command: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
        )

    native = execute(run.command)
    if native.returncode or not re.search(run.passes, native.stdout):
        outcome.passes_natively = False
        return
    recorded = execute([*_LANESCOPE, "record", "-o", str(capture), "--", *run.command])
    usual, seen = (re.findall(run.results, done.stdout) for done in (native, recorded))
    outcome.is_unchanged = recorded.returncode == 0 and seen == usual
    if not outcome.is_unchanged:
        outcome.trouble = f"other results under record: {recorded.stderr.strip()[-500:]}"
        return
    selection = ["--launch", run.launches] if run.launches else []
    replayed = execute(
        [*_LANESCOPE, "replay", "--traced", "--json", str(results), *selection, str(capture)]
    )
    if not results.is_file():
        outcome.trouble = replayed.stderr.strip()[-500:]
        return
    outcome.reports = [ReplayReport(**row) for row in json.loads(results.read_text())["launches"]]
    outcome.device = Capture(capture).launch(outcome.reports[0].index).device.name
    if run.findings is not None:
        verdict = folder / "check.json"
        checked = execute([*_LANESCOPE, "check", "--json", str(verdict), str(capture)])
        if not _is_as_expected(verdict, run.findings):
            outcome.trouble = f"check says: {(checked.stdout + checked.stderr).strip()[-1000:]}"


def _is_as_expected(path: Path, kinds: frozenset[str]) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    verdict = json.loads(path.read_text())
    return not verdict["not_checked"] and {each["kind"] for each in verdict["findings"]} == kinds
