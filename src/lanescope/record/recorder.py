"""Act on each report of the shims: write the capture, and pause where the user asked to.

Every process of the program has a thread here. Whatever goes wrong, the program is let go on.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lanescope.capture import CaptureWriter, Selection
from lanescope.errors import CaptureError
from lanescope.record import messages
from lanescope.record.builds import Builds
from lanescope.record.calls import ANY_ERROR, CallNarrator, calls_matching, signatures
from lanescope.record.control import WATCH_AFTER, WATCH_BEFORE, WATCH_FAILURE, Control
from lanescope.record.cuda import calls as cuda_calls
from lanescope.record.cuda import launches as cuda_launches
from lanescope.record.cuda import messages as cuda
from lanescope.record.cuda import nvrtc, requests
from lanescope.record.cuda.programs import Programs
from lanescope.record.events import BuildFailed, CallCaught, LaunchHeld
from lanescope.record.launches import PendingLaunch
from lanescope.record.link import Link, Report
from lanescope.record.names import status_name
from lanescope.record.stacks import Symbolizer


@dataclass(frozen=True)
class Question:
    """Whether a launch is wanted."""

    index: int
    kernel: str
    program: int


Occasion = LaunchHeld | BuildFailed | CallCaught | Question


class Recorder:
    """`pause` keeps a process waiting until the user lets it go, and gives a question's answer."""

    def __init__(
        self,
        writer: CaptureWriter,
        selection: Selection,
        source_dirs: Sequence[Path],
        pause: Callable[[Link, Occasion], bool],
        *,
        hold: bool,
        ask: bool,
        log_calls: bool,
        budget: int | None,
    ) -> None:
        self.control = Control(selection)
        self.recorded: set[int] = set()
        self.stopped: str | None = None
        """Why nothing more is being saved."""
        self.stopped_at: int | None = None
        """The first launch that was left out for that reason."""
        self.unsupported: dict[int, str] = {}
        self.problems: dict[str, None] = {}
        self.process_count = 0
        self._budget = budget
        self._writer = writer
        self._selection = selection
        self._pause = pause
        self._hold, self._ask, self._log_calls = hold, ask, log_calls
        self._builds = Builds(writer, source_dirs)
        self.symbolizer = Symbolizer()
        self._pending: dict[int, PendingLaunch] = {}
        self._cuda_programs = Programs(self._builds)
        self._cuda_pending: dict[int, cuda_launches.PendingLaunch] = {}
        self._caught: set[str] = set()
        self._catches_errors = False
        self._lock = threading.Lock()
        self.catch_calls([])

    def catch_calls(self, patterns: Sequence[str]) -> None:
        self._caught = calls_matching(patterns)
        self._catches_errors = ANY_ERROR in patterns
        always = WATCH_AFTER * self._log_calls | WATCH_FAILURE * self._catches_errors
        self.control.watch(
            [always | WATCH_BEFORE * (each.name in self._caught) for each in signatures()]
        )
        catches_cuda = any(name.startswith("cu") for name in self._caught)
        self.control.watch_cuda(always | WATCH_BEFORE * catches_cuda)

    def serve(self, link: Link) -> None:
        """Until the link is lost."""
        link.greet(self.control.descriptor)
        self.process_count += 1
        while True:
            link.go_on(self._answer(link, *link.next_report()))

    def stop(self, why: str, index: int | None = None) -> None:
        if self.stopped is None:
            self.control.select_nothing()
            self.stopped = why
            self.stopped_at = self.control.launch_count if index is None else index

    def _answer(self, link: Link, report: Report, parts: list[bytearray]) -> int:
        match report:
            case messages.Call():
                self._call(link, report)
            case messages.Proposal():
                return self._proposal(link, report)
            case messages.Inputs():
                self._inputs(link, report, parts)
            case messages.Outputs():
                self._outputs(report, parts)
            case messages.BuildFailure() if report.build >= 0:
                logs = dict.fromkeys(part.decode(errors="replace").strip() for part in parts)
                log = "\n".join(filter(None, logs)) or status_name(report.status)
                self._pause(link, BuildFailed(report.build, log))
            case cuda.Hello() if report.problem:
                self.problems[report.problem] = None
            case cuda.Call():
                self._cuda_call(link, report)
            case cuda.Proposal():
                return self._cuda_proposal(link, report, parts)
            case cuda.Launched():
                self._cuda_launched(report)
            case cuda.Compilation() if self.stopped is None:
                return self._compilation(link, nvrtc.Source(report, parts))
            case _ if self.stopped is None:
                with self._writing():
                    return self._program(link, report, parts)
        return -1

    def _program(self, link: Link, report: Report, parts: list[bytearray]) -> int:
        match report:
            case messages.Origin():
                return self._builds.add_origin(report, parts)
            case messages.Build():
                return self._builds.add_build(report, link)
            case messages.Link():
                return self._builds.add_link(report)
            case messages.Binaries():
                self._builds.note_binaries(report.build, parts)
            case cuda.Linking():
                self._cuda_programs.note_linking(link, report, bytes(parts[0]))
        return -1

    def _proposal(self, link: Link, report: messages.Proposal) -> bool:
        if self.stopped is not None or not self._selection.matches(report.index, report.kernel):
            return False
        with self._writing(report.index):
            program = self._builds.program_of(report.origin, report.build)
        if self.stopped is not None:
            return False
        if self._ask and not self._pause(link, Question(report.index, report.kernel, program)):
            return False
        self._pending[report.index] = PendingLaunch(
            report,
            program,
            link.pid,
            self.symbolizer.host_stack(link),
            self._builds.without_source.get(program),
        )
        return True

    def _inputs(self, link: Link, report: messages.Inputs, parts: list[bytearray]) -> None:
        with self._writing(report.index):
            self._pending[report.index].save_inputs(report, parts, self._writer)
            self.recorded.add(report.index)
        parts.clear()
        if self._hold and report.index in self.recorded:
            self._pause(link, LaunchHeld(report.index))

    def _outputs(self, report: messages.Outputs, parts: list[bytearray]) -> None:
        launch = self._pending.pop(report.index)
        if report.index in self.recorded:
            with self._writing(report.index + 1):
                launch.save_outputs(report, parts, self._writer)
            if launch.record.unsupported:
                self.unsupported[report.index] = launch.record.unsupported

    def _call(self, link: Link, call: messages.Call) -> None:
        name = signatures()[call.call].name
        if call.status is not None and self._log_calls:
            narrator = CallNarrator(link)
            line = f"[{link.pid}] {narrator.call(call)}{narrator.outcome(call)}\n"
            with self._writing():
                self._writer.log_call(line)
        if (call.status and self._catches_errors) or (call.status is None and name in self._caught):
            names = {memory.handle: f"buffer{memory.number}" for memory in link.memories()}
            error = status_name(call.status) if call.status else None
            self._pause(link, CallCaught(name, CallNarrator(link, names.get).call(call), error))

    def _compilation(self, link: Link, source: nvrtc.Source) -> bool:
        if not source.is_the_users(link):
            return False
        with self._lock:
            candidates = self._builds.candidates(link, link.place("cwd") or Path.cwd())
            name = self._cuda_programs.name_for_text()
        if compiled := nvrtc.compile_for_debugging(link, source, candidates, name):
            self._cuda_programs.note_compiled(compiled)
        return compiled is not None

    def _cuda_proposal(self, link: Link, report: cuda.Proposal, parts: list[bytearray]) -> bool:
        index, kernel = report.index, cuda_launches.kernel_name(report)
        if self.stopped is not None or not self._selection.matches(index, kernel):
            return False
        with self._writing(index):
            loaded = self._cuda_programs.of(link, report, lambda: self.symbolizer.host_stack(link))
        if self.stopped is not None:
            return False
        if self._ask and not self._pause(link, Question(index, kernel, loaded.index)):
            return False
        host_stack = self.symbolizer.host_stack(link)
        launch = cuda_launches.PendingLaunch(link, report, parts, loaded, host_stack)
        launch.await_inputs()
        with self._writing(index):
            launch.save_inputs(self._writer, self._budget)
            self.recorded.add(index)
            self._cuda_pending[index] = launch
        if self._hold and index in self.recorded:
            self._pause(link, LaunchHeld(index))
        return index in self.recorded

    def _cuda_launched(self, report: cuda.Launched) -> None:
        launch = self._cuda_pending.pop(report.index)
        launch.await_end(report)
        with self._writing(report.index + 1):
            launch.save_outputs(self._writer)
        if launch.record.unsupported:
            self.unsupported[report.index] = launch.record.unsupported

    def _cuda_call(self, link: Link, call: cuda.Call) -> None:
        name = cuda_calls.plain_name(call.name)
        if call.status is not None and self._log_calls:
            text = f"{cuda_calls.describe(link, call)} = {cuda_calls.status_name(call)}"
            with self._writing():
                self._writer.log_call(f"[{link.pid}] {text}\n")
        has_failed = call.status not in (None, 0, cuda_calls.NOT_READY)
        if (has_failed and self._catches_errors) or (call.status is None and name in self._caught):
            text = cuda_calls.describe(link, call, requests.allocations(link))
            error = cuda_calls.status_name(call) if has_failed else None
            self._pause(link, CallCaught(name, text, error))

    @contextmanager
    def _writing(self, index: int | None = None) -> Iterator[None]:
        """A failure to write ends the block, and the saving."""
        with self._lock:
            try:
                yield
            except CaptureError as error:
                self.stop(str(error), index)
            except OSError as error:
                self.stop(f"the capture could not be written ({error.strerror})", index)
