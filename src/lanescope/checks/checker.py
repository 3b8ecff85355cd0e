"""Check each launch of a target. A program's launch is checked before the program runs it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lanescope.capture.model import Launch
from lanescope.checks.findings import Finding, finding_of
from lanescope.checks.suppressions import Suppression
from lanescope.debugger.catalog import Catalog
from lanescope.debugger.faults import bugs_among, find_faults
from lanescope.debugger.hangs import trouble_of
from lanescope.debugger.launch import DebuggedLaunch
from lanescope.debugger.listeners import Quiet
from lanescope.debugger.logger import LogRun, LogSettings
from lanescope.debugger.logs import Kept
from lanescope.debugger.results import Listener
from lanescope.debugger.targets import Target, every_launch
from lanescope.errors import BuildError, DeviceError, ReplayCrashError, UnsupportedError
from lanescope.record import BuildFailed, Exited, LaunchHeld
from lanescope.replay import Worker
from lanescope.replay.messages import NoDeviceError
from lanescope.trace.faults import Fault
from lanescope.trace.probes import Check


@dataclass(frozen=True)
class Sighting:
    finding: Finding
    launch: Launch
    is_new: bool
    """False if an earlier launch had the same bug."""


@dataclass
class Totals:
    checked: int = 0
    unchecked: int = 0
    suppressed: int = 0
    gaps: dict[str, None] = field(default_factory=dict)
    """What was not checked, and why."""
    exit_status: int | None = None
    """The program's, if it came to its end."""
    hang: str | None = None
    """Why the program was ended, if it was."""


class Checker:
    def __init__(
        self,
        target: Target,
        worker: Worker,
        check: Check,
        suppressions: Sequence[Suppression],
        listener: Listener,
    ) -> None:
        self._target = target
        self._worker = worker
        self._check = check
        self._suppressions = suppressions
        self._catalog = Catalog(target, worker, listener)
        self._known: dict[object, Finding] = {}
        self._by_inputs: dict[object, list[Finding]] = {}
        self.totals = Totals()

    @property
    def findings(self) -> list[Finding]:
        return list({id(finding): finding for finding in self._known.values()}.values())

    def run(self) -> Iterator[Sighting]:
        """A program waits while its launch's sightings are dealt with."""
        self._catalog.restart(every_launch)
        while not isinstance(event := self._target.advance([]), Exited):
            if isinstance(event, BuildFailed):
                self._catalog.report_failure(event)
            elif isinstance(event, LaunchHeld):
                yield from self._sightings(self._target.capture.launch(event.index))
                if self.totals.hang is not None:
                    return
        if (recording := self._target.recording) is not None:
            self.totals.exit_status = event.status
            self.totals.gaps |= dict.fromkeys(recording.summary.problems)
            if stopped := recording.summary.stopped:
                self._leave_out(f"the later launches: {stopped}; choose with --kernel or --launch")
            self._catalog.require_a_kernel()

    def _sightings(self, launch: Launch) -> Iterator[Sighting]:
        inputs = _inputs_of(launch)
        try:
            if inputs not in self._by_inputs:
                self._by_inputs[inputs] = self._examine(launch.index)
        except NoDeviceError:
            raise
        except (UnsupportedError, BuildError, ReplayCrashError, DeviceError) as error:
            self._leave_out(f"{launch.kernel}: {error}")
            return
        self.totals.checked += 1
        for finding in self._by_inputs[inputs]:
            finding.later_launches += finding.launch != launch.index
            yield Sighting(finding, launch, finding.launch == launch.index)

    def _examine(self, index: int) -> list[Finding]:
        # Its notices would be about traces, which here only give a report its values.
        launch = DebuggedLaunch(self._worker, self._target.capture, index, Quiet())
        self._catalog.sources.of(self._target.capture, launch.recorded.program)
        verdict, kernel = find_faults(launch, self._check), launch.recorded.kernel
        self.totals.gaps |= dict.fromkeys(f"{kernel}: {gap}" for gap in verdict.gaps)
        faults = [fault for fault in verdict.faults if not self._is_suppressed(fault, launch)]
        findings: dict[int, Finding] = {}
        for bug in bugs_among(faults, launch):
            sites = launch.layout.symbols.sites
            keys = [(fault.kind, kernel, sites[fault.site].location) for fault in bug]
            earlier = (self._known[key] for key in keys if key in self._known)
            finding = next((each for each in earlier if each.launch != index), None)
            finding = finding or finding_of(bug, launch, self._catalog.sources)
            self._known[id(finding)] = findings[id(finding)] = finding
            self._known |= {key: finding for key in keys if key not in self._known}
        if verdict.is_cut_short and self._target.recording is not None:
            self.totals.hang = self._why_it_hangs(launch)
        return list(findings.values())

    def _is_suppressed(self, fault: Fault, launch: DebuggedLaunch) -> bool:
        for suppression in self._suppressions:
            if suppression.covers(fault, launch.recorded.kernel, launch.layout.symbols):
                suppression.uses += 1
                self.totals.suppressed += 1
                return True
        return False

    def _why_it_hangs(self, launch: DebuggedLaunch) -> str | None:
        """A loop may pass the budget and still end, and then the program can go on."""
        settings = LogSettings(prints=False, is_only_run=True)
        run = LogRun(launch, [], settings, Kept())
        run.run()
        trouble = trouble_of(run, launch, self._catalog.sources, settings.timeout)
        return trouble.message if trouble is not None and trouble.is_hang else None

    def _leave_out(self, why: str) -> None:
        self.totals.unchecked += 1
        self.totals.gaps[why] = None


def _inputs_of(launch: Launch) -> object:
    """Equal for launches that must give equal verdicts."""
    memory = [(each.before, each.access, each.svm_address) for each in launch.memory]
    shape = launch.global_size, launch.local_size, launch.global_offset, launch.dynamic_shared
    code = launch.program, launch.kernel, launch.symbol, launch.unsupported
    return code, shape, tuple(launch.arguments), tuple(memory)
