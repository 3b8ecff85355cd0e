"""Write pins into a text, and leave every line its number."""

from collections.abc import Iterable

from lanescope.cuda.pinning.model import Function, Group, Holding, Slot, Variable

_AT_RUN_TIME = "!__builtin_is_constant_evaluated()"


def with_pins(text: bytes, functions: Iterable[Function]) -> bytes:
    insertions = {
        (group.slot.offset, _insertion(function, group, group.slot)): None
        for function in functions
        for group in function.groups
        if group.slot is not None and pinnable(group)
    }
    pieces, start = [], 0
    for offset, insertion in sorted(insertions, key=lambda each: each[0]):
        pieces += [text[start:offset], insertion.encode()]
        start = offset
    return b"".join([*pieces, text[start:]])


def pinnable(group: Group) -> list[Variable]:
    return [variable for variable in group.variables if variable.holding != Holding.STATIC]


def _insertion(function: Function, group: Group, slot: Slot) -> str:
    code = " ".join(_pin(variable) for variable in pinnable(group))
    if slot.is_prefix:
        # This needs no closing brace, and its own `else` keeps a later one with its `if`.
        guard = f"{_AT_RUN_TIME} && " if function.is_constexpr else ""
        code = f"if ({guard}({{ {code} false; }})) {{}} else"
    elif function.is_constexpr:
        code = f"if ({_AT_RUN_TIME}) {{ {code} }}"
    if group.line == slot.line:
        return f" {code} "
    return f"\n#line {group.line}\n{code}\n#line {slot.line}\n"


def _pin(variable: Variable) -> str:
    is_this = variable.holding == Holding.THIS
    address = "this" if is_this else f"__builtin_addressof({variable.name})"
    pin = f'asm volatile("// lanescope pin" :: "l"({address}) : "memory");'
    return f"(({{ {pin} }}), ...);" if variable.holding == Holding.PACK else pin
