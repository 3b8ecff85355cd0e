"""Move the focus: within a work-item, on to the next that hits, and on to the next launch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from lanescope.debugger import motion
from lanescope.debugger.breakpoints import BreakpointTable
from lanescope.debugger.catalog import Catalog
from lanescope.debugger.fault_stops import FaultStops
from lanescope.debugger.faults import moment_of
from lanescope.debugger.hangs import Trouble
from lanescope.debugger.hits import Hit, HitSearch
from lanescope.debugger.launch import DebuggedLaunch, WorkItem
from lanescope.debugger.logs import Logs
from lanescope.debugger.paused import NO_FOCUS
from lanescope.debugger.results import Breakpoint, Reason, Stop
from lanescope.debugger.state import Moment
from lanescope.debugger.stops import endless_loop, stop_at
from lanescope.debugger.watches import Trigger, next_change
from lanescope.errors import (
    BuildError,
    DebuggerError,
    DeviceError,
    ReplayCrashError,
    UnsupportedError,
)
from lanescope.expressions import Expression
from lanescope.record import BuildFailed, CallCaught, Exited, LaunchHeld
from lanescope.replay.simulation import SimulationCapture
from lanescope.trace.geometry import Triple


def _passes(breakpoint: Breakpoint) -> bool:
    """Whether its next hit is not one to stop at. That hit is then counted here."""
    passes = breakpoint.stops_at is not None and breakpoint.hits + 1 not in breakpoint.stops_at
    breakpoint.hits += passes
    return passes


class Navigator:
    def __init__(self, catalog: Catalog, table: BreakpointTable, logs: Logs) -> None:
        self._catalog = catalog
        self._table = table
        self._logs = logs
        self.faults = FaultStops(table)
        self._is_among_faults = False
        self.launch: DebuggedLaunch | None = None
        self.moment: Moment | None = None
        self.stop: Stop | None = None
        self.watched: dict[int, tuple[tuple[int, str], Expression]] = {}
        """By number: the program and kernel for which a watchpoint was compiled, and its tree."""
        self.before_launch: Callable[[], None] = lambda: None
        """It is called within a move, and may change the breakpoints that the launch meets."""
        self._unopened: int | None = None
        """The launch whose opening was cancelled."""
        self._is_running = False
        self._is_starting = False
        self._is_searched = False
        self._search: tuple[object, HitSearch] | None = None

    @property
    def focused(self) -> Moment:
        if self.moment is not None:
            return self.moment
        if self.stop is not None and self.stop.reason == Reason.CALL:
            raise DebuggerError(
                f"the program is paused in {self.stop.function}, not in a kernel; "
                "use `info buffers`, `host` or `continue`"
            )
        if self.launch is not None:
            raise DebuggerError(
                f"no work-item of {self.launch} has the focus; use `workitem`, `continue` or "
                "`next-launch`"
            )
        raise DebuggerError(NO_FOCUS)

    def counterpart(self, work_item: Sequence[int]) -> Moment:
        now, launch = self.focused, self.focused.item.launch
        item = launch.work_item(motion.item_named(launch.layout.geometry, work_item))
        return Moment(item, motion.counterpart(now.item.timeline, now.position, item.timeline)[0])

    def restart(self, *, at_first_statement: bool, first: int = 0) -> Stop:
        self.launch = self.moment = self.stop = self._unopened = None
        for each in self._table.all.values():
            if each.stops_at is not None:
                each.hits = 0
        self._is_running, self._is_starting = True, at_first_statement
        self._catalog.restart(lambda index, *rest: index >= first and self._is_wanted(index, *rest))
        return self.next_launch()

    def resume(self, reverse: bool) -> Stop:
        if self._unopened is not None and not reverse:
            return self._open(self._unopened) or self.next_launch()
        if self.moment is None and not reverse:
            stop = None if self._is_searched or self.launch is None else self._enter_launch()
            return stop or self.next_launch()
        item, start = self.focused.item, self.focused.position
        if self._is_among_faults and not reverse:
            return self._next_fault(item.launch) or self._search_launch() or self.next_launch()
        if not reverse:
            self._logs.log(item.launch)
        edge = item.timeline.start if reverse else item.timeline.end
        if stop := self._interruption(item, start, edge):
            return stop
        # A watchpoint follows one work-item, and a broken trace needs explaining.
        is_held = self._watchpoints(item.launch) or (item.timeline.broken and not reverse)
        if start == edge or not is_held:
            if stop := self._next_item(item.id, reverse):
                return stop
            if not reverse:
                return self.next_launch()
        return self.arrive(item, edge, Reason.START if reverse else Reason.END)

    def next_launch(self) -> Stop:
        if not self._is_running:
            raise DebuggerError("nothing is running; use `run`")
        while True:
            previous, self.launch, self.moment, self.stop = self.launch, None, None, None
            self._unopened = None
            calls = [each.what for each in self._table.enabled("catchpoint")]
            event = self._catalog.target.advance(calls)
            if previous is not None:
                previous.check_native_run()
            match event:
                case LaunchHeld(index):
                    if stop := self._open(index):
                        return stop
                case BuildFailed():
                    self._catalog.report_failure(event)
                case CallCaught():
                    return self._caught(event)
                case Exited():
                    self._is_running = False
                    self.stop = self._catalog.exit_stop(event, self._table)
                    self._catalog.require_a_kernel()
                    return self.stop

    def move(self, position: int | None, reverse: bool, reason: Reason = Reason.STEP) -> Stop:
        """Go within the work-item, unless a breakpoint or watchpoint lies on the way."""
        item, start = self.focused.item, self.focused.position
        if position is None:
            position = item.timeline.start if reverse else item.timeline.end
            reason = Reason.START if reverse else Reason.END
        return self._interruption(item, start, position) or self.arrive(item, position, reason)

    def arrive(self, item: WorkItem, position: int, reason: Reason, **details: Any) -> Stop:
        moment = Moment(item, position)
        self.moment, self.stop = moment, stop_at(moment, reason, **details)
        return self.stop

    def _is_wanted(self, index: int, kernel: str, program: int) -> bool:
        self.before_launch()
        specs = [self._table.specs[each.number] for each in self._table.placed()]
        is_sure = self._is_starting or self.faults.are_wanted or self._failed(index)
        is_sure = is_sure or self._logs.is_wanted(program, kernel)
        return self._catalog.may_stop(program, kernel, None if is_sure else specs)

    def _failed(self, index: int) -> bool:
        """Whether a capture has this launch's crash, or was cut off in it."""
        target = self._catalog.target
        if target.recording is not None or isinstance(target.capture, SimulationCapture):
            return False
        launch = target.capture.launch(index)
        return not launch.finished and launch.unsupported is None

    def _open(self, index: int) -> Stop | None:
        self._unopened = None
        try:
            self.launch = self._catalog.open(index)
            return self._enter_launch()
        except KeyboardInterrupt:
            self._unopened = index if self.launch is None else None
            raise
        except (UnsupportedError, BuildError) as error:
            self._catalog.refuse(index, error)
            self.launch = None
            return None

    def _enter_launch(self) -> Stop | None:
        """If this is cancelled, or a condition is at fault, `resume` comes back to it."""
        launch, self._is_searched, self._is_among_faults = self.launch, False, False
        assert launch is not None
        try:
            self._logs.log(launch)
            self.faults.search(launch)
            if self._is_starting:
                self._is_among_faults = self.faults.are_wanted
                item = launch.work_item(launch.layout.geometry.offset)
                self._is_starting = False
                self._hits(launch)  # Pending breakpoints learn their places.
                return self.arrive(item, item.timeline.start, Reason.STEP)
            return self._next_fault(launch) or self._search_launch()
        except (ReplayCrashError, DeviceError):
            self._is_searched = True
            self._catalog.has_gaps = True
            raise

    def _next_fault(self, launch: DebuggedLaunch) -> Stop | None:
        """A launch's faults come before its breakpoints."""
        found = self.faults.next()
        self._is_among_faults = found is not None
        if found is None:
            return None
        self._count_hit(found.catchpoint)
        item, moment = launch.work_item(found.fault.work_item), moment_of(found.fault, launch)
        message, position = found.message, moment.position if moment else item.timeline.end
        if moment is None:
            place = launch.layout.symbols.sites[found.fault.site].location
            message += f"\n  That is at {place}, but the trace is another run, and ends here."
        return self.arrive(
            item, position, Reason.FAULT, breakpoint=found.catchpoint, message=message
        )

    def _search_launch(self) -> Stop | None:
        launch = self.launch
        assert launch is not None
        stop = self._next_item(None, reverse=False)
        search = self._hits(launch)
        if trouble := self._logs.trouble:
            if stop is None:
                return self._in_trouble(launch, trouble)
            launch.notice_once("trouble", trouble.message)
        is_suspect = self._failed(launch.recorded.index) and not self._logs.settings.every_launch
        if stop is not None or not (search.placements or is_suspect):
            return stop
        spent = search.found.spent
        if culprit := search.found.fault or (spent.work_item if spent else None):
            item = launch.work_item(culprit)
            message = f"{launch} was cut short."
            message = f"No breakpoint was hit before {message}" if search.placements else message
            return self.arrive(item, item.timeline.end, Reason.END, message=message)
        return None

    def _in_trouble(self, launch: DebuggedLaunch, trouble: Trouble) -> Stop:
        index, kernel, item = launch.recorded.index, launch.recorded.kernel, trouble.item
        stop = Stop(reason=Reason.END, launch=index, kernel=kernel, message=trouble.message)
        if item is not None:
            stop = self.arrive(item, item.timeline.end, Reason.END)
        self.stop = replace(stop, message=trouble.message)
        return self.stop

    def _next_item(self, after: Triple | None, reverse: bool) -> Stop | None:
        assert self.launch is not None
        launch, search = self.launch, self._hits(self.launch)
        for item in map(launch.work_item, search.items(after, reverse)):
            ends = (0, item.timeline.end + 1)
            start, end = ends[::-1] if reverse else ends
            hit = first = search.nearest(item, start, end)
            while hit is not None and _passes(hit.breakpoint):
                hit = search.nearest(item, hit.position, end)
            if hit is not None:
                if spent := search.found.spent:
                    text = f"{endless_loop(launch, spent.site)}; hits after it were not counted"
                    launch.notice_once("spent", text)
                return self._hit(item, hit, hit_count=search.count(hit.breakpoint))
            if item.timeline.broken and not reverse:
                return self.arrive(item, item.timeline.end, Reason.END)
            if first is not None:
                continue
            launch.notice_once(
                "unconfirmed",
                f"work-item {item} hit a breakpoint in the search but not in its trace, so it was "
                "passed over: the condition reads an unset value, or runs differ",
            )
        return None

    def _interruption(self, item: WorkItem, start: int, end: int) -> Stop | None:
        while start != end:
            hit = self._hits(item.launch).nearest(item, start, end)
            if stop := self._change(item, start, hit.position if hit else end):
                return stop
            if hit is None:
                break
            if not _passes(hit.breakpoint):
                return self._hit(item, hit)
            start = hit.position
        return None

    def _change(self, item: WorkItem, start: int, end: int) -> Stop | None:
        nearest: tuple[Breakpoint, Trigger] | None = None
        for watchpoint, expression in self._watchpoints(item.launch):
            trigger = next_change(item, expression, start, end)
            if trigger and (nearest is None or trigger.position != end):
                nearest, end = (watchpoint, trigger), trigger.position
        if nearest is None:
            return None
        watchpoint, trigger = nearest
        watchpoint.hits += 1
        by = f", in work-item {trigger.writer}" if trigger.writer is not item else ""
        return self.arrive(
            item,
            trigger.position,
            Reason.WATCH,
            breakpoint=watchpoint,
            old=trigger.old,
            new=trigger.new,
            message=f"The change comes from {trigger.cause}{by}.",
        )

    def _hit(self, item: WorkItem, hit: Hit, hit_count: int | None = None) -> Stop:
        breakpoint = hit.breakpoint
        stop = self.arrive(
            item, hit.position, Reason.BREAKPOINT, breakpoint=breakpoint, hit_count=hit_count
        )
        self._count_hit(breakpoint)
        return stop

    def _count_hit(self, breakpoint: Breakpoint) -> None:
        breakpoint.hits += 1
        if breakpoint.temporary:
            self._table.remove(breakpoint.number)

    def _caught(self, call: CallCaught) -> Stop:
        catchpoint = next(
            (
                each
                for each in self._table.enabled("catchpoint")
                if (each.what == "error" if call.error else fnmatchcase(call.name, each.what))
            ),
            None,
        )
        if catchpoint is not None:
            self._count_hit(catchpoint)
        message = f"{call.text} failed: {call.error}" if call.error else call.text
        self.stop = Stop(
            reason=Reason.CALL, function=call.name, breakpoint=catchpoint, message=message
        )
        return self.stop

    def _hits(self, launch: DebuggedLaunch) -> HitSearch:
        settings = [(each.number, each.condition) for each in self._table.enabled("breakpoint")]
        key = (launch, settings, launch.assignments)
        if self._search is None or self._search[0] != key:
            self._search = key, HitSearch(launch, self._table.placements(launch.layout.symbols))
        return self._search[1]

    def _watchpoints(self, launch: DebuggedLaunch) -> list[tuple[Breakpoint, Expression]]:
        kernel = (launch.recorded.program, launch.recorded.kernel)
        return [
            (each, self.watched[each.number][1])
            for each in self._table.enabled("watchpoint")
            if self.watched[each.number][0] == kernel
        ]
