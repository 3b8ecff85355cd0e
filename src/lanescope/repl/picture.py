"""A plane of values as a small picture of characters, which colour only adds to.

Where a character stands for several work-items, it shows the most unusual of them. An average would
hide the one wrong pixel that the user is looking for.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.repl.screen import QUIET, Piece, Screen
from lanescope.text import extent
from lanescope.trace.geometry import Triple

_COLUMNS, _ROWS = 64, 16
_RAMP = ".:-=+*#%@"
_COLOURS = (27, 33, 38, 43, 77, 148, 184, 214, 208)
_NOT_FINITE, _NO_VALUE, _NOT_REACHED = "!", "?", " "
_STYLES = {
    **{letter: f"color({colour})" for letter, colour in zip(_RAMP, _COLOURS, strict=True)},
    _NOT_FINITE: "bold reverse red",
    _NO_VALUE: "magenta",
    _NOT_REACHED: "",
}
_MEANINGS = {
    _NOT_FINITE: "! NaN or infinite",
    _NO_VALUE: "? no value",
    _NOT_REACHED: "blank: not reached",
}


def draw(
    screen: Screen,
    values: NDArray[Any],
    reached: NDArray[np.bool_],
    lacking: NDArray[np.bool_],
    offset: Triple,
) -> None:
    """The arrays are indexed [y, x]. A single row is wrapped, like text."""
    height, width = values.shape
    columns = _COLUMNS if screen.width >= _COLUMNS + 14 else _COLUMNS // 2
    down = -(-height // _ROWS)
    along = -(-width // (columns * (_ROWS // 2 if height == 1 else 1)))
    finite = reached & np.isfinite(values)
    levels = _levels(values, finite)
    letters = np.array(list(_RAMP))[_most_unusual(levels, finite, down, along)]
    for letter, mask in (
        (_NOT_REACHED, ~_reduce(np.logical_or, reached, down, along)),
        (_NO_VALUE, _reduce(np.logical_or, lacking, down, along)),
        (_NOT_FINITE, _reduce(np.logical_or, reached & ~finite, down, along)),
    ):
        letters[mask] = letter
    if height == 1:
        starts = range(0, letters.shape[1], columns)
        rows = {f"x = {offset[0] + x * along}": letters[0, x : x + columns] for x in starts}
    else:
        rows = {f"y = {offset[1] + y * down}": row for y, row in enumerate(letters)}
    margin = max(map(len, rows))
    for label, row in rows.items():
        cells: list[Piece] = [(str(letter), _STYLES[letter]) for letter in row]
        screen.line((f"  {label:{margin}} |", QUIET), *cells, ("|", QUIET))
    legend = [f"low {_RAMP} high", *(text for key, text in _MEANINGS.items() if key in letters)]
    if down * along > 1:
        legend.append(
            f"a character is {extent([along] if height == 1 else [along, down])} work-items"
        )
    screen.line((f"  {'; '.join(legend)}", QUIET))


def _levels(values: NDArray[Any], finite: NDArray[np.bool_]) -> NDArray[np.int8]:
    """Each value's place on the ramp."""
    if not finite.any():
        return np.zeros(values.shape, np.int8)
    low, high = values[finite].min(), values[finite].max()
    known = np.where(finite, values, low)
    if values.dtype.kind == "f":
        # Halved, because the span of two doubles may be more than a double holds.
        rise, span = known.astype(np.float64) / 2 - float(low) / 2, float(high) / 2 - float(low) / 2
    else:
        rise, span = known.astype(np.uint64) - low.astype(np.uint64), int(high) - int(low)
    levels: NDArray[np.int8] = np.rint(rise / float(span or 1) * (len(_RAMP) - 1)).astype(np.int8)
    return levels


def _most_unusual(
    levels: NDArray[np.int8], finite: NDArray[np.bool_], down: int, along: int
) -> NDArray[np.int8]:
    """Of each cell's lowest and highest level, the one that is further from the cell's mean."""
    lowest = _reduce(np.minimum, np.where(finite, levels, len(_RAMP) - 1), down, along)
    highest = _reduce(np.maximum, levels, down, along)
    total = _reduce(np.add, levels, down, along)
    count = _reduce(np.add, finite, down, along)
    return np.where(2 * total > (lowest + highest) * count, lowest, highest)


def _reduce(operation: np.ufunc, plane: NDArray[Any], down: int, along: int) -> NDArray[Any]:
    for axis, step in enumerate((down, along)):
        plane = operation.reduceat(plane, np.arange(0, plane.shape[axis], step), axis)
    return plane
