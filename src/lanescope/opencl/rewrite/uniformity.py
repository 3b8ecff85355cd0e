"""Whether branches depend on a work-item's id.

This is an estimate, which does not follow values through pointers. It only chooses between two
forms of a kernel that mean the same.
"""

from collections.abc import Collection, Iterator

from lanescope.opencl.parse import Definition, ParsedProgram
from lanescope.opencl.rewrite.jumps import BRANCHES
from lanescope.opencl.rewrite.language import is_store
from lanescope.opencl.syntax import Node

_SOURCES = (
    *("get_local_id", "get_global_id", "get_local_linear_id", "get_global_linear_id"),
    *("get_sub_group", "sub_group_", "work_group_scan_", "atom"),
)


def are_uniform(
    branches: list[Node], program: ParsedProgram, functions: Collection[Definition]
) -> bool:
    flows = [flow for function in functions for flow in _flows(program, function)]
    nodes = (node for function in functions for node in function.body.walk())
    addressed = (n.children[0].bare() for n in nodes if (n.kind, n.name) == ("unary", "&"))
    varying = {node.key for node in addressed if node.kind == "name"}  # It may be set anywhere.

    def varies(node: Node) -> bool:
        return any(
            part.key in varying or (part.kind == "call" and part.name.startswith(_SOURCES))
            for part in node.walk()
        )

    while found := {key for key, value in flows if key not in varying and varies(value)}:
        varying |= found
    return not any(varies(test) for branch in branches for test in _tests_of(branch))


def _flows(program: ParsedProgram, function: Definition) -> Iterator[tuple[str, Node]]:
    """The key of a variable or a function's result, and code that decides its value."""
    for node in function.body.walk():
        if node.kind == "variable" and node.children:
            yield node.key, node.children[0]
        elif is_store(node):
            yield _assigned(node), node
        elif node.kind == "return":
            yield function.key, node
        elif node.kind == "call" and (callee := program.callee(function.unit, node.key)):
            yield from zip((each.key for each in callee.parameters), node.children, strict=False)
        elif node.kind in BRANCHES:
            for part in node.walk():
                if is_store(part) or part.kind == "return":
                    key = _assigned(part) if is_store(part) else function.key
                    yield from ((key, test) for test in _tests_of(node))


def _assigned(store: Node) -> str:
    """The first variable that its left side names."""
    return next((part.key for part in store.walk() if part.kind == "name"), "nameless")


def _tests_of(branch: Node) -> list[Node]:
    if branch.kind == "for":
        return branch.children[:-1]
    return [branch.children[-1 if branch.kind == "do" else 0]]
