"""The names and element types through which a launch sees each of its memories."""

from dataclasses import dataclass

from lanescope.capture.model import BufferArgument, ImageArgument, Launch
from lanescope.symbols import types
from lanescope.symbols.types import Array, Type
from lanescope.trace.layout import Layout

# By cl_channel_type. The packed types count as one integer.
_CHANNELS = {
    **dict.fromkeys((0x10D0, 0x10D7), types.CHAR),
    **dict.fromkeys((0x10D1, 0x10D8), types.SHORT),
    **dict.fromkeys((0x10D2, 0x10DA), types.UCHAR),
    **dict.fromkeys((0x10D3, 0x10D4, 0x10D5, 0x10DB), types.USHORT),
    **dict.fromkeys((0x10D6, 0x10DC, 0x10DF, 0x10E0), types.UINT),
    0x10D9: types.INT,
    0x10DD: types.HALF,
    0x10DE: types.FLOAT,
}


@dataclass(frozen=True)
class View:
    """`size` bytes of a memory, from `offset`, as an array."""

    name: str
    element: Type
    offset: int
    size: int


def views_of(launch: Launch, layout: Layout | None, memory: int) -> list[View]:
    """With no layout, buffers are bytes and arguments have numbers for names."""
    views = [
        View(region.name, _element(region.type), region.offset, region.size)
        for region in (layout.regions if layout else [])
        if region.memory == memory
    ]
    images = []
    for position, argument in enumerate(launch.arguments):
        if isinstance(argument, ImageArgument) and argument.memory == memory:
            channel = _CHANNELS.get(argument.layout.channel_type, types.UCHAR)
            size = launch.memory[memory].size - argument.offset
            images.append(View(_name(layout, position), channel, argument.offset, size))
        elif isinstance(argument, BufferArgument) and argument.memory == memory and not layout:
            views.append(View(_name(layout, position), types.UCHAR, argument.offset, argument.size))
    return views or images


def _element(type_: Type) -> Type:
    while isinstance(type_, Array):
        type_ = type_.element
    return types.UCHAR if isinstance(type_, types.Opaque) or not type_.size else type_


def _name(layout: Layout | None, position: int) -> str:
    if layout is None:
        return f"the bytes of argument {position}"
    symbols = layout.symbols
    return symbols.variables[symbols.functions[symbols.kernel].parameters[position]].name
