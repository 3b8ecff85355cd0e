"""A stop, in the words of the `stopped` event."""

from lanescope.dap.wire import Json
from lanescope.debugger import Reason, Stop
from lanescope.text import counted

_REASONS = {
    Reason.BREAKPOINT: "breakpoint",
    Reason.WATCH: "data breakpoint",
    Reason.FAULT: "exception",
    Reason.CALL: "breakpoint",
}
_EDGES = {
    Reason.START: "This is the work-item's first statement.",
    Reason.END: "The work-item has finished.",
}


def stopped(stop: Stop, is_function: bool) -> Json:
    body = {"reason": "function breakpoint" if is_function else _REASONS.get(stop.reason, "step")}
    if remark := remark_on(stop):
        body["description"] = remark.partition("\n")[0]
    if stop.reason is Reason.FAULT and stop.message:
        body["text"] = stop.message
    return body


def remark_on(stop: Stop) -> str | None:
    """What the editor's own view of a stop would not show."""
    if stop.reason is Reason.WATCH and stop.breakpoint:
        return f"{stop.breakpoint.what}: {stop.old} → {stop.new}\n{stop.message}"
    if stop.hit_count is not None and not stop.message:
        hit = counted(stop.hit_count, "work-item")
        return f"Launch {stop.launch}, {stop.kernel}: {hit} hit {stop.location}"
    return stop.message or _EDGES.get(stop.reason)
