"""What cannot be checked in a kernel, or was not in a run, in a sentence for each."""

from collections.abc import Iterator

from lanescope.cuda.checking.abi import Note
from lanescope.cuda.checking.program import CheckedProgram
from lanescope.trace.faults import FaultKind

_NOTES = {
    Note.UNKNOWN_MEMORY: "accesses to memory that is no variable or allocation of the launch, "
    "such as the device's heap, were not checked",
    Note.FENCED: "some accesses were taken to be ordered by a fence and an atomic or volatile "
    "flag; whether it is the right flag was not checked",
    Note.MANY_BARRIERS: "a block passed more barriers than the shadow can count, and its later "
    "accesses were not checked for races",
    Note.MANY_MEETINGS: "a warp synchronised more often between two barriers than the shadow can "
    "count, and later races among its own lanes were not looked for",
}
_NEED_ALL_WRITES = (FaultKind.RACE, FaultKind.UNINITIALIZED)
_NEED_WHOLE_BARRIERS = (FaultKind.RACE, FaultKind.BARRIER_DIVERGENCE)


def possible(
    program: CheckedProgram, kinds: frozenset[FaultKind]
) -> tuple[frozenset[FaultKind], list[str]]:
    """The kinds that can be checked, and the gaps that are known before a run."""
    traits, gaps = program.traits, []
    if traits.unfollowed:
        uses = f"the kernel uses {', '.join(traits.unfollowed)}"
        gaps.append(f"{uses}, whose accesses were not checked")
        gaps += [f"{kind} was not checked: {uses}" for kind in _NEED_ALL_WRITES if kind in kinds]
        kinds -= {*_NEED_ALL_WRITES}
    if traits.has_partial_barriers:
        uses = "the kernel has barriers for a part of a block, or for a cluster"
        gaps += [
            f"{kind} was not checked: {uses}" for kind in _NEED_WHOLE_BARRIERS if kind in kinds
        ]
        kinds -= {*_NEED_WHOLE_BARRIERS}
    if program.is_as_compiled and kinds & {FaultKind.UNINITIALIZED, FaultKind.OVERFLOW}:
        gaps.append(
            "uninitialized reads and overflows are missed where nvcc has dropped or merged "
            "variables; `lanescope nvcc` keeps them"
        )
    return kinds, gaps


def noted(notes: Note) -> Iterator[str]:
    return (sentence for note, sentence in _NOTES.items() if note in notes)
