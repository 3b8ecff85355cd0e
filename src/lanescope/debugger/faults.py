"""Find a launch's faults, gather those that are one bug, and go to where each happens."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from lanescope.debugger.endless import study_loops
from lanescope.debugger.launch import DebuggedLaunch
from lanescope.debugger.state import Moment
from lanescope.errors import DebuggerError
from lanescope.text import suggestion
from lanescope.trace.budget import Budgeted
from lanescope.trace.faults import Fault, FaultKind, Gap
from lanescope.trace.probes import Check, Spent

_POINTERS = (FaultKind.NULL_POINTER, FaultKind.MISALIGNED, FaultKind.READ_ONLY_WRITE)
_INTEGERS = (FaultKind.DIVISION_BY_ZERO, FaultKind.OVERFLOW, FaultKind.WRAPPED_INDEX)
KINDS: dict[str, tuple[FaultKind, ...]] = {
    **{kind.value: (kind,) for kind in FaultKind},
    "bounds": (FaultKind.OUT_OF_BOUNDS,),
    "memory": (FaultKind.OUT_OF_BOUNDS, *_POINTERS),
    "integer": _INTEGERS,
    "all": tuple(FaultKind),
}


def kinds_named(text: str) -> frozenset[FaultKind]:
    """As in `memory,race` or `all,no-overflow`."""
    names = [name.strip() for name in text.split(",")]
    kinds = set(FaultKind) if names[0].startswith("no-") else set()
    for name in names:
        plain = name.removeprefix("no-")
        if plain not in KINDS:
            hint = suggestion(plain, KINDS) or f"; there are {', '.join(KINDS)}"
            raise DebuggerError(f"there is no check {plain!r}{hint}")
        kinds = kinds | set(KINDS[plain]) if plain == name else kinds - set(KINDS[plain])
    if not kinds:
        raise DebuggerError(f"{text} leaves no check to make")
    return frozenset(kinds)


@dataclass(frozen=True)
class Verdict:
    faults: list[Fault]
    gaps: list[Gap]
    spent: Spent | None
    endless: Fault | None
    """A loop that is proved never to end, whether or not hangs were asked for."""


def find_faults(launch: DebuggedLaunch, check: Check) -> Verdict:
    # Checks slow a launch down many times, so even one that is known to end gets little patience.
    runs = Budgeted(launch, finished=False)
    runs.patches = launch.runs.patches
    result = runs.run(replace(check, wants_outputs=False))
    faults, gaps = list(result.faults), [gap for gap in result.gaps if gap.kinds & check.kinds]
    if (spent := result.spent) is None:
        return Verdict(faults, gaps, None, None)
    loop = launch.layout.symbols.sites[spent.site].location
    words = (
        f"the rest of the launch, since the loop at {loop} passes the step budget "
        "(LANESCOPE_STEP_BUDGET sets a larger one)"
    )
    gaps.append(Gap(words, location=loop))
    loops = study_loops(launch)
    if FaultKind.HANG in check.kinds:
        known = {fault.site for fault in faults if fault.kind == FaultKind.HANG}
        faults += [fault for fault in loops.hangs if fault.site not in known]
    return Verdict(faults, gaps, spent, loops.endless)


def bugs_among(faults: Iterable[Fault], launch: DebuggedLaunch) -> list[list[Fault]]:
    """Each bug's faults, in the order of the source."""
    bugs: list[list[Fault]] = []
    for fault in sorted(faults, key=lambda each: (each.site, each.work_item[::-1])):
        sites = launch.layout.symbols.sites
        for bug in bugs:
            lines = {sites[each.site].location for each in bug}
            if _are_one_bug(bug[0], fault, is_on_its_line=sites[fault.site].location in lines):
                bug.append(fault)
                break
        else:
            bugs.append([fault])
    return bugs


def _are_one_bug(first: Fault, other: Fault, is_on_its_line: bool) -> bool:
    if first.kind != other.kind or first.same_value != other.same_value:
        return False
    names = [fault.target and fault.target.name for fault in (first, other)]
    is_same_object = names[0] is not None and names[0] == names[1]
    match first.kind:
        case FaultKind.RACE | FaultKind.READ_ONLY_WRITE:
            return is_same_object
        case FaultKind.UNINITIALIZED:
            return is_same_object or (
                first.variable is not None and first.variable == other.variable
            )
        case FaultKind.OUT_OF_BOUNDS | FaultKind.NULL_POINTER:
            # A missing guard takes the same work-items out of every buffer.
            is_same_crowd = (first.work_item, first.count) == (other.work_item, other.count)
            return is_on_its_line or (is_same_crowd and (first.count > 1 or is_same_object))
    return is_on_its_line


def moment_of(fault: Fault, launch: DebuggedLaunch) -> Moment | None:
    """Just before the statement. None if the work-item's trace does not come there."""
    item = launch.work_item(fault.work_item)
    if fault.kind == FaultKind.HANG and item.timeline.broken is not None:
        return Moment(item, item.timeline.end)
    visits = item.timeline.visits(launch.layout.symbols.sites[fault.site])
    visit = fault.visit or 0
    return Moment(item, int(visits[visit])) if visit < len(visits) else None
