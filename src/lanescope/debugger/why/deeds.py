"""From a write in the trace to what made it: an assignment, a return, a call or `set var`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lanescope.debugger.state import Moment
from lanescope.debugger.why import phrases
from lanescope.debugger.why.causes import Write
from lanescope.debugger.why.inquiry import Inquiry
from lanescope.debugger.why.operands import Operand, Operands
from lanescope.debugger.why.phrases import Assignment, Phrase
from lanescope.debugger.why.reading import StatementReading
from lanescope.debugger.why.visits import Visit
from lanescope.debugger.why.writers import touches, writes_in
from lanescope.expressions import Place, Value, evaluate, tree
from lanescope.symbols.types import Array, Pointer, Scalar, Space, Vector
from lanescope.symbols.variables import Variable
from lanescope.trace.events import FIRST_WRITE, Kind
from lanescope.trace.index import after

_COPIES = ("async_work_group_copy", "async_work_group_strided_copy")


@dataclass(frozen=True)
class Deed:
    """The part of a visit that made one value."""

    reading: StatementReading
    values: tuple[Phrase, ...]
    targets: tuple[Phrase, ...] = ()
    is_all: bool = True
    """Whether the whole visit went into the value."""
    note: str | None = None

    @property
    def visit(self) -> Visit:
        return self.reading.visit

    @cached_property
    def operands(self) -> list[Operand]:
        found = Operands(self.reading)
        self.reading.end_at(tuple(word for part in self.values + self.targets for word in part))
        for phrase in self.values:
            found.read(phrase)
        for phrase in self.targets:
            found.locate(phrase)
        if self.is_all:
            found.add_the_rest(self.reading)
        return found.all()


def whole_deed(visit: Visit, owners: tuple[str, ...] = ()) -> Deed:
    """All that a statement reads; or if it has them, the clauses of some keywords."""
    clauses = list(phrases.clauses(visit.phrase))
    chosen = [clause for clause, owner in clauses if owner in owners]
    targets = [each.target for each in phrases.assignments(visit.phrase) if not each.declares]
    values = chosen or [clause for clause, _ in clauses]
    return Deed(StatementReading(visit), tuple(values), () if chosen else tuple(targets))


def assignment_of(inquiry: Inquiry, write: Write) -> Deed | None:
    """None if the statement's text shows no assignment to the place."""
    timeline, (place, size) = write.item.timeline, write.place
    reading = StatementReading(Visit(inquiry, write.item, write.event))
    fitting = _fitting(reading, place, size)
    if fitting and (first := _first_event(reading, fitting[-1], write)) != write.event:
        reading = StatementReading(Visit(inquiry, write.item, first))
        fitting = _fitting(reading, place, size)
    visit = reading.visit
    everything = list(phrases.assignments(visit.phrase))
    note = None
    events = timeline.events[visit.events]
    is_earlier = touches(events, place, size) & (events["subject"] == place.storage)
    done = 1 + int(np.count_nonzero(is_earlier))
    if done > len(fitting) and visit.site.text is not None:
        return None  # A built-in function wrote it after the assignments.
    if len(fitting) > 1:
        if done == len(fitting) or not any(_is_conditional(visit.phrase)):
            fitting = fitting[min(done, len(fitting)) - 1 :][:1]
        else:
            note = "the statement assigns it in several places, and these are the operands of all"
    if not fitting:
        return None
    reading.end_at(fitting[-1].target)
    values = [_initializer(reading, each, place) or each.value for each in fitting]
    values[:0] = [each.target for each in fitting if each.reads_target]
    targets = tuple(each.target for each in fitting if not each.declares)
    is_simple = not any(phrases.member_initializers(visit.phrase))
    is_simple &= len(list(phrases.clauses(visit.phrase))) == 1
    # In PTX an overloaded operator or a reference may hide loads and calls, too.
    is_whole = is_simple and len(everything) == 1 and _is_outermost(visit, fitting[-1])
    is_all = is_whole or (is_simple and reading.may_hide_loads((*values, *targets)))
    return Deed(reading, tuple(values), targets, is_all, note)


