"""Write pins into a text, and leave every line its number."""

from collections.abc import Iterable, Iterator

from lanescope.cuda.pinning.model import Function, Group, Holding, Slot, Variable

# The declaration marks a pin in a binary's PTX too, where fatbinary has removed the comments.
_PTX = "{ .reg .pred %%lanescope_pin; }"
_HIDDEN = "__lanescope_"


def with_pins(text: bytes, functions: Iterable[Function], *, is_gnu: bool = True) -> bytes:
    """`is_gnu` says whether the compiler has statement expressions, which NVRTC lacks."""
    insertions = [each for function in functions for each in _insertions(function, is_gnu)]
    pieces, start = [], 0
    for offset, insertion in sorted(insertions, key=lambda each: each[0]):
        pieces += [text[start:offset], insertion.encode()]
        start = offset
    return b"".join([*pieces, text[start:]])


def _insertions(function: Function, is_gnu: bool) -> Iterator[tuple[int, str]]:
    yield from ((start, " { ") for start, _ in function.new_blocks)
    for group in function.groups:
        if group.slot is None or not group.pinnable:
            continue
        is_expression = group.slot.is_prefix or any(
            variable.holding == Holding.PACK for variable in group.variables
        )
        # Before C++20, `asm` makes a function unfit for constants.
        can_use_asm = not function.is_constexpr and (is_gnu or not is_expression)
        code = _code(group, group.slot, can_use_asm)
        if group.line != group.slot.line:
            code = f"\n#line {group.line}\n{code}\n#line {group.slot.line}\n"
        yield group.slot.offset, f" {code} "
        yield from ((variable.offset, _HIDDEN) for variable in _bindings(group))
    yield from ((end, " } ") for _, end in function.new_blocks)


def _code(group: Group, slot: Slot, can_use_asm: bool) -> str:
    # nvcc describes no structured binding, so each is renamed, and a reference takes its name.
    # Taking the address refuses a bit-field, of which a reference would hold a stale copy.
    references = [
        f"auto &{each.name} = *__builtin_addressof({_HIDDEN}{each.name});"
        for each in _bindings(group)
    ]
    pins = [_pin(variable, can_use_asm) for variable in group.pinnable]
    if not slot.is_prefix:
        return " ".join([*references, *(f"{pin};" for pin in pins)])
    # A prefix needs no closing brace, and its own `else` keeps a later one with its `if`.
    condition = f"({{ {'; '.join(pins)}; false; }})" if can_use_asm else f"{', '.join(pins)}, false"
    heads = [*(f"{reference} false" for reference in references), condition]
    return " ".join(f"if ({head}) {{}} else" for head in heads)


def _pin(variable: Variable, can_use_asm: bool) -> str:
    is_this = variable.holding == Holding.THIS
    address = "this" if is_this else f"__builtin_addressof({variable.name})"
    if not can_use_asm:
        # An assumption about the address keeps it too.
        assumption = f"__builtin_assume({address} != nullptr)"
        pin = expression = f"((void)(__builtin_is_constant_evaluated() || ({assumption}, true)))"
    else:
        pin = f'asm volatile("{_PTX}" :: "l"({address}) : "memory")'
        expression = f"({{ {pin}; }})"
    return f"({expression}, ...)" if variable.holding == Holding.PACK else pin


def _bindings(group: Group) -> list[Variable]:
    return [variable for variable in group.variables if variable.holding == Holding.BINDING]
