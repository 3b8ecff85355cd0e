"""Code in which a group works together: barriers, exchanges of data, and contended atomics.

Normally a work-item touches only its own element of a shared array. Between the two barriers of an
*exchange*, one address space is only read, so every work-item may read its neighbours' elements.
"""

from ..language import builtins
from ..language import expressions as ex
from ..language.statements import Block, Evaluate, For, If
from ..language.types import INT, UINT, Pointer
from .control_flow import ControlFlowGenerator

FENCES = {"local": "CLK_LOCAL_MEM_FENCE", "global": "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"}
# Each counter has operations that commute with each other, so that their order cannot matter.
COUNTER_OPERATIONS = [
    ["atomic_add", "atomic_sub", "atomic_inc", "atomic_dec"],
    ["atomic_max"],
    ["atomic_xor"],
]


class CollectiveGenerator(ControlFlowGenerator):
    group_size = 1
    lane = None
    """The variable that holds the linear local id."""
    rounds = None
    """A small number that is the same in the whole launch."""
    counters = ()
    """The arrays of counters that the function being written can name."""
    collective_helper = None
    tile = None
    barriers_left = 0

    def makers(self):
        makers = super().makers()
        if self.counters:
            makers[self.contended_atomic] = 2
        if self.context.is_uniform and self.barriers_left > 0:
            makers[self.exchange] = 3
            if self.context.depth == 0:
                makers |= {self.uniform_loop: 1.5, self.uniform_branch: 1.5}
            if self.collective_helper:
                makers[self.collective_call] = 1.5
        return makers

    def neighbour(self, owner):
        lane = ex.name(self.lane)
        shifted = ex.binary("+", lane, ex.literal(self.random.randint(1, 5)))
        other = ex.binary("%", shifted, ex.literal(self.group_size))
        if owner is self.lane:
            return other
        return ex.binary("+", ex.binary("-", ex.name(owner), lane), other)

    def barrier(self, space):
        self.barriers_left -= 1
        return Evaluate(builtins.barrier(FENCES[space])).covering("barrier")

    def exchange(self):
        shared = [v for v in self.nameable if self.roles[v].owner and v in self.assigned]
        variable = self.rotate("exchanged", shared)
        space = variable.type.space if isinstance(variable.type, Pointer) else variable.space
        before = [*self.write_own_element(variable), self.barrier(space)]
        with self.nested(frozen=(space,)):
            theirs = ex.subscript(ex.name(variable), self.neighbour(self.roles[variable].owner))
            theirs = theirs.covering(f"another work-item's {space} data")
            copy = self.define(self.new_variable(theirs.type, may_shadow=False), theirs)
            reading = Block([copy, *self.statements(1), *(self.full(self.observation) or [])])
        return [*before, reading, self.barrier(space)]

    def write_own_element(self, variable):
        own = ex.subscript(ex.name(variable), ex.name(self.roles[variable].owner))
        self.full(self.note, ["global", "local"])
        statement = Evaluate(ex.assign(own, self.value(own.type)))
        self.assigned |= {variable}
        return [statement]

    def _uniform_block(self, **changes):
        with self.nested(is_uniform=True, **changes):
            calls = self.collective_helper and self.chance(0.3)
            middle = self.full(self.collective_call) if calls else self.exchange()
            return Block(middle + self.statements(1))

    def uniform_loop(self):
        with self.scope():
            counter, start = self.counter()
            condition = ex.binary("<", counter, ex.name(self.rounds))
            body = self._uniform_block(loops=self.context.loops + 1)
        loop = For(start, condition, Evaluate(ex.increment(counter)), body)
        return [loop.covering("barrier in a loop")]

    def uniform_branch(self):
        group = builtins.work_item_function("get_group_id", 0)
        condition = ex.binary("&", ex.binary("+", group, ex.name(self.rounds)), ex.literal(1))
        return [If(condition, self._uniform_block().covering("barrier under a condition"))]

    def collective_call(self):
        helper = self.collective_helper
        tile, lane, rounds, *_ = helper.function.parameters
        given = {tile: self.tile, lane: self.lane, rounds: self.rounds}
        self.barriers_left -= 2
        self.note(reads=["local"])
        call = self.call(helper, 1, {key: ex.name(variable) for key, variable in given.items()})
        result = self.new_variable(call.type, may_shadow=False)
        return [self.define(result, call).covering("barrier in a helper")]

    def contended_atomic(self):
        spaces = {
            v: v.type.space if isinstance(v.type, Pointer) else v.space for v in self.counters
        }
        if not (free := [v for v in self.counters if spaces[v] not in self.context.frozen]):
            return None
        counters = self.rotate("counters", free)
        slot = self.random.randrange(len(COUNTER_OPERATIONS))
        name = self.random.choice(COUNTER_OPERATIONS[slot])
        pointer = ex.address_of(ex.subscript(ex.name(counters), ex.literal(slot)), spaces[counters])
        atomic = builtins.contended_atomic(name, pointer, self.atomic_operands(name, UINT, 1))
        return [Evaluate(atomic).covering(f"{spaces[counters]} atomic")]

    def clear_counters(self, counters):
        clear = [
            Evaluate(
                ex.assign(ex.subscript(ex.name(counters), ex.literal(slot)), self.constant(INT))
            )
            for slot in range(len(COUNTER_OPERATIONS))
        ]
        self.assigned |= {counters}
        is_first = ex.binary("==", ex.name(self.lane), ex.literal(0))
        return [If(is_first, Block(clear)), self.barrier("local")]