def repeated_assignment(inquiry: Inquiry, write: Write) -> int | None:
    """Tell an assignment that left a variable as it was from a move between registers.

    It is one if the statement plainly assigns the variable, and writes it no more afterwards.
    The result is then the position at which that statement begins.
    """
    timeline = write.item.timeline
    call = timeline.stack(write.event + 1)[0]
    if call.arrived == call.entered:
        return None
    visit = Visit.whole(inquiry, write.item, int(np.searchsorted(timeline.steps, call.arrived)))
    later = after(writes_in(timeline, *write.place), write.event + 1)
    is_last = later is None or later >= visit.end
    is_plain = len([clause for clause, _ in phrases.clauses(visit.phrase) if clause]) == 1
    return visit.start if is_last and is_plain and assignment_of(inquiry, write) else None


def other_deed(inquiry: Inquiry, write: Write) -> Deed:
    """A return, or a built-in function or macro that writes."""
    deed = whole_deed(Visit(inquiry, write.item, write.event), ("return",))
    is_copy = write.item.timeline.kinds[write.event] == Kind.COPY
    source = _copied_element(deed.reading, write) if is_copy else None
    return deed if source is None else Deed(deed.reading, (source,), is_all=False)


def _copied_element(reading: StatementReading, write: Write) -> Phrase | None:
    """What an asynchronous copy read for one place (OpenCL C 1.2, section 6.12.10)."""
    calls = [each.parts for each in reading.mentions if each.name.text in _COPIES]
    target = reading.value(calls[0][0]) if len(calls) == 1 else None
    if target is None or 0 not in target.pointees or not isinstance(target.type, Pointer):
        return None
    (arguments,) = calls
    start = reading.late.backing(target.pointees[0].place)
    stride = reading.value(arguments[3] if len(arguments) == 5 else phrases.parse("1"))
    if start is None or stride is None or not stride.is_known or not stride.numpy():
        return None
    index, step = (write.place[0].offset - start.offset) // target.type.target.size, stride.numpy()
    index = index * int(step) if target.type.space == Space.LOCAL else index // int(step)
    source = phrases.spell(arguments[1])
    return phrases.parse(f"{source if len(arguments[1]) == 1 else f'({source})'}[{index}]")


def frame_of(moment: Moment, parameter: Variable, write: Write) -> int:
    """Of the call whose parameter was written, which matters in recursion."""
    calls = [n for n, each in enumerate(moment.stack) if each.site.function == parameter.function]
    return next((n for n in calls if moment.stack[n].entered <= write.event), calls[-1])


def passing_of(inquiry: Inquiry, moment: Moment, parameter: Variable, frame: int) -> Deed | None:
    """The call that gave a parameter its first value; None for the kernel's own."""
    stack = moment.stack
    if frame == len(stack) - 1:
        return None
    reading = StatementReading(Visit(inquiry, moment.item, stack[frame].entered))
    for call in reading.visit.calls[-1:]:
        mention = reading.mention_of(call) if call.entered == stack[frame].entered else None
        if mention and (argument := reading.arguments(call, mention).get(parameter.id)):
            return Deed(reading, (argument,), is_all=False)
    note = "the text does not tell which argument this was, so the operands are those of all"
    if arguments := reading.arguments_of_calls_to(parameter.function):
        return Deed(reading, arguments, is_all=False, note=note)
    return replace(whole_deed(reading.visit), note=note)


def is_patch(write: Write) -> bool:
    """`set var` writes last before the step of its statement."""
    item, timeline = write.item, write.item.timeline
    step, (place, size) = after(timeline.steps, write.event), write.place
    for patch in item.launch.runs.patches:
        visits = timeline.visits(timeline.symbols.sites[patch.site])[patch.visit :]
        if patch.work_item != item.id or step is None or visits[:1].tolist() != [step + 1]:
            continue
        later = after(writes_in(timeline, place, size), write.event + 1)
        # The patch may have changed its own index.
        for moment in (Moment(item, step + 1), Moment(item, write.event)):
            targets = (evaluate(each, moment) for each in _lanes(patch.assignment.target))
            if any(_overlaps(moment, each, place, size) for each in targets):
                return later is None or later > step
    return False


