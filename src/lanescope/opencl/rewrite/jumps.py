"""Which variables a jump can bring into scope without running their declarations."""

from collections.abc import Iterator

from lanescope.opencl.syntax import Node

_LABELS = ("label", "case", "default")


class Jumps:
    def __init__(self, body: Node) -> None:
        self.labels: dict[str, Node] = {}
        self._around: dict[Node, tuple[Node, ...]] = {}
        """For each label and goto, the statements that enclose it, outermost first."""
        self._visit(body, ())

    def cases(self, switch: Node) -> list[Node]:
        return [
            label
            for label, around in self._around.items()
            if label.kind in ("case", "default")
            and next(node for node in reversed(around) if node.kind == "switch") is switch
        ]

    def skippable_in(self, block: Node) -> list[Node]:
        """The block's own variables, if a goto may pass over their declarations."""
        has_label = any(block in self._around[label] for label in self.labels.values())
        return list(_declared_in(block)) if has_label else []

    def entered_by(self, jump: Node) -> list[Node]:
        """The variables of the blocks that a goto or a switch enters from outside."""
        if jump.kind == "goto":
            around = self._around[self.labels[jump.name]]
            entered = [node for node in around if node not in self._around[jump]]
        else:
            chains = (self._around[case] for case in self.cases(jump))
            entered = [node for chain in chains for node in chain[chain.index(jump) + 1 :]]
        blocks = [node for node in dict.fromkeys(entered) if node.kind in ("block", "for")]
        return [variable for block in blocks for variable in _declared_in(block)]

    def _visit(self, node: Node, around: tuple[Node, ...]) -> None:
        if node.kind in (*_LABELS, "goto"):
            self._around[node] = around
        if node.kind == "label":
            self.labels[node.name] = node
        for child in node.children:
            if not child.is_expression or any(part.kind == "block" for part in child.walk()):
                self._visit(child, (*around, node))


def _declared_in(block: Node) -> Iterator[Node]:
    for statement in block.children:
        while statement.kind in _LABELS:
            statement = statement.children[-1]
        if statement.kind == "declaration":
            yield from (child for child in statement.children if child.kind == "variable")
