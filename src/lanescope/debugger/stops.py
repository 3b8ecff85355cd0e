"""Put a stop into words."""

from typing import Any, NamedTuple

from lanescope.debugger.launch import DebuggedLaunch, WorkItem
from lanescope.debugger.results import Reason, Stop
from lanescope.debugger.state import Moment
from lanescope.symbols.table import Site
from lanescope.trace.events import Kind


class Arrival(NamedTuple):
    moment: Moment
    stop: Stop


def arrival(
    item: WorkItem, position: int, reason: Reason, message: str | None = None, **details: Any
) -> Arrival:
    """It warns of what makes the values there doubtful. `details` are fields of the stop."""
    moment, timeline = Moment(item, position), item.timeline
    launch, site = item.launch, moment.stack[0].site
    if reason == Reason.END:
        message = " ".join(filter(None, [message, _why_it_ends(item)])) or None
    stray = timeline.first_stray_write
    if stray is not None and stray < moment.position:
        launch.notice_once(
            ("stray", item.id),
            f"at {timeline.stack(stray + 1)[0].site.location}, work-item {item} wrote outside its "
            "variables and buffers. From there on, memory may not hold the values shown.",
        )
    if item.trace.is_stranger(launch.layout.geometry.lane_of(item.id)):
        text = f"work-item {item} is shown from another run than its group, and the runs differed"
        launch.notice_once(("stranger", item.id), text)
    stop = Stop(
        reason=reason,
        launch=launch.recorded.index,
        kernel=launch.recorded.kernel,
        work_item=item.id,
        function=launch.layout.symbols.functions[site.function].name,
        location=site.location,
        step=int(timeline.steps.searchsorted(moment.position)),
        step_count=len(timeline.steps),
        message=message,
        **details,
    )
    return Arrival(moment, stop)


def went_elsewhere(item: WorkItem, wanted: Site, visit: int, parted: Site) -> str:
    made = len(item.timeline.visits(wanted))
    times = {0: "never comes", 1: "comes only once"}.get(made, f"comes only {made:,} times")
    not_this = f", and this was visit {visit + 1:,}" if made else ""
    return (
        f"Work-item {item} {times} to {wanted.location}{not_this}. "
        f"After {parted.location} it goes here instead."
    )


def endless_loop(launch: DebuggedLaunch, site: int) -> str:
    return (
        f"the loop at {launch.layout.symbols.sites[site].location} used up the step budget of "
        f"{launch.runs.budget:,} iterations, and may never end (LANESCOPE_STEP_BUDGET sets another)"
    )


def fault_at(launch: DebuggedLaunch, site: int, who: str) -> str:
    symbols, deed = launch.layout.symbols, "read or write global memory outside its buffers"
    deed = "fail an assertion, or trap" if site in symbols.traps else deed
    return f"at {symbols.sites[site].location}, work-item {who} is about to {deed}"


def _why_it_ends(item: WorkItem) -> str | None:
    broken, launch, layout = item.timeline.broken, item.launch, item.launch.layout
    if broken is None:
        return None
    who = str(item)
    if broken.lane >= 0:
        who = layout.geometry.show(layout.geometry.item_in(item.trace.group, broken.lane))
    if broken.kind == Kind.SPENT:
        return f"The trace ends here: in work-item {who}, {endless_loop(launch, broken.site)}."
    if broken.kind == Kind.FAULTED:
        return f"The trace ends here: {fault_at(launch, broken.site, who)}."
    return (
        f"The trace ends here: at {layout.symbols.sites[broken.site].location}, work-item {who} "
        "parts from its group on the way to a barrier, and what follows is undefined."
    )
