"""Drive the debugger through a generated kernel."""

import lanescope

from .comparison import Witness
from .device import context


def device_name():
    return context().devices[0].name


def open_debugger(capture):
    return lanescope.Debugger(capture, device=device_name())


def go_to(debugger, item, index=0):
    """Take the focus to a work-item's stop."""
    debugger.start()
    stop = debugger.focus(item.global_id)
    for _ in range(index):
        stop = debugger.step_statement()
    return stop


def walk_both_ways(debugger, kernel, item):
    witness = Witness(debugger, kernel, item)
    stop = go_to(debugger, item)
    for index in range(len(item.stops)):
        witness.is_at(stop, index)
        stop = debugger.step_statement()
    # The last stop is a `return` or a brace, which changes nothing, so the end is the same moment.
    assert stop.reason == "end"
    witness.is_at(stop, len(item.stops) - 1)
    for index in reversed(range(len(item.stops) - 1)):
        witness.is_at(debugger.step_statement(reverse=True), index)
    stop = debugger.step_statement(reverse=True)
    assert stop.reason == "start"
    witness.is_at(stop, 0)


def walk_in_strides(witness, stride=5):
    stop = go_to(witness.debugger, witness.item)
    for index in range(len(witness.item.stops)):
        if index % stride == 0:
            witness.is_at(stop, index)
        stop = witness.debugger.step_statement()
    assert stop.reason == "end"
    witness.is_at(stop, -1)
