"""Find the work-items in which a sample read memory that held no value.

The device knows whether a scalar variable was assigned. It does not know that of the parts of an
array, a struct or a vector, or of local memory, and it reads whatever lies there. Traces do know.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod

import numpy as np

from lanescope.debugger.launch import DebuggedLaunch, WorkItem
from lanescope.debugger.state import Moment
from lanescope.expressions import UNINITIALIZED, Data, Expression, Place, evaluate, tree
from lanescope.symbols.types import Array, Record, Space, Vector
from lanescope.symbols.variables import Variable
from lanescope.trace.geometry import Triple
from lanescope.trace.probes import Reach, Sampled

# Reading traces takes far longer than sampling, so it stops after about so much.
_MOST_ITEMS = 1024
_MOST_EVENTS = 2**22
_FEWEST_GROUPS = 2
_PARTS = Array | Record | Vector


@dataclass
class Review:
    reasons: list[str] = field(default_factory=list)
    """Why some work-items were made unknown."""
    caveat: str | None = None
    has_removed: bool = False
    """Whether some work-item's value was taken out."""


class _Noting(Moment):
    """A moment that notes why an expression has no value."""

    def __init__(self, item: WorkItem, position: int) -> None:
        super().__init__(item, position)
        self.is_contested = False
        """Whether it read shared memory that holds a value, though the trace cannot tell which."""

    def read(self, place: Place, size: int) -> Data:
        data, region = super().read(place, size), self.item.launch.regions.get(place.storage)
        if region is not None and 0 <= place.offset <= region.size - size:
            self.is_contested |= data.reason not in (None, UNINITIALIZED)
        return data


def review(moment: Moment, expression: Expression, result: Sampled) -> Review:
    """Take the values that were never set out of a sample, as far as traces can be read."""
    found, launch = Review(), moment.item.launch
    if not _may_read_unset(moment, expression):
        return found
    geometry = launch.layout.geometry
    is_unread = result.reach == Reach.SAMPLED.value
    is_everywhere = True
    for items in _groups_to_read(moment):
        numbers = [n for n in map(geometry.number_of, items) if is_unread[n]]
        for number in numbers:
            item = launch.work_item(geometry.item_numbered(number))
            result.reach[number] = _reach_in(item, moment, expression, found.reasons)
        is_unread[numbers] = False
        has_removed = bool((result.reach[numbers] != Reach.SAMPLED.value).any())
        found.has_removed |= has_removed
        is_everywhere &= has_removed or not numbers
    if is_unread.any():
        count = f"{int(np.count_nonzero(is_unread)):,} work-items"
        if is_everywhere and found.has_removed:
            result.reach[is_unread] = Reach.UNDECIDED
            found.reasons.append(
                f"it lacks a value in each group that was traced, and {count} were not traced"
            )
        else:
            found.caveat = (
                f"{count} were not traced: in those, memory that was never set shows what lay there"
            )
    found.reasons = list(dict.fromkeys(found.reasons))
    return found


def _reach_in(item: WorkItem, moment: Moment, expression: Expression, reasons: list[str]) -> Reach:
    visits = item.timeline.visits(moment.stack[0].site)
    if moment.visit >= len(visits):
        reasons.append("their traces end early")
        return Reach.UNDECIDED
    there = _Noting(item, int(visits[moment.visit]))
    reason = evaluate(expression, there).reason
    if reason == UNINITIALIZED:
        return Reach.UNINITIALIZED
    if reason is None or there.is_contested:
        return Reach.SAMPLED
    reasons.append(f"their traces say <{reason}>")
    return Reach.UNDECIDED


def _groups_to_read(moment: Moment) -> Iterator[list[Triple]]:
    """The focused group, the last, which is the likeliest to be ragged, and then from the first."""
    launch, items, events = moment.item.launch, 0, 0
    geometry = launch.layout.geometry
    count = prod(geometry.groups)
    others = map(geometry.group_numbered, [count - 1, *range(min(count, _MOST_ITEMS))])
    for number, group in enumerate(dict.fromkeys([moment.item.trace.group, *others])):
        lanes = prod(geometry.size_of_group(group))
        items += lanes
        if items > _MOST_ITEMS and number >= _FEWEST_GROUPS:
            return
        if (events := events + _events_in(launch, group, moment.item)) > _MOST_EVENTS:
            return
        yield [geometry.item_in(group, lane) for lane in range(lanes)]


def _events_in(launch: DebuggedLaunch, group: Triple, focus: WorkItem) -> int:
    is_own = group == focus.trace.group
    member = focus if is_own else launch.work_item(launch.layout.geometry.item_in(group, 0))
    return int(member.trace.first.summaries["count"].sum())


def _may_read_unset(moment: Moment, expression: Expression) -> bool:
    """In CUDA a pointer has no address space, so where it leads in the focus must tell."""
    launch, nodes = moment.item.launch, list(tree.walk(expression))
    named = (node.variable for node in nodes if isinstance(node, tree.Reference))
    if any(each.space == Space.LOCAL or _may_lack_parts(each, moment) for each in named):
        return True
    for node in nodes:
        if isinstance(node, tree.Dereference | tree.Load):
            pointee = evaluate(node.pointer, moment).pointees.get(0)
            region = launch.regions.get(pointee.place.storage) if pointee else None
            space = region.space if region else tree.pointer_type(node.pointer).space
            if space not in (Space.GLOBAL, Space.CONSTANT):
                return True
    return False


def _may_lack_parts(variable: Variable, moment: Moment) -> bool:
    """PTX does not say whether a declaration has an initializer, so the focus's trace must."""
    timeline = moment.item.timeline
    if variable.space != Space.PRIVATE or variable.is_parameter:
        return False
    if not isinstance(variable.type, _PARTS):
        return False
    if timeline.symbols.stack is None:
        return variable.id in timeline.symbols.sometimes_unset
    place, size = Place(variable.id, 0), variable.type.size
    if (backing := moment.backing(place)) is None:
        return True
    writes = timeline.accesses(backing.storage, backing.offset, size)
    writes = writes[: writes.searchsorted(moment.position)][:size]
    on_its_line = [
        int(at)
        for at in writes
        if timeline.stack(int(at) + 1)[0].site.location == variable.location
    ]
    whole = tree.Reference(variable.type, variable)
    return not on_its_line or not evaluate(whole, Moment(moment.item, on_its_line[-1] + 1)).is_known
