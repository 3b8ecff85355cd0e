"""Rewrite blocks, branches, loops and jumps.

Every loop draws on a step budget, so that a kernel which never ends still replays. A branch that
controls a barrier says which way it chose, and each way checks that: on PoCL all work-items
follow the first one to a barrier, whatever their own conditions say.
"""

from collections.abc import Callable

from lanescope.opencl.rewrite.context import Context
from lanescope.opencl.rewrite.jumps import Jumps
from lanescope.opencl.rewrite.statements import SimpleStatements, Step, sequence
from lanescope.opencl.syntax import Node
from lanescope.opencl.tokens import apply_edits, closer, outermost, tokens
from lanescope.symbols.types import Space

_JUMPS = ("return", "break", "continue", "goto")
_ENDS_WITH_A_STATEMENT = ("if", "switch", "while", "for", "label", "case", "default", "attributed")
_LAST = 0
"""The way past a loop or a switch, or to an `else` or a `default`."""


class Statements(SimpleStatements):
    """The statements of one function."""

    def __init__(self, context: Context, body: Node, leave: Callable[[Node, Step], str]) -> None:
        super().__init__(context)
        self.jumps = Jumps(body)
        self._leave = leave
        self._synchronizes = context.synchronizes(body)
        self._ways: dict[Node, int] = {}

    def statement(self, node: Node) -> str:
        """The text that replaces the statement, up to `_end(node)`."""
        if node.is_expression:
            return self.expression_statement(node)
        match node.kind:
            case "block":
                with self.scopes.block():
                    return self.block(node)
            case "declaration":
                return self.declaration(node)
            case "if":
                return self._if(node)
            case "switch":
                return self._switch(node)
            case "while" | "do":
                return self._while(node)
            case "for":
                with self.scopes.block():
                    return self._for(node)
            case "label" | "case" | "default":
                return self._labelled(node)
            case "return":
                return self._leave(node, self.step(node.start, node.end))
            case "break" | "continue" | "goto":
                return self._jump(node)
            case "attributed" if node.children:  # A hint to unroll, which changes no result.
                return self.statement(node.children[-1])
            case "asm":
                return self.assembly(node)
            case "empty":
                return ";"
        raise self.context.unit.refuse(node.start, f"this statement ({node.kind})")

    def block(
        self, node: Node, opening: str = "", closing: Callable[[], str] = str, valued: bool = False
    ) -> str:
        # Pragmas must stay first in their block, so the opening goes just before a statement.
        opening += sequence(self.unset(self.jumps.skippable_in(node)))
        edits = []
        for child in node.children:
            if valued and child is node.children[-1] and child.is_expression:
                step = self.step(child.start, child.end)
                value = step.temporaries.sealed(self.expression(child, step), child)
                text = f"{step.declarations}{step.arrival}; {value};"
            else:
                text = self.statement(child)
            edits.append((child.start, self._end(child), opening + text))
            opening = ""
        edits.append((node.end - 1, node.end - 1, opening + closing()))
        return apply_edits(self.context.text, edits, node.start, node.end)

    def valued_block(self, node: Node) -> str:
        with self.scopes.block():
            return self.block(node, valued=True)

    def _end(self, node: Node) -> int:
        if node.kind in _ENDS_WITH_A_STATEMENT and node.children:
            return self._end(node.children[-1])
        if node.kind in ("block", "declaration", "empty"):
            return node.end
        return next(t.end for t in tokens(self.context.text, node.end) if t.text == ";")

    def _controls_barrier(self, node: Node) -> bool:
        return self._synchronizes and (
            self.context.synchronizes(node) or any(part.kind in _JUMPS for part in node.walk())
        )

    def _condition(self, owner: Node, node: Node | None, step: Step) -> str:
        parts, holds = [step.arrival], step.temporaries.named("int")
        if node is None:
            parts.append(f"{holds} = 1")
        else:
            code = self.expression(node, step)
            parts += [f"{holds} = !!({code.text})", *code.records]
        if owner.kind != "if":
            parts.append(f"{holds} = {self._budget(step, holds, self.context.synchronizes(owner))}")
        if self._controls_barrier(owner):
            parts += [f"__LS_CHOOSE({step.site}, {holds})", f"{holds} = __ls_hidden({holds})"]
        return ", ".join([*parts, holds])

    def _budget(self, step: Step, goes_on: str, is_for_group: bool) -> str:
        self.context.template.has_group_loops |= is_for_group
        counter = "rounds" if is_for_group else "steps"
        return f"__ls_spend_{counter}(__ls, {step.site}, {goes_on})"

    def _arrive(self, owner: Node, way: int) -> str:
        return f"__LS_ARRIVE({way}); " if self._controls_barrier(owner) else ""

    def _branch(self, owner: Node, way: int, body: Node | None) -> str:
        before = self.scopes.came_from
        text = self.statement(body) if body else ""
        self.scopes.came_from = before
        return f"{{ {self._arrive(owner, way)}{text} }}"

    def _if(self, node: Node) -> str:
        """A chain of `else if` shares one block, since compilers limit how deep blocks nest."""
        declarations, parts, came_from = "", list[str](), self.scopes.came_from
        while True:
            condition, consequence, *others = node.children
            step = self.step(node.start, condition.end)
            test = self._condition(node, condition, step)
            if not parts:
                came_from = self.scopes.came_from
            parts.append(f"if ({test})\n{self._branch(node, 1, consequence)}")
            declarations += step.declarations
            alternative = others[0] if others else None
            if alternative is None or alternative.kind != "if" or self._controls_barrier(node):
                break
            node = alternative
        if alternative or self._controls_barrier(node):
            parts.append(self._branch(node, _LAST, alternative))
        self.scopes.came_from = came_from
        return f"{{ {declarations}{' else '.join(parts)} }}"

    def _while(self, node: Node) -> str:
        if node.kind == "while":
            condition, body = node.children
            step = self.step(node.start, condition.end)
            text = (
                f"while ({self._condition(node, condition, step)})\n{self._branch(node, 1, body)}"
            )
        else:
            body, condition = node.children
            text = f"do {{ {self._arrive(node, 1)}{self.statement(body)} }}\n"
            step = self.step(condition.start, condition.end)
            text += f"while ({self._condition(node, condition, step)});"
        return f"{{ {step.declarations}{text} {self._arrive(node, _LAST)}}}"

    def _for(self, node: Node) -> str:
        text = self.context.text
        *header, body = node.children
        opener = next(token for token in tokens(text, node.start) if token.text == "(")
        inside = outermost(text, opener.end, closer(text, opener.start).start)
        first, second = (token.start for token in inside if token.text == ";")
        start = next((part for part in header if part.start < first), None)
        condition = next((part for part in header if first < part.start < second), None)
        advance = next((part for part in header if second < part.start), None)

        before = self.statement(start) if start else ""
        test = self.step(condition.start if condition else first, second)
        parts, steps = [self._condition(node, condition, test), ""], [test]
        if advance is not None:
            steps.append(self.step(advance.start, advance.end))
            code = self.expression(advance, steps[-1])
            parts[1] = ", ".join([steps[-1].arrival, code.text, *code.records])
        loop = f"for (; {parts[0]}; {parts[1]})\n{self._branch(node, 1, body)}"
        declarations = "".join(step.declarations for step in steps)
        return f"{{ {before}{declarations}{loop} {self._arrive(node, _LAST)}}}"

    def _switch(self, node: Node) -> str:
        selector, body = node.children
        step = self.step(node.start, selector.end)
        code, chosen = self.expression(selector, step), step.temporaries.like(selector)
        parts = [step.arrival, f"{chosen} = ({code.text})", *code.records]
        parts += self.unset(self.jumps.entered_by(node))
        if self._controls_barrier(node):
            ways = ""
            for number, case in enumerate(self.jumps.cases(node), 1):
                self._ways[case] = number if case.kind == "case" else _LAST
                if bounds := [self.context.source(bound) for bound in case.children[:-1]]:
                    ways += f"{chosen} >= ({bounds[0]}) && {chosen} <= ({bounds[-1]}) ? {number} : "
            parts.append(f"__LS_CHOOSE({step.site}, {ways}{_LAST})")
            parts.append(f"{chosen} = __ls_hidden({chosen})")
        location = self.scopes.came_from
        text = f"switch ({', '.join([*parts, chosen])})\n{{ {self.statement(body)} }}"
        self.scopes.came_from = location
        return f"{{ {step.declarations}{text} {self._arrive(node, _LAST)}}}"

    def _labelled(self, node: Node) -> str:
        """Braces would end the scope of a declaration, so the caller's block holds the parts."""
        inner = node.children[-1]
        label = self.context.text[node.start : inner.start]
        if self.context.unit.expanded.locate(inner.start) != self.scopes.came_from:
            self.scopes.came_from = None
        arrival = f"__LS_ARRIVE({self._ways[node]}); " if node in self._ways else ""
        visible = self.scopes.visible_variables()
        shared = [v for v in visible if v.space != Space.PRIVATE and v.function is not None]
        arrival += "".join(map(self.context.introduce, shared))  # The jump may have skipped them.
        return f"{label}; {arrival}{self.statement(inner)}"

    def _jump(self, node: Node) -> str:
        step, jump = self.step(node.start, node.end), f"{self.context.source(node)};"
        if node.kind == "goto":
            jump = sequence(self.unset(self.jumps.entered_by(node))) + jump
            if self.jumps.labels[node.name].start < node.start:
                jump = f"if ({self._budget(step, '1', self._synchronizes)}) {{ {jump} }}"
        return f"{{ {step.declarations}{step.arrival}; {jump} }}"
