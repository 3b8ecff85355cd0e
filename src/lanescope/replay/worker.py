"""Replays run in another process, so that a kernel that crashes or hangs takes down only that."""

import threading
from typing import Any, Self, cast

from lanescope.capture import Capture, layout
from lanescope.errors import UnsupportedError
from lanescope.replay.messages import AskLayout, AskRun, Failure, Prepare, Request, Subject
from lanescope.replay.process import WorkerProcess
from lanescope.symbols.table import Symbols
from lanescope.trace.layout import Layout
from lanescope.trace.probes import Backend, Probe, R, Setup

CUDA_IS_COMPILED = (
    "build options are for OpenCL: a CUDA capture holds compiled code, which cannot be built again"
)


class Worker:
    """Runs launches on the device with `device` in its name, or else where they were recorded.

    `options` are added to the recorded build options.
    The process starts when it is needed, and again after a crash or a KeyboardInterrupt.
    """

    def __init__(self, device: str | None = None, options: str = "") -> None:
        self.device = device
        self.options = options
        self._process: WorkerProcess | None = None
        self._lock = threading.RLock()
        self._symbols: dict[object, Symbols] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def warm_up(self) -> None:
        """Start the process now, and do not wait."""
        with self._lock:
            self._running()

    def prepare(self, is_cuda: bool) -> None:
        """From any thread: have an idle process load a language's driver, and do not wait."""
        if self._lock.acquire(blocking=False):
            try:
                if self._process is not None:
                    self._process.tell(Prepare(is_cuda, self.device))
            finally:
                self._lock.release()

    def open(self, capture: Capture, index: int) -> Backend:
        return _RemoteBackend(self, self.subject(capture, index))

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()

    def abort(self) -> None:
        """From another thread: make the present request fail."""
        if process := self._process:
            process.abort()

    def subject(self, capture: Capture, index: int) -> Subject:
        launch = capture.launch(index)
        if launch.unsupported is not None:
            raise UnsupportedError(launch.unsupported)
        program = capture.program(launch.program)
        if self.options and program.language == "cuda":
            raise UnsupportedError(CUDA_IS_COMPILED)
        program_key = _key_of(bytes(capture.path), *map(layout.encode, (program, launch.device)))
        key = _key_of(program_key.encode(), layout.encode(launch))
        return Subject(capture.path, launch, self.device, key, program_key, self.options)

    def layout(self, subject: Subject) -> Layout:
        """A kernel's symbols may be many, so they are sent for its first launch alone."""
        launch = subject.launch
        kernel = subject.program_key, launch.kernel, launch.symbol, launch.dynamic_shared
        fields = cast(dict[str, Any], self.ask(AskLayout(subject, kernel in self._symbols)))
        fields["symbols"] = self._symbols.setdefault(kernel, fields["symbols"])
        return Layout(**fields)

    def ask(self, request: Request) -> object:
        with self._lock:
            try:
                answer = self._running().ask(request)
            except BaseException:
                self.close()
                raise
            if isinstance(answer, Failure):
                if answer.is_fatal:
                    self.close()
                raise answer.error
            return answer

    def _running(self) -> WorkerProcess:
        if self._process is not None and self._process.has_ended():
            self.close()
        if self._process is None:
            self._process = WorkerProcess()
        return self._process


def _key_of(*parts: bytes) -> str:
    return layout.blob_id(b"\0".join(parts))


class _RemoteBackend:
    def __init__(self, worker: Worker, subject: Subject) -> None:
        self._worker = worker
        self._subject = subject
        self._layout: Layout | None = None

    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = self._worker.layout(self._subject)
        return self._layout

    def run(self, probe: Probe[R], setup: Setup) -> R:
        return cast(R, self._worker.ask(AskRun(self._subject, probe, setup)))
