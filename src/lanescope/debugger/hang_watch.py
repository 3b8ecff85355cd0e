"""While a log runs long, look for a proof that it never ends, on a second worker."""

import threading
from contextlib import suppress
from typing import Self

from lanescope.debugger.endless import LongLoops, study_loops
from lanescope.debugger.launch import DebuggedLaunch
from lanescope.debugger.listeners import Quiet
from lanescope.debugger.logger import LogRun
from lanescope.errors import LanescopeError
from lanescope.replay import Worker

_SECONDS_BEFORE_STUDY = 2
_SECONDS_BETWEEN_ABORTS = 0.05


class HangWatch:
    """Stops the run if a loop is proved endless. Otherwise it says where the time goes."""

    def __init__(self, run: LogRun, launch: DebuggedLaunch, worker: Worker) -> None:
        self._run, self._launch, self._worker = run, launch, worker
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        while self._thread.is_alive():
            self._worker.abort()
            self._thread.join(_SECONDS_BETWEEN_ABORTS)

    def _watch(self) -> None:
        launch, loops = self._launch, LongLoops([], None)
        if not self._run.outlasts(_SECONDS_BEFORE_STUDY):
            return
        if not launch.assignments:
            with self._worker, suppress(LanescopeError):
                twin = DebuggedLaunch(self._worker, launch.capture, launch.recorded.index, Quiet())
                loops = study_loops(twin)
        if loops.endless:
            self._run.is_endless = True
        elif self._run.outlasts(0):
            launch.notice_once(
                "long",
                f"{launch} is still running{self._where(loops)}. It is not proved endless, so "
                "lanescope waits. Ctrl-C stops it, and `log --timeout` sets a limit",
            )

    def _where(self, loops: LongLoops) -> str:
        layout = self._launch.layout
        for hang in loops.hangs:
            who, place = layout.geometry.show(hang.work_item), layout.symbols.sites[hang.site]
            return f": work-item {who} hangs in the loop at {place.location}, where {hang.detail}"
        if loops.spent:
            return f", in the loop at {layout.symbols.sites[loops.spent.site].location}"
        return ""
