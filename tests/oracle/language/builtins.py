"""The built-in functions that generated kernels call (OpenCL C 1.2, section 6.12)."""

import math
import operator

from .arithmetic import convert
from .expressions import invoke, literal, span
from .types import UINT, ULONG, Vector

PURE = {"min": min, "max": max, "floor": lambda x: x if x == 0 else math.floor(x), "fabs": abs}
SPLITS = {
    "fract": lambda x: (min(x - math.floor(x), 1 - 2.0**-24), math.floor(x)),
    "modf": math.modf,
    "frexp": math.frexp,
}
ATOMICS = {
    "atomic_add": operator.add,
    "atomic_sub": operator.sub,
    "atomic_inc": lambda old: old + 1,
    "atomic_dec": lambda old: old - 1,
    "atomic_min": min,
    "atomic_max": max,
    "atomic_and": operator.and_,
    "atomic_or": operator.or_,
    "atomic_xor": operator.xor,
    "atomic_xchg": lambda old, new: new,
    "atomic_cmpxchg": lambda old, expected, new: new if old == expected else old,
}


def _by_lane(function, values):
    return tuple(map(function, *values)) if isinstance(values[0], tuple) else function(*values)


def pure(name, *arguments):
    type_ = arguments[0].type

    def meaning(item, *values):
        return convert(_by_lane(PURE[name], values), type_)

    return invoke(type_, name, arguments, meaning)


def conversion(type_, operand):
    return invoke(type_, f"convert_{type_.name}", [operand], lambda item, x: convert(x, type_))


def work_item_function(name, dimension):
    return invoke(ULONG, name, [literal(dimension)], lambda item, axis: item.ids[name][axis])


def barrier(flags):
    return invoke(None, "barrier", [literal(0, text=flags)], lambda item, _: item.wait())


def split(name, operand, pointer):
    """`fract` and its kin return one part of a number, and write the other through a pointer."""
    target = pointer.type.element

    def meaning(item, value, address):
        pairs = _by_lane(SPLITS[name], [value])
        result, other = zip(*pairs, strict=True) if isinstance(value, tuple) else pairs
        item.store(target, address.storage, span(address.offset, target), convert(other, target))
        return convert(result, operand.type)

    return invoke(operand.type, name, [operand, pointer], meaning)


def _packed_place(type_, index, address):
    size = type_.length * type_.element.size
    start = address.offset + index * size
    return address.storage, range(start, start + size)


def vload(length, index, pointer):
    type_ = Vector(pointer.type.element, length)

    def meaning(item, *where):
        return item.load(type_, *_packed_place(type_, *where))

    return invoke(type_, f"vload{length}", [index, pointer], meaning)


def vstore(vector, index, pointer):
    def meaning(item, value, *where):
        item.store(vector.type, *_packed_place(vector.type, *where), value)

    return invoke(None, f"vstore{vector.type.length}", [vector, index, pointer], meaning)


def exclusive_atomic(name, pointer, operands):
    """An atomic on a place that no other work-item touches, so that its result is certain."""
    type_ = pointer.type.element

    def meaning(item, address, *values):
        place = address.storage, span(address.offset, type_)
        old = item.load(type_, *place)
        item.store(type_, *place, convert(ATOMICS[name](old, *values), type_))
        return old

    return invoke(type_, name, [pointer, *operands], meaning)


def contended_atomic(name, pointer, operands):
    """An atomic on a shared `uint`. Its result depends on the order, so it has none here."""

    def meaning(item, address, *values):
        address.storage.update_atomically(
            address.offset, lambda old: convert(ATOMICS[name](old, *values), UINT)
        )

    return invoke(None, name, [pointer, *operands], meaning)
