"""Put a fault into the user's own names."""

from lanescope.symbols.types import Array, Field, Record, Space, Type
from lanescope.text import counted, extent
from lanescope.trace.faults import Fault, FaultKind, Target
from lanescope.trace.layout import Layout

_TITLES = {
    FaultKind.OUT_OF_BOUNDS: "out-of-bounds {action}",
    FaultKind.NULL_POINTER: "{action} through a null pointer",
    FaultKind.MISALIGNED: "misaligned {action}",
    FaultKind.READ_ONLY_WRITE: "write to read-only memory",
    FaultKind.RACE: "data race",
    FaultKind.BARRIER_DIVERGENCE: "barrier divergence",
    FaultKind.UNINITIALIZED: "read of an uninitialized value",
    FaultKind.NAN: "NaN or infinity from finite operands",
    FaultKind.DIVISION_BY_ZERO: "integer division by zero",
    FaultKind.OVERFLOW: "signed overflow",
    FaultKind.WRAPPED_INDEX: "index from a product that wrapped",
    FaultKind.HANG: "loop that may never end",
}
_VERBS = {"read": "reads", "write": "writes", "atomic": "changes atomically"}


def kind_title(kind: FaultKind, action: str | None = None) -> str:
    return _TITLES[kind].format(
        action={"atomic": "atomic access"}.get(action or "", action or "access")
    )


def title_of(fault: Fault) -> str:
    return kind_title(fault.kind, fault.action) + " between equal writes" * fault.same_value


def who(fault: Fault, layout: Layout) -> str:
    more = f", and {fault.count - 1:,} more" if fault.count > 1 else ""
    return f"work-item {layout.geometry.show(fault.work_item)}{more}"


def facts_of(fault: Fault, layout: Layout) -> list[str]:
    """What happened, a line for each."""
    symbols, target, other, lines = layout.symbols, fault.target, fault.other, []
    if fault.kind == FaultKind.RACE and other is not None:
        place = _element(target) if target else "one place"
        lines.append(
            f"work-item {layout.geometry.show(fault.work_item)} {_VERBS[fault.action or 'write']} "
            f"{place}, which work-item {layout.geometry.show(other.work_item)} "
            f"{_VERBS[other.action]} at {symbols.sites[other.site].location}"
        )
        groups = {layout.geometry.group_of(each) for each in (fault.work_item, other.work_item)}
        is_apart = len(groups) > 1
        lines.append("nothing orders two work-groups" if is_apart else "no barrier orders the two")
    elif other is not None:
        lines.append(
            f"work-item {layout.geometry.show(other.work_item)} comes to the barrier at "
            f"{symbols.sites[other.site].location}"
        )
    elif target is not None:
        lines.append(_about(fault, target))
    if fault.variable is not None and fault.kind == FaultKind.UNINITIALIZED:
        variable = symbols.variables[fault.variable]
        lines.append(f"{variable.name} is declared at {variable.location}")
    return [*lines, fault.detail] if fault.detail else lines


def hint_for(fault: Fault, layout: Layout) -> str | None:
    geometry, target = layout.geometry, fault.target
    if fault.kind != FaultKind.OUT_OF_BOUNDS or target is None or target.offset < 0:
        return None
    group = geometry.group_of(fault.work_item)
    is_in_a_last_group = any(0 < group[d] == geometry.groups[d] - 1 for d in range(3))
    if target.space == Space.GLOBAL and is_in_a_last_group:
        size = extent(geometry.global_size[: geometry.dimensions])
        return f"the global size is {size}: is a guard missing?"
    if target.space == Space.LOCAL and _is_indexed_by_id(fault, target, layout):
        size = extent(geometry.local_size[: geometry.dimensions])
        return f"a work-group has {size} work-items: is {target.name} large enough?"
    return None


def _is_indexed_by_id(fault: Fault, target: Target, layout: Layout) -> bool:
    """Whether the first bad index is just past the end, and is the work-item's own local id."""
    type_, geometry = target.type, layout.geometry
    if not isinstance(type_, Array) or not type_.element.size:
        return False
    ids = (*geometry.local_id(fault.work_item), geometry.lane_of(fault.work_item))
    return target.offset // type_.element.size == type_.length and type_.length in ids


def _about(fault: Fault, target: Target) -> str:
    element = _element(target)
    match fault.kind:
        case FaultKind.OUT_OF_BOUNDS:
            whole = "the buffer" if target.space == Space.GLOBAL else target.name
            is_partly_in = 0 <= target.offset < target.type.size
            reach = f", {counted(target.size, 'byte')} from there" * is_partly_in
            return f"{element}{reach}: {whole} holds {_contents(target.type)}"
        case FaultKind.MISALIGNED:
            return f"{counted(target.size, 'byte')} at byte {target.offset:,} of {target.name}"
        case FaultKind.READ_ONLY_WRITE:
            return f"{element}: kernels may only read it"
        case FaultKind.UNINITIALIZED:
            return f"{element} has not been written"
    return element


def _element(target: Target) -> str:
    """`tile[3][16]` or `hits[2].depth`, in which only the first index can be out of range."""
    text, type_, offset = target.name, target.type, target.offset
    while True:
        if isinstance(type_, Array) and type_.element.size:
            index, offset = divmod(offset, type_.element.size)
            text, type_ = f"{text}[{index}]", type_.element
        elif member := _member_at(type_, offset, target.size):
            text, type_, offset = f"{text}.{member.name}", member.type, offset - member.offset
        else:
            return f"byte {offset:,} of {text}" if offset else text


def _member_at(type_: Type, offset: int, size: int) -> Field | None:
    """The one that holds all of an access to a part of a struct."""
    if not isinstance(type_, Record) or type_.is_union or size >= type_.size:
        return None
    named = (each for each in type_.fields if each.name and not each.is_base and not each.bits)
    return next((f for f in named if 0 <= offset - f.offset <= f.type.size - size), None)


def _contents(type_: Type) -> str:
    lengths = []
    while isinstance(type_, Array):
        lengths.append(type_.length)
        type_ = type_.element
    is_one = lengths in ([], [1])
    return (
        f"{extent(lengths or [1])} {type_.name}{'' if is_one else 's' * type_.name[-1].isalpha()}"
    )
