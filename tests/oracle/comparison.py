"""Hold all that the debugger shows at one stop against the interpreter's record of it."""

from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from .language.types import Address, Pointer, Scalar, leaves

TOTALS = Counter()
"""How many stops and values have been compared."""


@cache
def significant(type_):
    """The offsets of the bytes that hold numbers: neither padding nor pointers."""
    numbers = [(at, leaf) for _, at, leaf in leaves(type_) if isinstance(leaf, Scalar)]
    return sorted({at + byte for at, leaf in numbers for byte in range(leaf.size)})


def shown_bytes(value):
    """Each byte of the debugger's value, or the reason why it is not known."""
    data = value.data
    pairs = zip(data.raw.tolist(), data.gaps.tolist(), strict=True)
    return [data.reasons[gap - 1] if gap else byte for byte, gap in pairs]


def compare_bytes(value, type_, cells, may_be_unknown=(), unordered=()):
    shown = shown_bytes(value)
    assert len(shown) == len(cells), f"{len(shown)} bytes, not {len(cells)}"
    for at in significant(type_):
        wanted = "uninitialized" if cells[at] is None else cells[at]
        if shown[at] != wanted and at not in unordered:
            is_excused = str(shown[at]).startswith("unknown") and at in may_be_unknown
            assert is_excused, f"byte {at} is {shown[at]!r}, not {wanted!r}, in {value}"
    TOTALS["values"] += 1


def compare_layout(value, type_):
    """With the same layout, the same bytes are the same numbers."""
    shown = shown_bytes(value)
    for path, at, leaf in leaves(type_):
        part = value
        for key in path:
            part = part[key]
        assert part.place.offset - value.place.offset == at, f"{path} is misplaced"
        assert part.type.size == leaf.size, f"{path} is a {part.type.name}"
        if isinstance(leaf, Scalar) and part.is_known:
            number = np.frombuffer(bytes(shown[at : at + leaf.size]), "<" + leaf.code)[0]
            assert part.numpy() == number, f"{path} is {part}, not {number}"


def line_of(location):
    return Path(location.file).name, location.line


class Witness:
    """Follows the debugger through one work-item, and objects to anything that is not so."""

    def __init__(self, debugger, kernel, item, knows_shared_memory=True):
        self.debugger, self.kernel, self.item = debugger, kernel, item
        self._knows_shared_memory = knows_shared_memory
        self._laid_out = set()
        self._addresses = {}
        self._foreign = {
            name: kernel.execution.written_outside(item.group, name)
            for name in kernel.execution.final
        }

    def is_at(self, stop, index):
        """The debugger's stop is the work-item's stop of this index, and all its values are."""
        expected = self.item.stops[index]
        try:
            assert stop.work_item == self.item.global_id, f"the focus is on {stop.work_item}"
            assert line_of(stop.location) == expected.site.line, f"stopped at {stop.location}"
            self._compare(expected)
        except AssertionError as error:
            error.add_note(
                f"at {expected.site.line}, stop {index} of work-item {self.item.global_id}, "
                f"seed {self.kernel.seed}, size {self.kernel.size}"
            )
            raise
        TOTALS["stops"] += 1

    def _compare(self, expected):
        values = {}
        frames = self.debugger.frames()
        stack = [(frame.function, line_of(frame.location)) for frame in frames]
        wanted = [(frame.function.name, frame.site.line) for frame in expected.frames]
        assert stack == wanted, f"the stack is {stack}, not {wanted}"
        for frame, model in zip(frames, expected.frames, strict=True):
            values |= self._variables(frame, model)
        for name, storage in self.item.shared.items():
            if storage not in values and (value := self._memory(name, len(frames) - 1)):
                values[storage] = value
        for storage, value in values.items():
            try:
                self._compare_value(storage, expected, values)
            except AssertionError as error:
                error.add_note(f"in {storage.space} {storage.name} = {value}")
                raise

    def _variables(self, frame, model):
        # A stable sort keeps the order of variables of one name: innermost first.
        shown = sorted(frame.variables(), key=lambda pair: pair[0].name)
        innermost_first = reversed(model.storages)
        wanted = sorted(innermost_first, key=lambda variable: variable.name)
        listed = [(v.name, line_of(v.location), v.is_parameter) for v, _ in shown]
        declared = [(v.name, tuple(v.line), v.is_parameter) for v in wanted]
        assert listed == declared, f"{frame.function} differs in {set(listed) ^ set(declared)}"
        return {model.storages[v]: value for v, (_, value) in zip(wanted, shown, strict=True)}

    def _memory(self, name, kernel_frame):
        """A buffer, or a program's constant. None for a kernel's variable not yet in scope."""
        launch = self.kernel.launch
        variable = next((v for v in launch.statics if v.name == name), None)
        if variable is None:
            return self.debugger.read_buffer(name)
        if variable in launch.kernel.closing_brace.visible:
            return None
        return self.debugger.evaluate(name, frame=kernel_frame)

    def _compare_value(self, storage, expected, values):
        value, cells = values[storage], expected.cells[storage]
        if isinstance(storage.type, Pointer):
            self._compare_pointer(value, cells[0], values)
        elif storage.space == "private":
            compare_bytes(value, storage.type, cells)
        else:
            foreign = self._foreign.get(storage.name, set())
            # What an atomic finds depends on whose came first, so no one value is the right one.
            unordered = expected.contended.get(storage.name, set())
            unordered = unordered | (
                foreign & self.item.group.shared[storage.name].accesses.updated
            )
            is_known = self._knows_shared_memory or storage.space == "constant"
            excused = foreign if is_known else range(storage.type.size)
            compare_bytes(value, storage.type, cells, excused, unordered)
        if value.is_known and storage not in self._laid_out:
            compare_layout(value, storage.type)
            self._laid_out.add(storage)

    def _compare_pointer(self, value, target, values):
        TOTALS["values"] += 1
        if not isinstance(target, Address):
            assert value.reason == "uninitialized"
            return
        assert value.is_known, f"the pointer is {value.reason}"
        start = int(value.numpy()) - target.offset
        assert self._addresses.setdefault(target.storage, start) == start, "its target has moved"
        if target.offset < target.storage.type.size and target.storage in values:
            place, pointee = values[target.storage].place, value.pointees.get(0)
            shown = pointee and (pointee.place.storage, pointee.place.offset - place.offset)
            assert shown == (place.storage, target.offset), (
                f"it should point to byte {target.offset} of {target.storage.name}"
            )
