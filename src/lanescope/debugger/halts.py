"""Where breakpoints and watchpoints halt a move, within a work-item and from one to the next."""

from dataclasses import dataclass

from lanescope.debugger.breakpoints import BreakpointTable
from lanescope.debugger.hits import Hit, HitSearch
from lanescope.debugger.launch import DebuggedLaunch, WorkItem
from lanescope.debugger.results import Breakpoint, Reason
from lanescope.debugger.stops import Arrival, arrival, endless_loop
from lanescope.debugger.watches import Trigger, next_change
from lanescope.expressions import Expression
from lanescope.trace.geometry import Triple


@dataclass(frozen=True)
class _Watch:
    kernel: tuple[int, str]
    """The one for which the expression was compiled."""
    expression: Expression


class Halts:
    def __init__(self, table: BreakpointTable) -> None:
        self._table = table
        self._watches: dict[int, _Watch] = {}
        self._search: tuple[object, HitSearch] | None = None

    def watch(self, text: str, expression: Expression, launch: DebuggedLaunch) -> Breakpoint:
        watchpoint = self._table.add("watchpoint", text)
        self._watches[watchpoint.number] = _Watch(_kernel_of(launch), expression)
        return watchpoint

    def watchpoints(self, launch: DebuggedLaunch) -> list[Breakpoint]:
        enabled = self._table.enabled("watchpoint")
        return [each for each in enabled if self._watches[each.number].kernel == _kernel_of(launch)]

    def search(self, launch: DebuggedLaunch) -> HitSearch:
        """The same one, until the launch, a breakpoint or an assignment changes."""
        settings = [(each.number, each.condition) for each in self._table.enabled("breakpoint")]
        key = (launch, settings, launch.assignments)
        if self._search is None or self._search[0] != key:
            self._search = key, HitSearch(launch, self._table.placements(launch.layout.symbols))
        return self._search[1]

    def on_the_way(self, item: WorkItem, start: int, end: int) -> Arrival | None:
        """From one position, which does not count, to another."""
        while start != end:
            hit = self.search(item.launch).nearest(item, start, end)
            if change := self._change(item, start, hit.position if hit else end):
                return change
            if hit is None:
                break
            if not _passes(hit.breakpoint):
                return self._hit(item, hit)
            start = hit.position
        return None

    def in_next_item(
        self, launch: DebuggedLaunch, past: Triple | None, reverse: bool
    ) -> Arrival | None:
        """With no work-item to go past, it begins with the launch's first."""
        search = self.search(launch)
        for item in map(launch.work_item, search.items(past, reverse)):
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
                return arrival(item, item.timeline.end, Reason.END)
            if first is None:
                launch.notice_once(
                    "unconfirmed",
                    f"work-item {item} hit a breakpoint in the search but not in its trace, so it "
                    "was passed over: the condition reads an unset value, or runs differ",
                )
        return None

    def _change(self, item: WorkItem, start: int, end: int) -> Arrival | None:
        nearest: tuple[Breakpoint, Trigger] | None = None
        for watchpoint in self.watchpoints(item.launch):
            trigger = next_change(item, self._watches[watchpoint.number].expression, start, end)
            if trigger and (nearest is None or trigger.position != end):
                nearest, end = (watchpoint, trigger), trigger.position
        if nearest is None:
            return None
        watchpoint, trigger = nearest
        self._table.count_hit(watchpoint)
        by = f", in work-item {trigger.writer}" if trigger.writer is not item else ""
        return arrival(
            item,
            trigger.position,
            Reason.WATCH,
            breakpoint=watchpoint,
            old=trigger.old,
            new=trigger.new,
            message=f"The change comes from {trigger.cause}{by}.",
        )

    def _hit(self, item: WorkItem, hit: Hit, hit_count: int | None = None) -> Arrival:
        self._table.count_hit(hit.breakpoint)
        return arrival(
            item, hit.position, Reason.BREAKPOINT, breakpoint=hit.breakpoint, hit_count=hit_count
        )


def _kernel_of(launch: DebuggedLaunch) -> tuple[int, str]:
    return launch.recorded.program, launch.recorded.kernel


def _passes(breakpoint: Breakpoint) -> bool:
    """Whether its next hit is not one to stop at. That hit is then counted here."""
    passes = breakpoint.stops_at is not None and breakpoint.hits + 1 not in breakpoint.stops_at
    breakpoint.hits += passes
    return passes
