"""Find barriers that only some threads of a block reach."""

from dataclasses import replace

from lanescope.cuda.checking.body import Body
from lanescope.cuda.checking.edits import STATE, Edits
from lanescope.cuda.checking.traits import is_block_barrier
from lanescope.cuda.ptx import Instruction

LEAVE = f"call __ls_leave, ({STATE});"


def check_barriers(body: Body, edits: Edits) -> None:
    for at, instruction in body.instructions.items():
        if is_block_barrier(instruction):
            edits.before[at].append(f"call __ls_muster, ({STATE}, {body.place(at)});")
        elif instruction.opcode == "exit":
            edits.before[at].append(LEAVE)
    if body.function.is_entry:
        edits.epilogue.append(LEAVE)


def unaligned(instruction: Instruction) -> Instruction:
    """`bar` is undefined where a warp has split, which is just what is being looked for."""
    if not is_block_barrier(instruction):
        return instruction
    rest = (part for part in instruction.parts[1:] if part != "aligned")
    return replace(instruction, parts=("barrier", *rest))