def _lanes(target: tree.Expression) -> list[tree.Expression]:
    if isinstance(target, tree.Swizzle) and isinstance(target.type, Vector):
        return [tree.Swizzle(target.type.element, target.base, (lane,)) for lane in target.lanes]
    return [target]


def _fitting(reading: StatementReading, place: Place, size: int) -> list[Assignment]:
    every = phrases.assignments(reading.visit.phrase)
    fitting = []
    for each in every:
        reading.end_at(each.target)
        if not reading.is_skipped(each.target) and _assigns(reading, each, place, size):
            fitting.append(each)
    if len(fitting) > 1 and any(each.starts_loop for each in fitting):
        is_start = _starts_its_loop(reading.visit, place, size)
        return [each for each in fitting if each.starts_loop == is_start]
    return fitting


def _is_outermost(visit: Visit, assignment: Assignment) -> bool:
    """Whether it is its whole clause, and no step or bracketed part of a larger expression."""
    return bool(assignment.value) and any(
        assignment.target[-1] in clause for clause, _ in phrases.clauses(visit.phrase)
    )


def _initializer(reading: StatementReading, assignment: Assignment, place: Place) -> Phrase | None:
    """The one element of a plain list, as in `{a, b, 1}`, that goes to a place in an array."""
    target, value = reading.value(assignment.target), assignment.value
    if target is None or target.place is None or [word.text for word in value] != ["{"]:
        return None
    start, parts = reading.late.backing(target.place), phrases.split(value[0].inside, ",")
    is_plain = all(part and part[0].text not in ("[", "{", ".") for part in parts)
    if start and is_plain and isinstance(target.type, Array):
        index, element = place.offset - start.offset, target.type.element
        if isinstance(element, Scalar) and index // element.size < len(parts):
            return parts[index // element.size]
    return None


def _first_event(reading: StatementReading, assignment: Assignment, write: Write) -> int:
    """One store of a vector or struct is several events, and its operands come before them all."""
    events, at = write.item.timeline.events, write.event
    seen = {write.place[0]}
    while at > reading.visit.start and events["kind"][at - 1] >= FIRST_WRITE:
        place, size = Write(write.item, at - 1).place
        if place in seen or not _assigns(reading, assignment, place, size):
            break
        at -= 1
        seen.add(place)
    return at


def _assigns(reading: StatementReading, assignment: Assignment, place: Place, size: int) -> bool:
    expression = reading.compile(assignment.target)
    if expression is None:
        return False
    if assignment.declares and isinstance(expression, tree.Dereference):
        expression = expression.pointer  # It sets a reference itself, and not what that refers to.
    moment = reading.moment_at(assignment.target)
    targets = (evaluate(each, moment) for each in _lanes(expression))
    return any(_overlaps(reading.late, target, place, size) for target in targets)


def _overlaps(moment: Moment, target: Value, place: Place, size: int) -> bool:
    backing = moment.backing(target.place) if target.place else None
    if backing is None or backing.storage != place.storage:
        return False
    return -size < place.offset - backing.offset < target.type.size


def _starts_its_loop(visit: Visit, place: Place, size: int) -> bool:
    """In PTX only the start of a loop comes by way of the first site of its first line."""
    first = visit.symbols.sites[int(visit.timeline.subjects[visit.start - 1])]
    earlier = after(writes_in(visit.timeline, place, size), visit.start)
    is_first_write = earlier is None or earlier >= visit.end
    return is_first_write and first.starts_line and first.location.line == visit.span.start


def _is_conditional(phrase: Phrase) -> Iterator[bool]:
    for part in phrases.phrases_in(phrase):
        yield phrases.find(part, (*phrases.HEADERS, "?", "&&", "||")) is not None
