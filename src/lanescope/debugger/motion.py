"""Where each stepping command leads in a timeline. None means past its end or its start."""

from collections.abc import Callable, Sequence

import numpy as np

from lanescope.errors import DebuggerError
from lanescope.symbols.table import Site
from lanescope.trace.geometry import Geometry, Triple, triple
from lanescope.trace.timeline import Timeline, after, before

_FIRST_REACH = 64


def statement(timeline: Timeline, position: int, reverse: bool) -> int | None:
    step = before(timeline.steps, position - 1) if reverse else after(timeline.steps, position)
    return None if step is None else step + 1


def numbered(timeline: Timeline, step: int) -> int:
    """To the start of a work-item's Nth statement. One past the last is its end."""
    if not 1 <= step <= len(timeline.steps) + 1:
        raise DebuggerError(f"there is no step {step}: this work-item has {len(timeline.steps):,}")
    return timeline.end if step > len(timeline.steps) else int(timeline.steps[step - 1]) + 1


def line(timeline: Timeline, position: int, *, into: bool, reverse: bool) -> int | None:
    """To another line, or another call. Backwards too, it lands on the line's first statement."""
    depth = timeline.depth(position)
    if not reverse:
        return _position(timeline, _leave_line(timeline, position, depth, into, +1))
    previous = int(np.searchsorted(timeline.steps, position - 1)) - 1
    entered = timeline.stack(position)[0].entered

    def is_a_stop(steps: slice) -> np.ndarray:
        deepest = depth - (timeline.steps[steps] < entered)
        return np.asarray(into | (timeline.step_depths[steps] <= deepest))

    step = _search(timeline, previous, -1, is_a_stop)
    if step is None:
        return None
    depth = int(timeline.step_depths[step])
    earlier = _leave_line(timeline, int(timeline.steps[step]) + 1, depth, into, -1)
    entered = timeline.stack(int(timeline.steps[step]) + 1)[0].entered
    first = max(
        0 if earlier is None else earlier + 1, int(np.searchsorted(timeline.steps, entered))
    )
    step = _search(timeline, first, +1, lambda s: timeline.step_depths[s] == depth)
    return _position(timeline, step)


def later_line(timeline: Timeline, position: int) -> int | None:
    """Like a step over, but it runs a loop out rather than go back to its start."""
    depth, activation = timeline.depth(position), timeline.stack(position)[0]
    lines = np.array([site.location.line for site in timeline.symbols.sites])
    end = timeline.leave_of(position, depth) or len(timeline.events)

    def is_past(steps: slice) -> np.ndarray:
        depths = timeline.step_depths[steps]
        is_later = lines[timeline.step_sites[steps]] > activation.site.location.line
        return np.where(timeline.steps[steps] > end, depths < depth, (depths == depth) & is_later)

    first = int(np.searchsorted(timeline.steps, position))
    return _position(timeline, _search(timeline, first, +1, is_past))


def site(timeline: Timeline, position: int, sites: list[Site]) -> int | None:
    """To the next visit of one of some sites, or out of this call if that comes first."""
    depth = timeline.depth(position)
    leave = timeline.leave_of(position, depth) if depth > 1 else None
    stops = [after(timeline.visits(each), position + 1) for each in sites]
    return min(filter(None, [*stops, leave and leave + 1]), default=None)


def out_of_call(timeline: Timeline, position: int, frame: int, reverse: bool) -> int | None:
    """To the caller, just after the return or just before the call."""
    stack = timeline.stack(position)
    if frame == len(stack) - 1:
        raise DebuggerError("this is the kernel's own frame, which has no caller")
    if reverse:
        entered, caller = stack[frame].entered, stack[frame + 1]
        has_called = (before(timeline.calls, entered) or 0) > caller.arrived
        return entered if has_called else caller.arrived + 1
    leave = timeline.leave_of(position, len(stack) - frame)
    return None if leave is None else leave + 1


def counterpart(here: Timeline, position: int, there: Timeline) -> tuple[int, int | None]:
    """The same visit of the same statement in another work-item.

    If it makes no such visit: where it goes after the last statement that both run, and that
    statement's site.
    """
    if position == here.end and position != here.stack(position)[0].arrived + 1:
        return there.end, None
    count = int(np.searchsorted(here.steps, here.stack(position)[0].arrived, side="right"))
    sites = here.step_sites[:count]
    order = np.argsort(sites, kind="stable")
    visits = np.empty(count, np.int64)
    visits[order] = np.arange(count) - np.searchsorted(sites[order], sites[order])
    made = np.bincount(there.step_sites, minlength=len(here.symbols.sites))
    common = np.flatnonzero(visits < made[sites])
    if not len(common):
        return there.start, None
    site, visit = int(sites[common[-1]]), int(visits[common[-1]])
    same = int(there.visits(here.symbols.sites[site])[visit])
    if common[-1] == count - 1:
        return same, None
    return statement(there, same, reverse=False) or there.end, site


def item_named(geometry: Geometry, work_item: Sequence[int]) -> Triple:
    wanted = triple([*work_item, *geometry.offset[len(work_item) :]], 0)
    if not 1 <= len(work_item) <= 3 or not geometry.contains(wanted):
        last = geometry.item_numbered(geometry.count - 1)
        raise DebuggerError(
            f"there is no work-item ({', '.join(map(str, work_item))}): they run from "
            f"{geometry.show(geometry.offset)} to {geometry.show(last)}"
        )
    return wanted


def _position(timeline: Timeline, step: int | None) -> int | None:
    return None if step is None else int(timeline.steps[step]) + 1


def _leave_line(
    timeline: Timeline, position: int, depth: int, into: bool, direction: int
) -> int | None:
    """The number of the nearest step that is not part of this line in this call."""
    activation = timeline.stack(position)[0]
    is_same_line = timeline.site_lines == timeline.site_lines[activation.site.id]
    end = timeline.leave_of(position, depth) or len(timeline.events)

    def is_other(steps: slice) -> np.ndarray:
        indices, depths = timeline.steps[steps], timeline.step_depths[steps]
        is_outside = (indices < activation.entered) | (indices > end)
        differs = is_outside | ~is_same_line[timeline.step_sites[steps]]
        if into:
            return np.asarray(differs | (depths != depth))
        return np.asarray(differs & (depths <= depth - is_outside))

    first = int(np.searchsorted(timeline.steps, position))
    return _search(timeline, first if direction > 0 else first - 1, direction, is_other)


def _search(
    timeline: Timeline, first: int, direction: int, test: Callable[[slice], np.ndarray]
) -> int | None:
    """The nearest step that passes a test, in time that grows with its distance alone."""
    reach = _FIRST_REACH
    while 0 <= first < len(timeline.steps):
        low = first if direction > 0 else max(first - reach + 1, 0)
        passing = np.flatnonzero(test(slice(low, first + reach if direction > 0 else first + 1)))
        if len(passing):
            return low + int(passing[0 if direction > 0 else -1])
        first += direction * reach
        reach *= 8
    return None
