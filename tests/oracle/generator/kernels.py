"""Whole kernels: helper functions, buffers, the launch's shape, and the source files."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random

from ..language import builtins
from ..language import expressions as ex
from ..language.arithmetic import UnsuitableError
from ..language.interpreter import Execution, Launch
from ..language.listing import MACRO_HEADER, Listing
from ..language.memory import Storage
from ..language.statements import Block, Declaration, Evaluate, Function, Return, Variable
from ..language.types import FLOAT, INT, INTEGERS, UINT, Array, Pointer, Record, Vector, decode
from .collective import COUNTER_OPERATIONS, CollectiveGenerator
from .effects import Helper
from .state import FIXED, Role, macro_spellings

MAIN_FILE, HELPER_HEADER = "kernel.cl", "helpers.h"
FULL_SIZE = 45
ROW_LENGTH, INPUT_LENGTH = 4, 4
COUNTERS = len(COUNTER_OPERATIONS)
LOCAL_SIZES = {
    1: [(1,), (3,), (4,), (5,), (7,), (8,)],
    2: [(2, 2), (3, 2), (1, 5), (3, 3)],
    3: [(2, 2, 2), (3, 1, 2), (1, 3, 2), (2, 1, 3)],
}


@dataclass(frozen=True)
class Kernel:
    """A generated kernel, and what the interpreter makes of it."""

    seed: int
    size: int
    files: dict = field(repr=False)
    options: str = field(repr=False)
    sites: list = field(repr=False)
    execution: Execution = field(repr=False)

    @property
    def launch(self):
        return self.execution.launch

    def describe(self):
        launch = self.launch
        lines = [
            f"seed {self.seed}, size {self.size}, options: {self.options}",
            f"global {launch.global_size}, local {launch.local_size}",
            f"offset {launch.global_offset}",
        ]
        for name, text in self.files.items():
            lines.append(f"----- {name}")
            lines += [f"{n:4} {line}" for n, line in enumerate(text.splitlines(), start=1)]
        return "\n".join(lines)


@lru_cache(maxsize=16)
def generate(seed, size=FULL_SIZE, generator_class=None):
    """The seed's first kernel whose numbers stay in range. `size` is about its statement count."""
    for attempt in range(100):
        generator = (generator_class or KernelGenerator)(Random(f"{seed}/{attempt}"), seed)
        launch = generator.write_program(size)
        listing = generator.listing(launch.kernel)
        try:
            execution = Execution(launch)
        except UnsuitableError:
            continue
        files = {name: "\n".join(lines) + "\n" for name, lines in listing.files.items()}
        options = " ".join(["-w", *generator.options])
        return Kernel(seed, size, files, options, listing.sites, execution)
    raise UnsuitableError(f"seed {seed} gives no kernel")


