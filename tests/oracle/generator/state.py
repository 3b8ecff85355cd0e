"""What the generator knows at one point of a kernel: names, and what may be done with them."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ..language import expressions as ex
from ..language.statements import Variable


@dataclass(frozen=True)
class Role:
    """What generated code may do with a variable."""

    is_fixed: bool = False
    """It is not assigned at random, or shadowed: loops and indexes rely on it."""
    is_exposed: bool = False
    """Its address may be taken."""
    owner: Variable = None
    """For an array with an element for each work-item: the index of this work-item's."""
    is_tally: bool = False
    """It is an array of counters, which only atomics change."""


FIXED = Role(is_fixed=True)


@dataclass(frozen=True)
class Context:
    """Where in the control flow the next statement goes."""

    depth: int = 0
    loops: int = 0
    jumps: tuple = ()
    """Those of break, continue and return that are allowed, and skip no barrier."""
    exits: tuple = ()
    """The labels further down that a goto may reach."""
    is_uniform: bool = False
    """Whether a whole group gets here together."""
    frozen: tuple = ()
    """The address spaces that are only read until the next barrier."""
    macros: tuple = ()
    """For each macro being written, outermost first: its arguments' text, by parameter."""


@dataclass(frozen=True)
class Effects:
    """What the operands that are unsequenced with the next one do (C99 6.5, paragraph 2).

    The sets hold variables. An address space stands for all that pointers can reach in it.
    """

    reads: frozenset = frozenset()
    writes: frozenset = frozenset()
    has_call: bool = False

    def __or__(self, other):
        return Effects(
            self.reads | other.reads, self.writes | other.writes, self.has_call or other.has_call
        )


class State:
    def __init__(self, random):
        self.random = random
        self.scopes = [[]]
        self.roles = {}
        self.assigned = frozenset()
        """The variables that have a value on every path to this point."""
        self.context = Context()
        self.effects = Effects()
        self.definitions = []
        self.options = []
        self._serial = 0
        self._uses = Counter()

    def chance(self, probability):
        return self.random.random() < probability

    def attempt(self, weights, *arguments):
        """The result of one of the weighted makers. A maker gives None where it does not apply.

        Makers not yet used are favoured, so that a few kernels cover all constructs.
        """
        weights = {
            maker: weight * (1 if self._uses[maker.__name__] else 4)
            for maker, weight in weights.items()
        }
        while True:
            (maker,) = self.random.choices(list(weights), list(weights.values()))
            self._uses[maker.__name__] += 1
            if (result := maker(*arguments)) is not None:
                return result
            self._uses[maker.__name__] -= 1
            del weights[maker]

    def rotate(self, topic, choices):
        """A choice among those made least often so far."""
        fewest = min(self._uses[topic, choice] for choice in choices)
        choice = self.random.choice([c for c in choices if self._uses[topic, c] == fewest])
        self._uses[topic, choice] += 1
        return choice

    def fresh(self, stem):
        self._serial += 1
        return f"{stem}{self._serial}"

    def declare(self, variable, role=FIXED, is_assigned=True):
        self.scopes[-1].append(variable)
        self.roles[variable] = role
        if is_assigned:
            self.assigned |= {variable}
        return variable

    @property
    def nameable(self):
        """The variables that are in scope and not shadowed."""
        return list({v.name: v for scope in self.scopes for v in scope}.values())

    @contextmanager
    def inside(self, **changes):
        outer, self.context = self.context, replace(self.context, **changes)
        yield
        self.context = outer

    @contextmanager
    def skippable(self):
        """Code that may not run, so that what it assigns does not count afterwards."""
        assigned = self.assigned
        yield
        self.assigned = assigned

    @contextmanager
    def scope(self, **changes):
        self.scopes.append([])
        with self.skippable(), self.inside(**changes):
            yield
        self.scopes.pop()

    def note(self, reads=(), writes=(), has_call=False):
        self.effects |= Effects(frozenset(reads), frozenset(writes), has_call)

    def full(self, make, *arguments):
        """Make a full expression: it is sequenced with everything else."""
        self.effects = Effects()
        return make(*arguments)

    def sequenced(self, *makers):
        """Make operands with sequence points between them, which may touch the same things."""
        before, after, operands = self.effects, self.effects, []
        for make in makers:
            self.effects = before
            operands.append(make())
            after |= self.effects
        self.effects = after
        return operands

    @contextmanager
    def macro_body(self):
        arguments = {}
        with self.inside(macros=(*self.context.macros, arguments)):
            yield arguments

    def maybe_argument(self, make):
        """Make an expression. Inside a macro, it may be passed in as an argument."""
        if not self.context.macros or len(self.context.macros[-1]) >= 3 or self.chance(0.6):
            return make()
        with self.inside(macros=self.context.macros[:-1]):
            expression = make()
        parameter = self.fresh("ARG")
        self.context.macros[-1][parameter] = expression.within(ex.ASSIGNMENT)
        return ex.renamed(expression, f"({parameter})")


def macro_spellings(name, arguments):
    """A function-like macro's heading, and its use."""
    return f"{name}({', '.join(arguments)})", f"{name}({', '.join(arguments.values())})"
