"""Where the parts of a type lie, and how NumPy sees them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.expressions.lanes import element_of
from lanescope.symbols.types import Array, Field, Opaque, Record, Type, Vector


def named_fields(record: Record) -> Iterator[Field]:
    """A record's members, with those of its anonymous members in their place."""
    for field in record.fields:
        if field.name:
            yield field
        elif isinstance(field.type, Record):
            for inner in named_fields(field.type):
                yield Field(inner.name, inner.type, field.offset + inner.offset)


def lane_name(vector: Vector, lane: int) -> str:
    return "xyzw"[lane] if vector.lanes <= 4 else f"s{lane:x}"


def significant_bytes(type_: Type) -> NDArray[np.bool_]:
    """For each byte, whether it is part of the value and not padding."""
    if isinstance(type_, Array):
        return np.tile(significant_bytes(type_.element), type_.length)
    mask = np.zeros(type_.size, np.bool_)
    if isinstance(type_, Record):
        for field in type_.fields:
            mask[field.offset : field.offset + field.type.size] |= significant_bytes(field.type)
    elif isinstance(type_, Vector):
        mask[: type_.lanes * type_.element.size] = True
    elif not isinstance(type_, Opaque):
        mask[:] = True
    return mask


def numpy_dtype(type_: Type) -> np.dtype[Any]:
    """A dtype of the type's size. Three lanes have a fourth for padding, except as a member."""
    match type_:
        case Vector():
            return np.dtype((type_.element.dtype, (type_.size // type_.element.size,)))
        case Array():
            element = numpy_dtype(type_.element)
            return np.dtype((element.base, (type_.length, *element.shape)))
        case Record():
            fields = list(named_fields(type_))
            return np.dtype(
                {
                    "names": [field.name for field in fields],
                    "formats": [_member_dtype(field.type) for field in fields],
                    "offsets": [field.offset for field in fields],
                    "itemsize": type_.size,
                }
            )
        case Opaque():
            return np.dtype(f"V{type_.size}")
    return np.dtype(element_of(type_).dtype)


def _member_dtype(type_: Type) -> np.dtype[Any]:
    if isinstance(type_, Vector):
        return np.dtype((type_.element.dtype, (type_.lanes,)))
    return numpy_dtype(type_)


def innermost(type_: Type) -> Type:
    """The element of an array of any number of dimensions; any other type itself."""
    while isinstance(type_, Array):
        type_ = type_.element
    return type_
