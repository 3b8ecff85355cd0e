"""printf's formats (OpenCL C 1.2, section 6.12.13; C99, section 7.19.6.1), applied to records."""

import ctypes
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat

import numpy as np

from lanescope.errors import ExpressionError
from lanescope.symbols.messages import Message, Slot
from lanescope.text import counted
from lanescope.trace.ring import Words

_CONVERSION = re.compile(
    rb"%(?P<flags>[-+ #0]*)(?P<width>\*|[1-9]\d{0,2})?(?:\.(?P<precision>\*|\d{0,3}))?"
    rb"(?:v(?P<lanes>2|3|4|8|16))?(?P<length>hh|hl|h|ll|l|z|t|j)?(?P<letter>[diouxXfFeEgGaAcsp%])"
)
_SIZES = {"hh": 1, "h": 2, "hl": 4, "l": 8, "ll": 8, "z": 8, "t": 8, "j": 8}
_WIDEST = 999
_GAPS = (None, "<uninitialized>", "<no value>", "<no value>")


@dataclass(frozen=True)
class Conversion:
    text: str
    flags: str
    width: str
    precision: str | None
    lanes: int
    size: int | None
    """As the length modifier gives it."""
    letter: str

    @property
    def is_float(self) -> bool:
        return self.letter in "fFeEgGaA"

    @property
    def stars(self) -> int:
        """How many arguments come before its own, for a width and a precision."""
        return [self.width, self.precision].count("*")

    def misfit(self, slot: Slot) -> str | None:
        """What it wants instead, if it cannot show such an argument."""
        if self.letter in "sp":
            wanted = "string" if self.letter == "s" else "pointer"
            return None if slot.kind == wanted else f"a {wanted}"
        noun = "floating-point number" if self.is_float else "integer"
        fits = slot.kind in (("float",) if self.is_float else ("signed", "unsigned"))
        if self.lanes == 1:
            return None if fits and slot.lanes == 1 else f"one {noun}"
        size = f" of {counted(self.size, 'byte')}" if self.size else ""
        fits &= slot.lanes == self.lanes and self.size in (None, slot.size)
        return None if fits else f"a vector of {self.lanes} {noun}s{size}"


def parse_format(text: bytes, *, strict: bool = False) -> list[bytes | Conversion]:
    """Unless it is `strict`, a `%` that starts no conversion stands for itself."""
    pieces: list[bytes | Conversion] = []
    start = 0
    for match in [*_CONVERSION.finditer(text), None]:
        plain = text[start : match.start() if match else None]
        if strict and b"%" in plain:
            rest = plain[plain.index(b"%") :].split()[0].decode(errors="replace")
            raise ExpressionError(f"`{rest}` in the format is no conversion; `%%` gives a `%`")
        pieces.append(plain)
        if match is not None:
            pieces.append(b"%" if match["letter"] == b"%" else _conversion(match))
            start = match.end()
    return pieces


def conversions_in(text: bytes, *, strict: bool = False) -> list[Conversion]:
    return [each for each in parse_format(text, strict=strict) if isinstance(each, Conversion)]


def _conversion(match: re.Match[bytes]) -> Conversion:
    parts = {name: part.decode() for name, part in match.groupdict(b"").items()}
    precision = None if match["precision"] is None else parts["precision"]
    shape = int(parts["lanes"] or 1), _SIZES.get(parts["length"])
    text = match[0].decode()
    return Conversion(text, parts["flags"], parts["width"], precision, *shape, parts["letter"])


def render(message: Message, arguments: Words) -> list[str]:
    """The text of each record of one message, without its last newline."""
    columns: list[Sequence[str]] = []
    waiting = list(_slots(message, arguments))[::-1]
    for piece in parse_format(message.format):
        if isinstance(piece, bytes):
            columns.append([piece.decode(errors="backslashreplace")] * len(arguments))
        elif len(waiting) <= piece.stars:
            columns.append([f"<{piece.text} has no argument>"] * len(arguments))
        else:
            stars = [waiting.pop()[2][:, 0].astype("<i4").tolist() for _ in range(piece.stars)]
            number, slot, words = waiting.pop()
            columns.append(texts := _column(piece, slot, words, stars))
            if message.has_gaps:
                gaps = arguments[:, 0] >> 2 * number & 3
                for row in np.flatnonzero(gaps).tolist():
                    texts[row] = str(_GAPS[gaps[row]])
    return ["".join(parts).removesuffix("\n") for parts in zip(*columns, strict=True)]


