"""Kernels whose barriers lie in helpers, under guards, and between early jumps.

A jump that skips a barrier is taken by a whole group or by none of it. After the last barrier that
it could skip, each work-item decides for itself.
"""

from ..language import builtins
from ..language import expressions as ex
from ..language.statements import (
    Block,
    DoWhile,
    Evaluate,
    For,
    Function,
    If,
    Jump,
    Label,
    Return,
    Switch,
    Variable,
    While,
)
from ..language.types import INT, UINT, Pointer
from .effects import Helper
from .kernels import KernelGenerator
from .state import Role

DEEPEST = 2
KEYWORDS = ("return", "break", "continue")
"""Any other jump is the label of a goto."""


class GuardedGenerator(KernelGenerator):
    def __init__(self, random, seed):
        super().__init__(random, seed)
        self.has_groups = True
        self.varying = []
        """The counters of the loops with barriers around the next statement."""

    def _collective_helper(self):
        """There are two, and the second may call the first."""
        for result in (UINT, self.random.choice([UINT, self.palette.padded])):
            self.result_type, self.budget = result, 0
            with self.scope(depth=1):
                self.lane = Variable("lane", UINT, is_parameter=True)
                role = Role(is_fixed=True, owner=self.lane)
                self.tile = self._parameter("shared", Pointer(self.tile_element, "local"), role)
                self.rounds = self._parameter("rounds", INT)
                value = self._value_parameter()
                parameters = [self.tile, self.declare(self.lane), self.rounds, value]
                statements = self.together(DEEPEST - 1, ("return",), ("return",))
                statements += self._ending(result)
            function = Function(self.fresh("cooperate"), result, parameters, Block(statements))
            function.qualifier = self.random.choice(["", "static", "static inline"])
            self.functions.append(function)
            self.collective_helper = Helper(function)
        return self.collective_helper

    def _collective_part(self, size):
        self.budget = 0
        return self.together(0, ("return",), ("return",))

    def together(self, depth, jumps, free):
        """Statements with barriers. The group may take `jumps`, and at the end each one `free`."""
        statements = self.group_jump(jumps)
        if depth != 1 and self.chance(0.3):
            statements += self.guarded(depth + 1, jumps, ()) + self.group_jump(jumps)
        statements += self.guarded(depth, jumps, free)
        with self.inside(jumps=tuple(each for each in free if each in KEYWORDS), depth=2):
            if free and self.chance(0.6):
                statements += self.lane_jump(self.random.choice(free))
            statements += self.lane_branch() if self.chance(0.7) else self.statements(1)
        return statements

    def guarded(self, depth, jumps, free):
        if depth >= DEEPEST:
            calls = self.collective_helper and self.chance(0.6)
            return self.full(self.collective_call) if calls else self.exchange()
        makers = {self.guard: 4, self.group_loop: 3, self.group_switch: 0.7, self.group_goto: 0.7}
        return self.attempt(makers, depth + 1, jumps, free)

    def arm(self, depth, jumps, free):
        with self.scope():
            return Block(self.together(depth, jumps, free))

    def group_number(self):
        """It is the same in a whole group, and differs between groups and between rounds."""
        number = builtins.work_item_function("get_group_id", 0)
        for term in [ex.name(self.rounds), *self.varying, ex.literal(self.random.randint(0, 2))]:
            number = ex.binary("+", number, term)
        return ex.binary("%", number, ex.literal(3))

    def leave(self, jump):
        if jump == "return":
            return Return(self.result_type and self.full(self.value, self.result_type))
        return Jump(jump) if jump in ("break", "continue") else Jump("goto", jump)

    def group_jump(self, jumps):
        if self.chance(0.6):
            return []
        jump = self.random.choice(jumps)
        kind = jump if jump in KEYWORDS else "goto"
        leave = self.leave(jump).covering(f"{kind} of a group")
        return [If(ex.binary("==", self.group_number(), ex.literal(0)), leave)]

    def some_lanes(self):
        bound = ex.literal(self.random.randint(0, 2))
        return ex.binary(self.random.choice(["==", ">", "<="]), ex.name(self.lane), bound)

    def lane_jump(self, jump):
        return [If(self.some_lanes(), self.leave(jump).covering("jump of some after a barrier"))]

    def lane_branch(self):
        with self.nested():
            body = Block(self.write_own_element(self.tile) + self.statements(1))
        return [If(self.some_lanes(), body.covering("branch of some after a barrier"))]

    def guard(self, depth, jumps, free):
        condition = ex.binary("!=", self.group_number(), ex.literal(0))
        statement = If(condition, self.arm(depth, jumps, free).covering("guard"))
        if self.chance(0.3):
            statement.otherwise = self.arm(DEEPEST, jumps, free).covering("else with a barrier")
        return [statement]

    def group_loop(self, depth, jumps, free):
        with self.scope():
            counter, start = self.counter()
            self.varying.append(counter)
            body = self.arm(depth, (*jumps, "break", "continue"), ("continue",))
            self.varying.pop()
        kind, limit = self.rotate("group loop", [For, While, DoWhile]), ex.name(self.rounds)
        if kind is For:
            return [
                For(start, ex.binary("<", counter, limit), Evaluate(ex.increment(counter)), body)
            ]
        condition = ex.binary("<", ex.increment(counter, "+", kind is While), limit)
        return [Block([start, kind(condition, body)])]

    def group_switch(self, depth, jumps, free):
        statements = []
        for label in ("case 1", "default"):
            statements += [Label(label), self.arm(DEEPEST, (*jumps, "break"), ("break",))]
            statements.append(Jump("break"))
        return [Switch(self.group_number(), Block(statements)).covering("switch with barriers")]

    def group_goto(self, depth, jumps, free):
        label = self.fresh("done")
        return [self.arm(depth, (*jumps, label, label), (*free, label)), Label(label)]
