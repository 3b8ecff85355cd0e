"""When a value changes in a work-item's timeline: watchpoints, and `history`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lanescope.debugger import motion
from lanescope.debugger.launch import WorkItem
from lanescope.debugger.results import Change
from lanescope.debugger.state import Moment
from lanescope.errors import DebuggerError
from lanescope.expressions import UNINITIALIZED, Data, Expression, Place, Value, evaluate
from lanescope.expressions.evaluator import value_at
from lanescope.symbols.table import Site
from lanescope.symbols.variables import Location
from lanescope.trace.events import FIRST_WRITE, Kind
from lanescope.trace.index import NEVER, Indices, after, before
from lanescope.trace.timeline import Timeline


@dataclass(frozen=True)
class Trigger:
    position: int
    old: Value
    new: Value
    cause: Location
    writer: WorkItem


@dataclass(frozen=True)
class Read:
    place: Place
    size: int
    backing: Place | None


class _Watching(Moment):
    """A moment that notes which events could change what was read."""

    def __init__(self, item: WorkItem, position: int) -> None:
        super().__init__(item, position)
        self.reads: set[Read] = set()

    def read(self, place: Place, size: int) -> Data:
        self.reads.add(Read(place, size, self.backing(place)))
        return super().read(place, size)


def next_change(item: WorkItem, expression: Expression, start: int, end: int) -> Trigger | None:
    """Forwards it stops at the statement after the write; backwards, at the one that writes.

    A move that ends sooner, but has passed the write, stops for it at its end.
    """
    timeline, reverse = item.timeline, end < start
    moment = _Watching(item, start)
    evaluate(expression, moment)
    while True:
        reads = {
            (before if reverse else after)(series, moment.position): read
            for read in moment.reads
            for series in _causes(item, read)
        }
        cause = (max if reverse else min)((n for n in reads if n is not None), default=None)
        if cause is None:
            return None
        # A variable may be out of scope by the next statement, so it is read before that.
        earlier = _Watching(item, _pause_before(timeline, cause))
        later = _Watching(item, _end_of_effects(timeline, cause))
        position = motion.statement(timeline, cause, reverse=False) or timeline.end
        position = earlier.position if reverse else position
        if cause < max(end, timeline.start) if reverse else cause >= end:
            return None
        position = max(position, end) if reverse else min(position, end)
        old, new = evaluate(expression, earlier), evaluate(expression, later)
        if _has_value(new) and not new.same_as(old):
            writer, site = _writer(item, cause, reads[cause])
            return Trigger(
                position, *((new, old) if reverse else (old, new)), site.location, writer
            )
        moment = earlier if reverse else later


def changes(moment: Moment, value: Value, limit: int | None) -> list[Change]:
    """Each statement that wrote to a value, and each barrier at which others' writes came."""
    if value.place is None:
        raise DebuggerError("this is a computed value, which has no history; name a variable")
    item, timeline, place = moment.item, moment.item.timeline, value.place
    read = Read(place, value.type.size, moment.backing(place))
    causes = np.sort(np.concatenate(_causes(item, read)))
    causes = causes[causes < moment.position]
    kinds = timeline.kinds[causes]
    causes = causes[((kinds >= FIRST_WRITE) & (kinds != Kind.COPY)) | (kinds == Kind.BARRIER)]
    found: list[Change] = []
    for cause in _last_of_each_statement(timeline, causes):
        if limit is not None and len(found) >= limit:
            break
        old, new = (value_at(place, value.type, Moment(item, at)) for at in (cause, cause + 1))
        # On a stack, other calls and variables have used the same place.
        is_its_own = Moment(item, cause + 1).backing(place) == read.backing and _has_value(new)
        if not new.same_as(old) if timeline.kinds[cause] == Kind.BARRIER else is_its_own:
            writer, site = _writer(item, cause, read)
            function = timeline.symbols.functions[site.function].name
            step = int(np.searchsorted(timeline.steps, cause))
            other = None if writer is item else writer.id
            if value.as_compiled and found and found[-1].value.same_as(new):
                found.pop()  # That only moved it to another register.
            found.append(Change(site.location, function, step, new, other))
    return found[::-1]


def _writer(item: WorkItem, cause: int, read: Read) -> tuple[WorkItem, Site]:
    """Behind a change at a barrier is a write before it, most often another work-item's."""
    history, region = item.trace.shared, item.launch.regions.get(read.place.storage)
    if item.timeline.kinds[cause] == Kind.BARRIER and region and not isinstance(history, str):
        epoch, geometry = item.timeline.epoch(cause), item.launch.layout.geometry
        lanes = history.writers(region.backing, region.offset + read.place.offset, read.size, epoch)
        others = [lane for lane in lanes if lane != geometry.lane_of(item.id)] or lanes
        if len(others) == 1:
            writer = item.launch.work_item(geometry.item_in(item.trace.group, others[0]))
            writes = _causes(writer, read)[0]
            writes = writes[writer.timeline.kinds[writes] >= FIRST_WRITE]
            writes = writes[np.searchsorted(writer.timeline.barriers, writes) == epoch]
            if len(writes):
                item, cause = writer, int(writes[-1])
    return item, item.timeline.stack(cause + 1)[0].site


def _has_value(value: Value) -> bool:
    """Going out of scope, or beginning a new life with no value, is no change."""
    reasons = (value.data.reasons[gap - 1] for gap in np.unique(value.data.gaps) if gap)
    is_void = all(reason == UNINITIALIZED or "out of scope" in reason for reason in reasons)
    return not (value.data.gaps.all() and is_void)


def _causes(item: WorkItem, read: Read) -> list[Indices]:
    """The events that may change what was read, in a few series."""
    timeline = item.timeline
    if read.backing is None:  # Its function is not under way, so look again when it is.
        function = timeline.symbols.variables[read.place.storage].function
        return [NEVER if function is None else timeline.entries(function)]
    storage, offset = read.backing.storage, read.backing.offset
    is_shared = read.place.storage in item.launch.regions
    renewals = timeline.barriers if is_shared else timeline.births(storage, offset)
    return [timeline.accesses(storage, offset, read.size), renewals]


def _pause_before(timeline: Timeline, event: int) -> int:
    """The start of the event's statement, or the last return or barrier within it."""
    marks = (timeline.steps, timeline.calls, timeline.barriers)
    last = max(before(indices, event) or 0 for indices in marks)
    if timeline.kinds[last] == Kind.ENTER:  # A parameter is set by its caller's statement.
        return last
    return last + 1


def _end_of_effects(timeline: Timeline, event: int) -> int:
    ends = (timeline.steps, timeline.calls, timeline.barriers)
    marks = (after(indices, event + 1) for indices in ends)
    return min((mark for mark in marks if mark is not None), default=timeline.end)


def _last_of_each_statement(timeline: Timeline, causes: np.ndarray) -> Iterator[int]:
    """Newest first. One store of a vector or struct is several events."""
    runs = np.searchsorted(timeline.steps, causes) + np.searchsorted(timeline.calls, causes)
    yield from map(int, causes[np.diff(runs, append=-1) != 0][::-1])