def values_of(slot: Slot, words: Words) -> np.ndarray:
    """The numbers in a slot's words, in their own type."""
    letter = {"signed": "i", "float": "f"}.get(slot.kind, "u")
    return words.astype(f"<u{slot.size}").view(f"<{letter}{slot.size}")


def _slots(message: Message, arguments: Words) -> Iterator[tuple[int, Slot, Words]]:
    start = int(message.has_gaps)
    for number, slot in enumerate(message.slots):
        yield number, slot, arguments[:, start : start + slot.words]
        start += slot.words


def _column(conversion: Conversion, slot: Slot, words: Words, stars: list[list[int]]) -> list[str]:
    if wanted := conversion.misfit(slot):
        given = ["a string"] * len(words)
        if slot.kind != "string":
            given = [",".join(map(str, lanes)) for lanes in values_of(slot, words)]
        return [f"<{conversion.text} wants {wanted}, not {each}>" for each in given]
    if slot.kind == "string":
        return _through_libc(conversion, "s", _strings(slot, words), stars)
    if conversion.letter == "c":  # snprintf would stop at a zero.
        letters = (bytes([byte]) for byte in words[:, 0].astype(np.uint8).tolist())
        padding = f"%{conversion.flags}{conversion.width.strip('*')}s"
        return [padding % letter.decode(errors="backslashreplace") for letter in letters]
    numbers = values_of(slot, words)
    if not conversion.is_float:
        size = conversion.size or max(slot.size, 4)  # A long under `%d` keeps all its digits.
        numbers = numbers.astype(f"{'i' if conversion.letter in 'di' else 'u'}{size}")
    lanes = [_numbers(conversion, lane.tolist(), stars) for lane in numbers.T]
    return lanes[0] if len(lanes) == 1 else list(map(",".join, zip(*lanes, strict=True)))


def _strings(slot: Slot, words: Words) -> list[bytes]:
    if slot.literal is not None:
        return [slot.literal] * len(words)
    parts = (row.tobytes().partition(b"\0") for row in words)
    return [text if end else text + "…".encode() for text, end, _ in parts]


def _numbers(conversion: Conversion, numbers: list[float], stars: list[list[int]]) -> list[str]:
    letter, precision = conversion.letter, conversion.precision
    if letter == "p":
        return [f"{number:#x}" for number in numbers]
    is_plain = letter in "feg" or (letter in "diuxX" and precision is None)
    if is_plain and not conversion.flags and not stars:  # Python agrees here, and is faster.
        pattern = f"%{conversion.width}{'' if precision is None else '.' + precision}{letter}"
        return [pattern % number for number in numbers]
    if conversion.is_float:
        return _through_libc(conversion, letter, list(map(ctypes.c_double, numbers)), stars)
    words = [ctypes.c_ulonglong(int(number)) for number in numbers]
    return _through_libc(conversion, f"ll{letter}", words, stars)


def _through_libc(
    conversion: Conversion, ending: str, values: Sequence[object], stars: list[list[int]]
) -> list[str]:
    precision = "" if conversion.precision is None else f".{conversion.precision}"
    pattern = f"%{conversion.flags}{conversion.width}{precision}{ending}".encode()
    longest = max((len(each) for each in values if isinstance(each, bytes)), default=0)
    room, texts = ctypes.create_string_buffer(2 * _WIDEST + longest), []
    given = zip(*np.clip(stars, -_WIDEST, _WIDEST).tolist(), strict=True) if stars else repeat(())
    for value, sizes in zip(values, given, strict=False):
        _libc().snprintf(room, ctypes.c_size_t(len(room)), pattern, *sizes, value)
        texts.append(room.value.decode(errors="backslashreplace"))
    return texts


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def render_all(messages: Sequence[Message], numbers: Words, arguments: Words) -> list[str]:
    """The text of each record, where `numbers` says which message it has."""
    texts = np.empty(len(numbers), object)
    for number in np.unique(numbers).tolist():
        rows = np.flatnonzero(numbers == number)
        texts[rows] = render(messages[number], arguments[rows])
    return list(texts)
