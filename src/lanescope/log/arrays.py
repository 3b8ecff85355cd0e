"""The records of one message as a structured array, each argument in its own type."""

import numpy as np
from numpy.typing import NDArray

from lanescope.errors import LanescopeError
from lanescope.log.stored import StoredLog
from lanescope.log.table import NOWHERE
from lanescope.symbols.messages import Message, Slot
from lanescope.text import printable
from lanescope.trace.ring import FIRST_ARGUMENT, HEAD, X_BITS, YZ, Words, in_chunks

_WORK_ITEM = [("x", np.dtype("<u8")), ("y", np.dtype("<u4")), ("z", np.dtype("<u4"))]


def typed_array(log: StoredLog, where: str | int | None) -> NDArray[np.void]:
    present = {number: log.messages[number] for number, _ in sorted(log.records.shapes)}
    if not present:
        return np.empty(0, _WORK_ITEM)
    numbers = _chosen(present, where)
    message, rows = present[numbers[0]], log.records.rows
    if message.words > rows.shape[1] - FIRST_ARGUMENT:
        raise LanescopeError(
            f"the arguments of {_describe(message)} did not fit in their records; "
            f"make the ring with words={message.words}"
        )
    if len(numbers) < len(present):
        rows = rows[np.isin(log.records.messages, numbers)]
    fields = [(f"arg{n}", _type_of(slot)) for n, slot in enumerate(message.slots)]
    array = np.empty(len(rows), np.dtype([*_WORK_ITEM, *fields], align=True))
    in_chunks(len(rows), lambda part: _fill(array[part], rows[part], message))
    return array


def _chosen(present: dict[int, Message], where: str | int | None) -> list[int]:
    """The numbers of the messages that match, which must be alike but for their place."""
    numbers = [number for number, message in present.items() if _matches(message, where)]
    kinds = {(present[number].format, present[number].slots) for number in numbers}
    if len(kinds) == 1 and present[numbers[0]].location is not NOWHERE:
        return numbers
    known = "".join(f"\n  {_describe(message)}" for message in present.values())
    raise LanescopeError(
        f"choose one message, by its line, FILE:LINE or format; the ring has records of:{known}"
    )


def _matches(message: Message, where: str | int | None) -> bool:
    place, text = message.location, message.format.decode(errors="backslashreplace")
    return where in (None, place.line, str(place), f"{place.file}:{place.line}", text)


def _describe(message: Message) -> str:
    return printable(f"{message.location} {message.format.decode(errors='replace')!r}")


def _type_of(slot: Slot) -> np.dtype[np.generic]:
    if slot.kind == "string":
        return np.dtype(f"S{8 * slot.words}")
    lane = np.dtype(f"<{ {'signed': 'i', 'float': 'f'}.get(slot.kind, 'u') }{slot.size}")
    return lane if slot.lanes == 1 else np.dtype((lane, slot.lanes))


def _fill(array: NDArray[np.void], rows: Words, message: Message) -> None:
    np.bitwise_and(rows[:, HEAD], np.uint64(2**X_BITS - 1), out=array["x"])
    halves = rows.view("<u4")
    array["y"], array["z"] = halves[:, 2 * YZ], halves[:, 2 * YZ + 1]
    start = FIRST_ARGUMENT
    for number, slot in enumerate(message.slots):
        column = array[f"arg{number}"]
        # A lane's value is the start of its word.
        values = rows[:, start : start + slot.words].view(column.dtype)[:, :: 8 // slot.size]
        column[...] = values if column.ndim > 1 else values[:, 0]
        start += slot.words
