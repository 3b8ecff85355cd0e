"""The oracle itself: the device computes what it computes, and its kernels hold every construct."""

import pytest

from .device import disagreement
from .generator.kernels import HELPER_HEADER, generate
from .selection import USUAL_SEEDS, walked_items

CONSTRUCTS = {
    "functions": "nested call; call in a condition; call in an expression; early return; "
    "struct parameter; struct result; vector parameter; vector result",
    "preprocessor": "object-like macro; function-like macro; statement macro; "
    "macro that defines a function; -D option; #if",
    "scalars": "bool; char; uchar; short; ushort; int; uint; long; ulong; float; enum",
    "aggregates": "padded struct; nested struct; struct with an array; struct assigned whole; "
    "union; array; 2-D array; initialiser list; ->",
    "vectors": "vector; 3-lane vector; .xyzw; .sN; .lo; .hi; .even; swizzle store; vload; vstore",
    "pointers": "pointer to private memory; pointer to local memory; pointer to global memory; "
    "pointer to constant memory; pointer to a pointer; pointer incremented; pointer reassigned; "
    "write through a pointer; write to a caller's variable",
    "memory": "local array; local argument; read of constant memory; write to local memory; "
    "write to global memory; another work-item's local data; another work-item's global data",
    "declarations": "several declarators; assigned after its declaration",
    "effects": "++; --; compound assignment; side effect inside an expression; "
    "side effect under &&; side effect under ||; side effect under ?:; side effect under a comma",
    "loops": "for; for (;;); for with an expression; while; do; break; continue",
    "branches": "if; case; default; fall-through",
    "goto": "goto forwards; goto backwards; goto into a block; goto past a declaration",
    "barriers": "barrier; barrier in a loop; barrier in a helper; barrier under a condition",
    "atomics": "local atomic; global atomic; result of an atomic",
    "builtins that write": "fract; modf; frexp",
}


@pytest.fixture(scope="module")
def usual():
    return [generate(seed) for seed in USUAL_SEEDS]


@pytest.fixture(scope="module")
def items(usual):
    return [item for kernel in usual for item in walked_items(kernel)]


def test_the_device_agrees_with_the_interpreter(kernel, tmp_path):
    assert disagreement(kernel, tmp_path) is None


@pytest.mark.parametrize("topic", CONSTRUCTS)
def test_the_walked_work_items_run_every_construct(items, topic):
    covered = set().union(*(item.covered for item in items))
    assert set(CONSTRUCTS[topic].split("; ")) <= covered


def test_the_walks_meet_shadowed_and_unassigned_variables_and_included_code(items):
    stops = [stop for item in items for stop in item.stops]
    names = [[variable.name for variable in stop.site.visible] for stop in stops]
    assert any(len(set(visible)) < len(visible) for visible in names)
    assert any(None in stop.cells[s] for stop in stops for s in stop.frames[-1].storages.values())
    assert any(stop.site.line.file == HELPER_HEADER for stop in stops)


def test_the_launches_have_every_shape(usual):
    launches = [kernel.launch for kernel in usual]
    assert {len(launch.global_size) for launch in launches} == {1, 2, 3}
    assert {any(launch.global_offset) for launch in launches} == {False, True}
    assert {launch.local_size is None for launch in launches} == {False, True}
    assert any(size & (size - 1) for launch in launches for size in launch.local_size or ())
