"""Find division by zero, signed overflow, and loops whose condition cannot be false."""

from lanescope.cuda.checking.abi import Row
from lanescope.cuda.checking.body import Body
from lanescope.cuda.checking.edits import FIRST, SECOND, Edits, if_tested, report
from lanescope.cuda.checking.operations import Operations
from lanescope.cuda.checking.signs import Signs
from lanescope.cuda.rewrite.code import TEMPORARY, TEST

_INTEGERS = ("s16", "u16", "s32", "u32", "s64", "u64")
_SIGNS = {"add": "+", "sub": "-", "neg": "-", "mul": "*", "div": "/", "rem": "%"}


def check_divisions(body: Body, operations: Operations, edits: Edits) -> None:
    for at, instruction in body.instructions.items():
        type_name = instruction.parts[-1]
        if instruction.opcode in ("div", "rem") and type_name in _INTEGERS:
            _, dividend, divisor = instruction.operands
            if not body.constant(divisor):
                number = operations.add(f"{{}} {_SIGNS[instruction.opcode]} 0", type_name)
                edits.before[at] += [
                    f"setp.eq.{type_name} {TEST}, {divisor}, 0;",
                    *if_tested(
                        *body.registers.widened(dividend, type_name, FIRST),
                        report(body.place(at), Row.DIVISION_BY_ZERO, number, a=FIRST),
                    ),
                ]


def check_overflows(body: Body, signs: Signs, operations: Operations, edits: Edits) -> None:
    for at, instruction in body.instructions.items():
        if not (body.is_users(at) and signs.is_signed(at)):
            continue
        opcode, type_name = instruction.opcode, instruction.parts[-1]
        a, b = ("0", *instruction.operands[1:])[-2:]
        number = operations.add(f"{{}} {_SIGNS[opcode]} {{}}", type_name, type_name)
        edits.before[at] += [
            *_test_overflow("sub" if opcode == "neg" else opcode, int(type_name[1:]), a, b),
            *if_tested(
                *body.registers.widened(a, type_name, FIRST),
                *body.registers.widened(b, type_name, SECOND),
                report(body.place(at), Row.OVERFLOW, number, a=FIRST, b=SECOND),
            ),
        ]


def _test_overflow(opcode: str, width: int, a: str, b: str) -> list[str]:
    low, other = f"{TEMPORARY[width]}0", f"{TEMPORARY[width]}1"
    if opcode == "mul":
        return [
            f"mul.lo.s{width} {low}, {a}, {b};",
            f"shr.s{width} {low}, {low}, {width - 1};",
            f"mul.hi.s{width} {other}, {a}, {b};",
            f"setp.ne.s{width} {TEST}, {low}, {other};",
        ]
    # The result has the other sign than `a`, though `b` pulled the same way as `a`.
    return [
        f"{opcode}.s{width} {low}, {a}, {b};",
        f"xor.b{width} {other}, {low if opcode == 'add' else a}, {b};",
        f"xor.b{width} {low}, {low}, {a};",
        f"and.b{width} {low}, {low}, {other};",
        f"setp.lt.s{width} {TEST}, {low}, 0;",
    ]


def check_loop_conditions(body: Body, operations: Operations, edits: Edits) -> None:
    """`k >= 0` with an unsigned `k`, as the first test of a loop or its last."""
    branches = {at: to for at in body.instructions if (to := body.outline.target(at)) is not None}
    loops = [range(to, at + 1) for at, to in branches.items() if to < at]
    for at, instruction in body.instructions.items():
        parts, operands = instruction.parts, instruction.operands
        if parts[:2] != ("setp", "ge") or not parts[-1].startswith("u") or not body.is_users(at):
            continue
        branch = next((each for each in branches if each > at), None)
        if branch is None or body.constant(operands[2]) != 0:
            continue
        test = body.instructions[branch].predicate or ""
        negation = body.definition(test)
        if test == operands[0]:
            is_endless = branches[branch] < at
        else:
            is_endless = (negation and negation.operands) == (test, operands[0]) and any(
                at in loop and branches[branch] not in loop
                for loop in loops
                if not any(loop.start <= each < at for each in branches)
            )
        if is_endless:
            source = body.definition(operands[1])
            held = body.variables.get(operands[1]) or body.variables.get(
                source.operands[-1] if source and source.opcode == "mov" else ""
            )
            name = held[0].name if held else "an unsigned value"
            number = operations.add(f"{name} >= 0 is always true")
            edits.before[at].append(report(body.place(at), Row.HANG, number))
