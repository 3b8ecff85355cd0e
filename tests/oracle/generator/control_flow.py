"""Branches, loops, jumps and statement macros.

Every loop, and every backward goto, has a counter that nothing else changes.
"""

from ..language import expressions as ex
from ..language.statements import (
    Block,
    Declaration,
    DoWhile,
    Evaluate,
    For,
    If,
    Jump,
    Label,
    MacroUse,
    Remark,
    Return,
    Switch,
    Variable,
    While,
)
from ..language.types import INT, SHORT, UCHAR, UINT, ULONG, Array, Pointer
from .simple_statements import SimpleStatementGenerator
from .state import macro_spellings

DEEPEST = 3


class ControlFlowGenerator(SimpleStatementGenerator):
    result_type = None
    """Of the function being written."""
    budget = 0
    """How many more statements it should have."""

    def makers(self):
        makers = self.simple_makers() | {self.conditional_jump: 3}
        if self.context.depth < DEEPEST and self.budget > 0:
            makers |= {
                self.branch: 2.5,
                self.call_in_condition: 0.5,
                self.switch: 0.8,
                self.inner_block: 0.5,
                self.statement_macro: 0.8,
                self.forward_goto: 0.8,
                self.goto_into_block: 0.3,
                self.preprocessor_branch: 0.3,
            }
            if self.context.loops < 2:
                makers |= {self.loop: 3, self.pointer_loop: 0.5, self.backward_goto: 0.5}
        return makers

    def statements(self, count):
        statements = []
        for _ in range(count):
            self.budget -= 1
            statements += self.full(self.attempt, self.makers())
        return statements

    def nested(self, **changes):
        """A scope that some work-items may skip, or leave early."""
        return self.scope(**{"depth": self.context.depth + 1, "is_uniform": False} | changes)

    def block(self, **changes):
        with self.nested(**changes):
            return Block(self.statements(self.random.randint(1, 3)))

    def body(self, **changes):
        block = self.block(**changes)
        first, *others = block.statements
        return first if not others and isinstance(first, Evaluate) else block

    def inner_block(self):
        return [self.block()]

    def branch(self):
        statement = If(self.full(self.condition), self.body())
        if self.chance(0.5):
            statement.otherwise = self.branch()[0] if self.chance(0.3) else self.body()
        return [statement.covering("if")]

    def call_in_condition(self):
        if not (call := self.nested_call(INT, 1)):
            return None
        condition = ex.binary("&", call, ex.literal(1)).covering("call in a condition")
        return [If(condition, self.body())]

    def conditional_jump(self):
        if not (choices := [*self.context.jumps, *self.context.exits]):
            return None
        choice = self.rotate("jump", choices)
        condition = self.full(self.condition)
        if choice == "return":
            value = self.result_type and self.full(self.value, self.result_type)
            jump = Return(value).covering("early return")
        else:
            jump = Jump("goto", choice) if choice in self.context.exits else Jump(choice)
        return [If(condition, jump)]

    def counter(self):
        type_ = self.random.choice([INT, INT, UINT, UCHAR, SHORT, ULONG])
        variable = self.declare(Variable(self.fresh("i"), type_))
        return ex.name(variable), Declaration({variable: ex.literal(0)})

    def trip_count(self):
        if self.chance(0.5):
            return ex.literal(self.random.randint(2, 3))
        # The bound may change as the loop runs, but it is never above 3.
        return ex.binary("|", ex.binary("&", self.value(INT, 1), ex.literal(2)), ex.literal(1))

    def loop_context(self):
        jumps = dict.fromkeys(["break", "continue", *self.context.jumps])
        return {"loops": self.context.loops + 1, "jumps": tuple(jumps)}

    def loop(self):
        kind = self.rotate("loop", ["for", "for with an expression", "for (;;)", "while", "do"])
        if kind == "for":
            with self.scope():
                counter, start = self.counter()
                condition = ex.binary("<", counter, self.trip_count())
                step = Evaluate(ex.increment(counter, is_postfix=self.chance(0.5)))
                body = self.body(**self.loop_context())
                return [For(start, condition, step, body, self.chance(0.3)).covering(kind)]
        counter, declaration = self.counter()
        if kind in ("while", "do"):
            condition = ex.binary(
                "<", ex.increment(counter, "+", kind == "while"), self.trip_count()
            )
            loop = (While if kind == "while" else DoWhile)(
                condition, self.block(**self.loop_context())
            )
            return [declaration, loop.covering(kind)]
        start = Evaluate(ex.assign(counter, ex.literal(1)))
        condition = ex.binary("<=", counter, self.trip_count())
        step = ex.assign(counter, ex.literal(1), "+")
        if other := self.full(self.nested_modification, INT, 0):
            step = ex.comma(step, other)
        body = self.block(**self.loop_context())
        if kind == "for (;;)":
            body.statements.insert(0, If(ex.unary("!", condition), Jump("break")))
            condition = None
        return [declaration, For(start, condition, Evaluate(step), body).covering(kind)]

    def pointer_loop(self):
        """Walk a pointer through an array, to one past its end."""

        def wanted(type_):
            is_row = isinstance(type_, Array) and not isinstance(type_.element, Array)
            return is_row and 2 <= type_.length <= 4

        if not (roots := self.roots(wanted, "r", needs_address=True)):
            return None
        root = self.pick_root(roots)
        array = self.place(root, wanted, needs_address=True)
        with self.scope():
            counter, declaration = self.counter()
            type_ = Pointer(array.type.element, root.space, is_const=not root.is_writable)
            cursor = self.declare(Variable(self.fresh("cursor"), type_))
            step = ex.comma(ex.increment(ex.name(cursor)), ex.increment(counter))
            condition = ex.binary("<", counter, ex.literal(array.type.length))
            loop = For(declaration, condition, Evaluate(step), self.body(**self.loop_context()))
        return [Block([Declaration({cursor: array}), loop]).covering("pointer incremented")]

    def switch(self):
        selector = ex.binary("&", self.value(INT), ex.literal(3))
        labels = [f"case {number}" for number in self.random.sample(range(4), 2)]
        if self.chance(0.8):
            labels.insert(self.random.randint(0, 2), "default")
        statements = []
        with self.nested(jumps=tuple(dict.fromkeys(["break", *self.context.jumps]))):
            for label in labels:
                with self.skippable():
                    statements += [Label(label), *self.statements(self.random.randint(1, 2))]
                if label != labels[-1]:
                    falls_through = self.rotate("case ending", [True, False])
                    fall = Remark("/* fall through */").covering("fall-through")
                    statements.append(fall if falls_through else Jump("break"))
        return [Switch(selector, Block(statements))]

    def forward_goto(self):
        label = self.fresh("skip")
        jump = Jump("goto", label).covering("goto forwards", "goto past a declaration")
        statements = [If(self.full(self.condition), jump)]
        exits = (*self.context.exits, label)
        with (
            self.skippable(),
            self.inside(exits=exits, depth=self.context.depth + 1, is_uniform=False),
        ):
            statements += self.full(self.declaration) + self.statements(self.random.randint(0, 2))
        return [*statements, Label(label)]

    def goto_into_block(self):
        label = self.fresh("enter")
        jump = If(self.full(self.condition), Jump("goto", label).covering("goto into a block"))
        with self.nested():
            with self.skippable():
                skipped = self.full(self.declaration)
            return [jump, Block([*skipped, Label(label), *self.statements(2)])]

    def backward_goto(self):
        label = self.fresh("again")
        counter, declaration = self.counter()
        context = self.context
        with self.inside(depth=context.depth + 1, loops=context.loops + 1, is_uniform=False):
            repeated = self.statements(self.random.randint(1, 3))
        condition = ex.binary("<", ex.increment(counter, "+", False), self.full(self.trip_count))
        jump = Jump("goto", label).covering("goto backwards")
        return [declaration, Label(label), *repeated, If(condition, jump)]

    def statement_macro(self):
        with self.macro_body() as arguments:
            if self.chance(0.7):
                body = DoWhile(ex.literal(0), self.block(jumps=self.loop_context()["jumps"]))
            else:
                body = self.block()
        heading, use = macro_spellings(self.fresh("STEP"), arguments)
        return [MacroUse(heading, use, body).covering("statement macro")]

    def preprocessor_branch(self):
        if self.context.macros:
            return None
        name = self.fresh("FEATURE")
        self.options.append(f"-D{name}=2")
        before = [Remark(f"#if {name} < 2"), Remark("this is not C;"), Remark("#else")]
        return [*before, self.block().covering("#if"), Remark("#endif")]
