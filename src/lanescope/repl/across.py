"""The summary that `across` prints."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.debugger.results import Across, Stop
from lanescope.expressions import Data, Value
from lanescope.expressions.layout import lane_name
from lanescope.repl.picture import draw, finite_span
from lanescope.repl.screen import NAME, Screen
from lanescope.symbols.types import Array, Record, Type, Vector
from lanescope.text import counted
from lanescope.trace.geometry import Geometry

_FEW_WORK_ITEMS = 16
_MOST_PARTS = 16


def show_across(screen: Screen, expression: str, result: Across, stop: Stop | None) -> None:
    geometry = result.geometry
    where = f" at {stop.location}" if stop and stop.location else ""
    visit = f", visit {result.visit + 1}" if result.visit else ""
    total = counted(geometry.count, "work-item")
    screen.line((expression, NAME), f"{where}{visit}: {result.type.name}, in {total}")
    shape = geometry.global_size[::-1]
    reached = result.reached.reshape(shape)
    lacking = (result.uninitialized | result.undefined | result.unknown).reshape(shape)
    values = result.values.reshape(*shape, *result.values.shape[geometry.dimensions :])
    parts = list(islice(_numbers_in(result.type, values), _MOST_PARTS + 1))
    rows = [
        (f"  {f'{label} {name}'.strip()}", text, _which(geometry, mask))
        for label, type_, numbers in parts[:_MOST_PARTS]
        for name, text, mask in _figures(numbers, reached, type_)
    ]
    if len(parts) > _MOST_PARTS:
        rows.append(("  ...", "", "name a member to see the rest"))
    rows += [(f"  {why}", "", _which(geometry, mask)) for why, mask in _gaps(result) if mask.any()]
    screen.table(rows)
    if result.undefined.any():
        screen.line("  (undefined: it divides by zero, or reads outside an array or buffer)")
    if result.unknown_reason:
        screen.line(f"  (unknown: {result.unknown_reason})")
    if geometry.count <= _FEW_WORK_ITEMS:
        _list(screen, result, values.reshape(geometry.count, -1))
    elif parts and reached.any():
        label, _, numbers = parts[0]
        z = stop.work_item[2] - geometry.offset[2] if stop and stop.work_item else 0
        plane = f"z = {z + geometry.offset[2]}" if shape[0] > 1 else ""
        if label or plane:
            screen.line(f"  the picture shows {' at '.join(filter(None, (label, plane)))}")
        draw(screen, numbers[z], reached[z], lacking[z], geometry.offset)
    if result.caveat:
        screen.notice(result.caveat)


def _gaps(result: Across) -> list[tuple[str, NDArray[np.bool_]]]:
    """Each reason for having no value, and the work-items that it applies to."""
    absent = ~(result.reached | result.uninitialized | result.undefined | result.unknown)
    return [
        ("uninitialized", result.uninitialized),
        ("undefined", result.undefined),
        ("unknown", np.broadcast_to(result.unknown, absent.shape)),
        ("not reached", absent),
    ]


def _numbers_in(
    type_: Type, values: NDArray[Any], label: str = ""
) -> Iterator[tuple[str, Type, NDArray[Any]]]:
    """Each lane, member or element that is one number, as an array indexed [z, y, x]."""
    match type_:
        case Vector():
            for lane in range(type_.lanes):
                yield f"{label}.{lane_name(type_, lane)}", type_.element, values[..., lane]
        case Record():
            for name in values.dtype.names or ():
                field = type_.member(name)
                assert field is not None
                yield from _numbers_in(field.type, values[name], f"{label}.{name}")
        case Array():
            for index in range(type_.length):
                yield from _numbers_in(type_.element, values[:, :, :, index], f"{label}[{index}]")
        case _:
            yield label, type_, values


def _figures(
    values: NDArray[Any], reached: NDArray[np.bool_], type_: Type
) -> Iterator[tuple[str, str, NDArray[np.bool_]]]:
    """A name, a value, and the work-items that have it."""
    for name, extreme in zip(("min", "max"), finite_span(values, reached) or (), strict=False):
        mask = reached & (values == extreme)
        # Taken from the work-item that is named, since 0 and -0 compare equal.
        yield name, _text(type_, values.flat[int(mask.argmax())]), mask
    for name, test in (("NaN", np.isnan), ("infinite", np.isinf)):
        if (mask := reached & test(values)).any():
            yield name, "", mask


def _text(type_: Type, numbers: Any) -> str:
    return Value(type_, Data.known(numbers.tobytes().ljust(type_.size, b"\0"))).format()


def _which(geometry: Geometry, mask: NDArray[np.bool_]) -> str:
    first = geometry.show(geometry.item_numbered(int(mask.argmax())))
    count = int(np.count_nonzero(mask))
    return f"at {first}" if count == 1 else f"in {count:,} work-items, first {first}"


def _list(screen: Screen, result: Across, values: NDArray[Any]) -> None:
    gaps = _gaps(result)
    rows = []
    for number, numbers in enumerate(values):
        missing = next((f"<{why}>" for why, mask in gaps if mask.flat[number]), None)
        item = result.geometry.show(result.geometry.item_numbered(number))
        rows.append((f"  {item}", missing or _text(result.type, numbers)))
    screen.table(rows)
