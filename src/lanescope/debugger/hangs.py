"""Say where the work-items are, of a launch that did not end or that crashed."""

from dataclasses import dataclass

from lanescope.debugger.frames import Frame
from lanescope.debugger.launch import DebuggedLaunch, WorkItem
from lanescope.debugger.logger import LogRun
from lanescope.debugger.sources import Sources
from lanescope.debugger.state import Moment
from lanescope.debugger.stops import fault_at
from lanescope.errors import LanescopeError
from lanescope.expressions import identifiers
from lanescope.symbols.types import Scalar
from lanescope.trace.events import Kind
from lanescope.trace.probes import Crowd, Find, Logged

_MOST_CROWDS = 6
_MOST_VALUES = 4
# A short trace is much quicker, and will do unless an earlier loop is long.
_BUDGETS = (100_000, 2**21)


@dataclass(frozen=True)
class Trouble:
    is_hang: bool
    message: str
    item: WorkItem | None
    """One whose trace ends in it."""


def trouble_of(
    run: LogRun, launch: DebuggedLaunch, sources: Sources, seconds: float | None
) -> Trouble | None:
    """`seconds` is the user's time limit, or None if the launch is proved endless."""
    if seconds is not None and run.is_late_by_its_probes:
        return None
    late = (
        f"{launch} never ends" if seconds is None else f"{launch} did not end within {seconds:g} s"
    )
    if run.result is not None and (run.result.crowds or run.result.cut_short):
        return _hang(late, run.result, launch, sources)
    if run.crash is None:
        return None
    if run.was_stopped:
        return Trouble(True, f"{late}, and no loop of its source holds it up.", None)
    try:
        launch.guard()
        culprit = launch.runs.run(Find(())).fault
        item = launch.work_item(culprit) if culprit else None
    except LanescopeError:
        item = None
    message = f"{launch} failed: {run.crash}."
    if item is not None and (broken := item.timeline.broken) and broken.kind == Kind.FAULTED:
        message += f" Before that, {fault_at(launch, broken.site, str(item))}."
    return Trouble(False, message, item)


def _hang(late: str, result: Logged, launch: DebuggedLaunch, sources: Sources) -> Trouble:
    layout, crowds = launch.layout, result.crowds
    finished = layout.geometry.count - result.cut_short - sum(each.count for each in crowds)
    item = _in_its_loop(crowds[0], launch) if crowds and not crowds[0].at_barrier else None
    parts = [f"{finished:,} finished"]
    for crowd in crowds[:_MOST_CROWDS]:
        what = "waiting at the barrier" if crowd.at_barrier else "in the loop"
        parts.append(f"{crowd.count:,} {what} at {layout.symbols.sites[crowd.site].location}")
        if item is not None and crowd is crowds[0]:
            parts[-1] += _values(item, crowd, sources)
    if others := sum(crowd.count for crowd in crowds[_MOST_CROWDS:]):
        parts.append(f"{others:,} in other places")
    if result.cut_short:
        parts.append(f"{result.cut_short:,} more were not run to their end")
    return Trouble(True, f"{late}: {'; '.join(parts)}.", item)


def _in_its_loop(crowd: Crowd, launch: DebuggedLaunch) -> WorkItem | None:
    for budget in _BUDGETS:
        launch.fix_budget(budget)
        try:
            item = launch.work_item(crowd.first)
        except LanescopeError:
            return None
        broken = item.timeline.broken
        if broken is not None and (broken.kind, broken.site) == (Kind.SPENT, crowd.site):
            return item
    return None


def _values(item: WorkItem, crowd: Crowd, sources: Sources) -> str:
    """Of the variables on the loop's line. They come from a trace, which is a shorter run."""
    launch = item.launch
    place = launch.layout.symbols.sites[crowd.site].location
    try:
        names = identifiers(sources.listing(place.file, launch.recorded.program)[1][place.line])
    except (LanescopeError, KeyError):
        return ""
    visible = reversed(Frame(Moment(item, item.timeline.end), 0, []).variables())
    numbers = {v.name: value for v, value in visible if isinstance(value.type, Scalar)}
    shown = [f", {name} = {numbers[name]}" for name in names if name in numbers][:_MOST_VALUES]
    when = f" (work-item {item} after {launch.runs.budget:,} iterations)"
    return "".join(shown) + when if shown else ""
