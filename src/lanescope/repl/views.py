"""How stops, frames and displays are shown."""

from collections.abc import Iterator

from lanescope.debugger import Frame
from lanescope.debugger.results import Breakpoint, Reason, Stop
from lanescope.errors import ExpressionError, LanescopeError, UnknownNameError
from lanescope.expressions import Value
from lanescope.repl.screen import FUNCTION, NAME, PLACE, QUIET, Piece
from lanescope.repl.session import Display, Session
from lanescope.symbols.types import Array, Record
from lanescope.symbols.variables import Location
from lanescope.text import counted


def title(point: Breakpoint) -> str:
    """`Breakpoint 1`, `Temporary breakpoint 2`, `Watchpoint 3`."""
    return f"{'temporary ' * point.temporary}{point.kind} {point.number}".capitalize()


def show_stop(session: Session, stop: Stop, before: Stop | None) -> None:
    """Say what has changed since the stop before, then show the line and the displays."""
    screen = session.screen
    if stop.reason is Reason.EXIT:
        screen.line(stop.message or "There are no more launches.")
        return
    if stop.reason is Reason.CALL:
        screen.line((f"{title(stop.breakpoint)}, " if stop.breakpoint else "", "bold"), _call(stop))
        return
    if stop.hit_count is not None or before is None or _focus(stop) != _focus(before):
        show_focus(session, stop)
        before = None
    if stop.reason is Reason.WATCH:
        _show_change(session, stop)
    if message := stop.message or _BOUNDARIES.get(stop.reason if before else None):
        screen.line(message)
    if stop.location is None:
        return
    if stop.reason is Reason.BREAKPOINT and stop.breakpoint:
        screen.line((f"{title(stop.breakpoint)}, ", "bold"), *_where(session, stop))
    elif before is None or stop.reason in _ANNOUNCED or _region(stop) != _region(before):
        screen.line(*_where(session, stop))
    show_line(session, stop.location)
    if stop.returned is not None:
        number = session.debugger.remember(stop.returned)
        screen.line(
            "Value returned is ", (f"${number}", NAME), " = ", session.text_of(stop.returned)
        )
    for display in session.displays.values():
        show_display(session, display)


_BOUNDARIES: dict[Reason | None, str] = {
    Reason.START: "This is the work-item's first statement.",
    Reason.END: "The work-item has finished.",
}
_ANNOUNCED = (Reason.WATCH, Reason.FINISH)


def _focus(stop: Stop) -> tuple[object, ...]:
    return stop.launch, stop.work_item


def _region(stop: Stop) -> tuple[object, ...]:
    return stop.function, stop.location and stop.location.file


def _call(stop: Stop) -> str:
    return stop.message or stop.function or ""


def show_focus(session: Session, stop: Stop) -> None:
    if stop.work_item is None:
        return
    item = session.debugger.launch_info().geometry.show(stop.work_item)
    hits = "" if stop.hit_count is None else f"; {counted(stop.hit_count, 'work-item')} hit"
    session.screen.line((f"[Launch {stop.launch}, {stop.kernel}, work-item {item}{hits}]", QUIET))


def _show_change(session: Session, stop: Stop) -> None:
    if stop.breakpoint:
        session.screen.line((title(stop.breakpoint), "bold"), f": {stop.breakpoint.what}")
    for label, value in (("Old", stop.old), ("New", stop.new)):
        if value is not None:
            session.screen.line(f"{label} value = {session.text_of(value)}")


def _where(session: Session, stop: Stop) -> list[Piece]:
    # A kernel's arguments are long and never change, so only a helper's are shown.
    frames = [] if stop.reason is Reason.END else session.debugger.frames()
    if len(frames) > 1:
        return list(frame_heading(frames[0]))
    return [(stop.function or stop.kernel or "", FUNCTION), " at ", (str(stop.location), PLACE)]


def frame_heading(frame: Frame) -> Iterator[Piece]:
    yield frame.function, FUNCTION
    yield " ("
    for position, (variable, value) in enumerate(frame.arguments()):
        yield ", " if position else ""
        yield variable.name, NAME
        yield f"={_brief(value)}"
    yield ") at "
    yield str(frame.location), PLACE


def _brief(value: Value) -> str:
    if isinstance(value.type, Array | Record):
        return "..."
    return value.format().removeprefix(f"({value.type.name}) ")


def show_frame(session: Session, frame: Frame) -> None:
    session.screen.line(f"#{frame.index:<2} ", *frame_heading(frame))


def show_line(session: Session, location: Location) -> None:
    try:
        _, lines = session.debugger.source(location.file)
    except LanescopeError:
        lines = {}
    if location.line in lines:
        session.screen.source(lines, [location.line])
    else:
        session.screen.line((str(location), PLACE), ": the source of this line is not at hand")


def show_display(session: Session, display: Display) -> None:
    try:
        text = session.text_of(session.evaluate(display.expression), display.letter)
    except UnknownNameError:
        return  # Its variables belong to another scope.
    except ExpressionError as error:
        text = f"<{error}>"
    session.screen.line(f"{display.number}: ", (str(display), NAME), f" = {text}")