class KernelGenerator(CollectiveGenerator):
    def __init__(self, random, seed):
        super().__init__(random)
        # The seed itself picks the kind of launch, so that a few in a row have every kind.
        dimensions = 1 + seed % 3
        self.has_groups = seed % 5 != 4
        self.local_size = random.choice(LOCAL_SIZES[dimensions])
        self.group_size = math.prod(self.local_size)
        self.group_counts = [random.randint(2, 3), *random.sample([1, 2], dimensions - 1)]
        self.global_size = tuple(
            map(math.prod, zip(self.local_size, self.group_counts, strict=True))
        )
        self.offset = tuple(random.randint(1, 9) * (seed % 2) for _ in range(dimensions))
        palette = self.palette
        self.input_type = Pointer(
            random.choice([*palette.storable, palette.nested]), "global", True, INPUT_LENGTH
        )
        self.table_type = Pointer(random.choice(palette.storable), "constant", True, INPUT_LENGTH)
        self.row_type = Pointer(UINT, "global", length=ROW_LENGTH)
        self.tile_element = random.choice(palette.storable)
        self.statics = {}
        self.functions = []
        self.program_constants = []

    def write_program(self, size):
        for type_ in (self.random.choice(self.palette.arrays), self.palette.padded):
            self.program_constants.append(self._constant_variable(type_))
        results = [None, self.palette.padded, self.random.choice(self.palette.vectors)]
        results += [self.random.choice([*INTEGERS, FLOAT]), self.palette.nested]
        results = [INT, *self.random.sample(results, size // 15)]
        for result in results:
            self.helpers.append(self._helper(result))
        if self.has_groups:
            self.collective_helper = self._collective_helper()
        return self._kernel(size)

    def _constant_variable(self, type_):
        # NVIDIA's compiler packs the initialiser of such an array, and indexes it unpacked.
        if type_ == Array(self.palette.vectors[0], 2):
            type_ = Array(self.palette.padded, 2)
        variable = self.declare(Variable(self.fresh("table"), type_, "constant"))
        value = self.initializer_list(type_, 0, self.constant)
        self.statics[variable] = Storage(variable.name, type_, "constant", value.evaluate(Nobody()))
        return Declaration({variable: value})

    def _parameter(self, name, type_, role=FIXED):
        return self.declare(Variable(name, type_, is_parameter=True), role)

    def _value_parameter(self):
        palette = self.palette
        kind = self.rotate("parameter", ["scalars", "vectors", "records"])
        type_ = self.random.choice(getattr(palette, kind))
        return self._parameter(self.fresh("x"), type_, Role(is_exposed=self.chance(0.4)))

    def _pointer_parameter(self):
        element = self.random.choice([INT, FLOAT, self.palette.padded, self.palette.vectors[0]])
        types = {
            "private": Pointer(element, "private", length=self.random.choice([1, 1, 2])),
            "row": self.row_type,
            "input": self.input_type,
            "table": self.table_type,
        }
        if self.has_groups:
            types["tile"] = Pointer(self.tile_element, "local")
        kind = "private" if self.chance(0.3) else self.rotate("pointer parameter", list(types))
        return self._parameter(self.fresh("q"), types[kind], Role())

    def _helper(self, result):
        name = self.fresh("helper")
        is_macro = self.rotate("definition", ["macro", "plain", "static"]) == "macro"
        arguments = {"SUFFIX": name.removeprefix("helper")}
        self.result_type, self.budget = result, 4
        with self.scope(jumps=("return",), depth=1, macros=(arguments,) * is_macro):
            parameters = [self._value_parameter() for _ in range(self.random.randint(1, 2))]
            statements, output = [], None
            if self.helpers:
                parameters += [self._pointer_parameter() for _ in range(self.random.randint(1, 2))]
            if self.helpers and self.rotate("output", [True, False]):
                type_ = self.random.choice([*self.palette.storable, self.palette.union])
                value = self.full(self.value, type_, 0)
                output = self._parameter(self.fresh("out"), Pointer(type_, "private"))
                parameters.append(output)
                statements.append(Evaluate(ex.assign(ex.dereference(ex.name(output)), value)))
            statements += self.statements(3 if self.helpers else 1)
            statements += self._ending(result)
        function = Function(name, result, parameters, Block(statements))
        function.qualifier = self.random.choice(["", "static", "static inline"])
        if is_macro:
            function.macro = (*macro_spellings(self.fresh("DEFINE"), arguments), "helper##SUFFIX")
            function.body.covering("macro that defines a function")
        for what, type_ in [("result", result), *(("parameter", p.type) for p in parameters)]:
            if isinstance(type_, Record | Vector):
                function.body.covering(
                    f"{'vector' if isinstance(type_, Vector) else 'struct'} {what}"
                )
        self.functions.append(function)
        return Helper(function, output)

    def _ending(self, result):
        if not result:
            return []
        value = self.full(self.digest) if result in INTEGERS else self.full(self.value, result)
        return [Return(value)]

    def _collective_helper(self):
        self.result_type, self.budget, self.barriers_left = UINT, 2, 0
        with self.scope(depth=1):
            self.lane = Variable("lane", UINT, is_parameter=True)
            tile_type = Pointer(self.tile_element, "local")
            tile = self._parameter("shared", tile_type, Role(is_fixed=True, owner=self.lane))
            self.rounds = self._parameter("rounds", INT)
            parameters = [tile, self.declare(self.lane), self.rounds, self._value_parameter()]
            statements = self.uniform_loop() if self.chance(0.3) else self.exchange()
            statements += self._ending(UINT)
        self.functions.append(Function("cooperate", UINT, parameters, Block(statements)))
        return Helper(self.functions[-1])

    def _linear_id(self, name, size_name, is_offset=False):
        total = None
        for axis in reversed(range(len(self.local_size))):
            term = builtins.work_item_function(name, axis)
            if is_offset:
                term = ex.binary("-", term, builtins.work_item_function("get_global_offset", axis))
            if total:
                size = builtins.work_item_function(size_name, axis)
                term = ex.binary("+", ex.binary("*", total, size), term)
            total = term
        return total

    def _kernel(self, size):
        self.result_type, self.budget, self.barriers_left = None, size, 8
        self.scopes.append([])
        self.me, self.lane = Variable("me", UINT), Variable("lane", UINT)
        arguments = self._kernel_arguments()
        statements = [self._constant_variable(self.random.choice(self.palette.arrays))]
        statements += self._group_prologue() if self.has_groups else self._prologue()
        statements += self._collective_part(size)
        with self.inside(jumps=("return",)):
            for helper in self.helpers:
                statements += self.full(self.call_statement, helper) or []
                statements += self.observation()
            statements += self.statements(2) + self.observation()
        kernel = Function("generated", None, list(arguments), Block(statements), "kernel")
        local_size = self.local_size if self.has_groups else None
        values = list(arguments.values())
        return Launch(kernel, self.global_size, local_size, self.offset, values, self.statics)

    def _collective_part(self, size):
        statements = []
        with self.inside(is_uniform=self.has_groups):
            while self.budget > size // 5:
                statements += self.statements(1)
        return statements

    def _kernel_arguments(self):
        palette, items = self.palette, math.prod(self.global_size)
        arguments = {}

        def buffer(name, type_, length, role=FIXED):
            contents = Array(type_.element, length)
            cells = None if type_.space == "local" else palette.contents(contents)
            parameter = self._parameter(name, type_, role)
            arguments[parameter] = Storage(name, contents, type_.space, cells)
            return parameter

        self.rows = buffer("rows", Pointer(UINT, "global", length=0), items * ROW_LENGTH)
        element = self.random.choice([palette.dense, palette.dense, *palette.vectors[1:3], FLOAT])
        buffer("results", Pointer(element, "global"), items, Role(is_fixed=True, owner=self.me))
        buffer("input", self.input_type, INPUT_LENGTH)
        buffer("table", self.table_type, INPUT_LENGTH)
        sets = 1 + math.prod(self.group_counts) * self.has_groups
        self.totals = buffer("totals", Pointer(UINT, "global", length=0), COUNTERS * sets)
        if self.has_groups:
            type_ = Pointer(self.random.choice(palette.storable), "local")
            role = Role(is_fixed=True, owner=self.lane)
            self.scratch = buffer("scratch", type_, self.group_size, role)
            self.assigned -= {self.scratch}
        self.rounds = self._parameter("rounds", INT)
        arguments[self.rounds] = 2
        type_ = self.random.choice([FLOAT, palette.padded, *palette.vectors[1:], *INTEGERS[:4]])
        arguments[self._parameter("setting", type_, Role())] = decode(
            type_, palette.contents(type_)
        )
        return arguments

    def _fixed(self, variable, value, role=FIXED):
        return Declaration({self.declare(variable, role): value})

    def _prologue(self, me=None):
        me = me or self._linear_id("get_global_id", "get_global_size", is_offset=True)
        row = ex.advance(
            ex.name(self.rows), ex.binary("*", ex.name(self.me), ex.literal(ROW_LENGTH))
        )
        self.counters = [self.totals]
        return [self._fixed(self.me, me), self._fixed(Variable("row", self.row_type), row)]

    def _local_array(self, name, type_, role):
        variable = self.declare(Variable(name, type_, "local"), role, is_assigned=False)
        self.statics[variable] = Storage(name, type_, "local")
        return variable

    def _group_prologue(self):
        # The tile's last element is never written.
        tile_type = Array(self.tile_element, self.group_size + 1)
        self.tile = self._local_array("tile", tile_type, Role(is_fixed=True, owner=self.lane))
        tally_role = Role(is_fixed=True, is_tally=True)
        tally = self._local_array("tally", Array(UINT, COUNTERS), tally_role)
        group = Variable("group", UINT)
        first = ex.binary("*", ex.name(group), ex.literal(self.group_size))
        subtotals = Variable("subtotals", Pointer(UINT, "global", length=COUNTERS))
        start = ex.binary("*", ex.binary("+", ex.name(group), ex.literal(1)), ex.literal(COUNTERS))
        statements = [
            Declaration({self.tile: None}).covering("local array"),
            Declaration({tally: None}),
            self._fixed(self.lane, self._linear_id("get_local_id", "get_local_size")),
            self._fixed(group, self._linear_id("get_group_id", "get_num_groups")),
            *self._prologue(ex.binary("+", first, ex.name(self.lane))),
            self._fixed(subtotals, ex.advance(ex.name(self.totals), start), tally_role),
            *self.write_own_element(self.tile),
            self.write_own_element(self.scratch)[0].covering("local argument"),
            *self.clear_counters(tally),
        ]
        self.counters = [self.totals, subtotals, tally]
        return statements

    def listing(self, kernel):
        listing = Listing()
        listing.open(MAIN_FILE)
        for line in [*self.definitions, f'#include "{MACRO_HEADER}"', *self.palette.definitions()]:
            listing.write(line)
        for declaration in self.program_constants:
            with listing.scope(indent=0):
                declaration.show(listing)
        listing.write(f'#include "{HELPER_HEADER}"')
        for position, function in enumerate([*self.functions, kernel]):
            is_included = position < 2 and function is not kernel
            listing.open(HELPER_HEADER if is_included else MAIN_FILE)
            listing.write("")
            function.show(listing)
        return listing


class Nobody:
    """Stands for the work-item where a constant expression is evaluated."""

    def __init__(self):
        self.covered = set()
