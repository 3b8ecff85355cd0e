"""Notice a probed run that does not end although the plain kernel does.

Time alone proves nothing, since a kernel may be long, and so may its build. So a run that is late
is left running. A second worker times the plain kernel, and once the run is far behind that, it
tries the other forms of the probes. The first answer wins.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Generic, Protocol

from lanescope.errors import LanescopeError
from lanescope.replay.messages import Subject
from lanescope.trace.budget import setting
from lanescope.trace.forms import Form
from lanescope.trace.layout import Layout
from lanescope.trace.probes import Log, Plain, Probe, R, Setup

_PATIENCE_SECONDS = 15
# How many times longer than the plain kernel a probed one may take to build, and to run.
_SLOWER_BUILD, _SLOWER_RUN = 3, 1000
# A run is given up once it has had this many times what those figures allow.
_MARGIN = 50
_SECONDS_BETWEEN_ABORTS = 0.02


class Runner(Protocol):
    """A worker, as its supervision uses it."""

    aborts: int

    def layout(self, subject: Subject) -> Layout: ...

    def run(self, subject: Subject, probe: Probe[R], setup: Setup, form: Form) -> R: ...

    def abort(self) -> None: ...

    def close(self) -> None: ...


def patience() -> int:
    """Return the seconds after which a run counts as late."""
    return setting("LANESCOPE_PATIENCE", _PATIENCE_SECONDS)


def forms_after(form: Form, layout: Layout) -> list[Form]:
    """Return the forms that are still worth trying for a kernel."""
    later = list(Form)[list(Form).index(form) + 1 :]
    return [each for each in later if each != Form.RESTRUCTURED or layout.symbols.has_two_forms]


@contextmanager
def time_limit(runner: Runner, seconds: float | None) -> Iterator[None]:
    timer = threading.Timer(seconds or 0, runner.abort)
    timer.daemon = True
    if seconds is not None:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


@dataclass(frozen=True)
class Overdue(Generic[R]):
    """A run was ended. Unless it was given up, another form has answered in its place."""

    seconds: float
    plain_seconds: float
    answer: tuple[Form, R] | None = None


class Watchdog(Generic[R]):
    """Watches one run of `runner`, for as long as it is entered."""

    def __init__(
        self,
        runner: Runner,
        new_runner: Callable[[], Runner],
        request: tuple[Subject, Probe[R], Setup],
        form: Form,
    ) -> None:
        self._runner = runner
        self._helper = new_runner()
        self._subject, self._probe, self._setup = request
        self._form = form
        self._patience = patience()
        self._start = time.monotonic()
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self.overdue: Overdue[R] | None = None
        """Set before the run is aborted."""

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        while self._thread.is_alive():
            self._helper.abort()
            self._thread.join(_SECONDS_BETWEEN_ABORTS)

    def _watch(self) -> None:
        if self._is_over.wait(self._patience):
            return
        try:
            with suppress(LanescopeError):  # If the plain kernel fails too, nothing is proved.
                self._compare()
        finally:
            self._helper.close()

    def _compare(self) -> None:
        began = time.monotonic()
        plain = self._helper.run(self._subject, Plain(), Setup(0), Form.USUAL).seconds
        to_build = time.monotonic() - began - plain
        forms = forms_after(self._form, self._helper.layout(self._subject))
        self._helper.close()
        allowance = self._patience + _SLOWER_BUILD * to_build + _SLOWER_RUN * plain
        if self._ends_within(allowance):
            return
        for form in [] if isinstance(self._probe, Log) else forms:  # Runs cannot share a ring.
            if self._is_over.is_set():
                return
            with suppress(LanescopeError), time_limit(self._helper, 10 * allowance):
                result = self._helper.run(self._subject, self._probe, self._setup, form)
                self._end(plain, (form, result))
                return
        # After an assignment the kernel may do any amount of work that the plain one does not.
        if not self._setup.patches and not self._ends_within(_MARGIN * allowance):
            self._end(plain, None)

    def _ends_within(self, seconds: float) -> bool:
        return self._is_over.wait(self._start + seconds - time.monotonic())

    def _end(self, plain_seconds: float, answer: tuple[Form, R] | None) -> None:
        self.overdue = Overdue(time.monotonic() - self._start, plain_seconds, answer)
        if not self._is_over.is_set():
            self._runner.abort()
