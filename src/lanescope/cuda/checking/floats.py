"""Find the operation that makes a NaN or an infinity out of finite operands.

A mathematical function is judged as a whole, since it may use infinities on its way.
"""

from lanescope.cuda.checking.abi import Row
from lanescope.cuda.checking.body import Body, Call
from lanescope.cuda.checking.edits import FIRST, OTHER_TEST, SECOND, Edits, if_tested, report
from lanescope.cuda.checking.operations import Operations
from lanescope.cuda.checking.traits import Traits
from lanescope.cuda.names import demangle
from lanescope.cuda.ptx import Instruction
from lanescope.cuda.rewrite.accesses import Access
from lanescope.cuda.rewrite.code import BITS, SPARE, TEST

_EXPONENTS = {
    "f16": (0x7C00,),
    "bf16": (0x7F80,),
    "f32": (0x7F80_0000,),
    "f64": (0x7FF << 52,),
    "f16x2": (0x7C00, 0x7C00 << 16),
    "bf16x2": (0x7F80, 0x7F80 << 16),
}
_PATTERNS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "fma": "fma({}, {}, …)",
    "mad": "fma({}, {}, …)",
    "rcp": "1 / {}",
    "sqrt": "sqrt({})",
    "rsqrt": "rsqrt({})",
    "lg2": "log2({})",
    "ex2": "exp2({})",
    "cvt": "{} does not fit the narrower type",
}

Operand = tuple[str, str]
"""With its type."""


def is_mathematical(body: Body, traits: Traits) -> bool:
    """Whether it is a library's function from numbers to a number, or has no source."""
    if not body.subject.described.functions:
        return True
    if any(map(body.is_users, body.instructions)) or body.function.name in traits.impure:
        return False
    parameters = [each for each in body.accesses.values() if each.space == "param"]
    own = [each for each in parameters if each.base.startswith(body.function.name)]
    results = [each.type_name for each in parameters if each.base.startswith("func_retval")]
    has_pointer = any(each.type_name in ("u64", "b64") for each in own)
    return results in (["f32"], ["f64"]) and not has_pointer and any(map(_is_float, own))


def _is_float(access: Access) -> bool:
    return access.type_name in ("f32", "f64")


def check_floats(body: Body, mathematical: set[str], operations: Operations, edits: Edits) -> None:
    for at, instruction in body.instructions.items():
        call = body.calls.get(at)
        found = _of_call(call) if call and call.callee in mathematical else _of(instruction)
        if found is None:
            continue
        pattern, result, operands = found
        shown = [(name, type_.removesuffix("x2")) for name, type_ in operands[:2]]
        number = operations.add(pattern, *(type_ for _, type_ in shown))
        lines = edits.before[at]
        lines.append(f"mov.pred {OTHER_TEST}, 0;")
        for operand in operands:
            lines += _or_not_finite(body, operand, OTHER_TEST)
        lines.append(f"mov.b64 {SECOND}, 0;")
        for index, into in zip(range(len(shown)), (FIRST, SECOND), strict=False):
            lines += body.registers.widened(*operands[index], into)
        edits.after[at][:0] = [
            f"mov.pred {TEST}, 0;",
            *_or_not_finite(body, result, TEST),
            f"not.pred {OTHER_TEST}, {OTHER_TEST};",
            f"and.pred {TEST}, {TEST}, {OTHER_TEST};",
            *if_tested(report(body.place(at), Row.NAN, number, a=FIRST, b=SECOND)),
        ]


def _of(instruction: Instruction) -> tuple[str, Operand, list[Operand]] | None:
    types = [part for part in instruction.parts if part in _EXPONENTS]
    if instruction.opcode not in _PATTERNS or len(types) < 1 + (instruction.opcode == "cvt"):
        return None
    result, *operands = instruction.operands
    pattern = _PATTERNS[instruction.opcode]
    return pattern, (result, types[0]), [(each, types[-1]) for each in operands]


def _of_call(call: Call) -> tuple[str, Operand, list[Operand]] | None:
    results = list(call.loads.values())
    operands = [(each.values[0], each.type_name) for each in call.stores if _is_float(each)]
    if len(results) != 1 or not _is_float(results[0]) or not operands or call.callee is None:
        return None
    name = demangle(call.callee).rpartition("::")[2].replace("{", "").replace("}", "")
    arguments = ["{}" if _is_float(each) else "…" for each in call.stores[:2]]
    arguments += ["…"] * (len(call.stores) > 2)
    return f"{name}({', '.join(arguments)})", (results[0].values[0], results[0].type_name), operands


def _or_not_finite(body: Body, operand: Operand, test: str) -> list[str]:
    lines = body.registers.widened(*operand, BITS)
    for mask in _EXPONENTS[operand[1]]:
        lines.append(f"and.b64 {SPARE}, {BITS}, {mask:#x};")
        lines.append(f"setp.eq.or.u64 {test}, {SPARE}, {mask:#x}, {test};")
    return lines
