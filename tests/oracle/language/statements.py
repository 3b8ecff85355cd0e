"""Statements and functions. Each can `show` itself in a listing and `run` in a work-item.

A stop comes before the thing runs. Jumps are Python exceptions.
"""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from .arithmetic import UnsuitableError
from .expressions import ASSIGNMENT
from .listing import Line, Site
from .types import Array, Record, spell


@dataclass(eq=False)
class Variable:
    name: str
    type: object
    space: str = "private"
    is_parameter: bool = False
    line: Line = None

    def spell(self):
        base, declarator = spell(self.type, self.name)
        return base if self.space == "private" else f"{self.space} {base}", declarator


class BreakJump(Exception):
    pass


class ContinueJump(Exception):
    pass


class ReturnJump(Exception):
    pass


class GotoJump(Exception):
    pass


@dataclass(eq=False)
class Statement:
    site: Site = field(default_factory=Site, kw_only=True)
    constructs: tuple = field(default=(), kw_only=True)

    def covering(self, *constructs):
        """Report these constructs when the statement really runs."""
        self.constructs += constructs
        return self

    def run(self, item):
        item.covered.update(self.constructs)
        self.perform(item)

    def perform(self, item):
        pass

    def holds(self, label):
        return False


@dataclass(eq=False)
class Remark(Statement):
    """A line with no stop: an empty statement, a comment, or a directive."""

    text: str

    def show(self, listing):
        listing.write(self.text)


@dataclass(eq=False)
class Label(Remark):
    def show(self, listing):
        listing.write(f"{self.text}:")

    def holds(self, label):
        return label == self.text


@dataclass(eq=False)
class Evaluate(Statement):
    expression: object

    def show(self, listing):
        listing.write(f"{self.expression.text};", self.site)

    def perform(self, item):
        item.evaluate_at(self.site, self.expression)


@dataclass(eq=False)
class Declaration(Statement):
    initializers: dict
    """An expression or None for each variable, in order."""
    is_split: bool = False
    """Whether each declarator has its own line."""

    def __post_init__(self):
        self.sites = {variable: Site() for variable in self.initializers}

    def show(self, listing, prefix=""):
        text = prefix + next(iter(self.initializers)).spell()[0]
        for position, (variable, initializer) in enumerate(self.initializers.items()):
            text += "," * bool(position)
            if position and self.is_split:
                listing.write(text)
                text = "   "
            listing.declare(variable)
            text += f" {variable.spell()[1]}"
            if initializer:
                text += f" = {initializer.within(ASSIGNMENT)}"
                if variable.space == "private":
                    listing.mark(self.sites[variable])
        listing.write(f"{text};")

    def perform(self, item):
        for variable, initializer in self.initializers.items():
            if variable.space == "private":
                item.forget(variable)
                if initializer:
                    value = item.evaluate_at(self.sites[variable], initializer)
                    is_touched = set(item.storage_of(variable).cells) != {None}
                    if is_touched and isinstance(variable.type, Array | Record):
                        raise UnsuitableError("a list's parts are stored in any order")
                    item.initialize(variable, value)


@dataclass(eq=False)
class Block(Statement):
    statements: list

    def show(self, listing, heading="", ending="}", ending_site=None):
        listing.write(f"{heading} {{".lstrip())
        with listing.scope():
            self.show_inside(listing)
        listing.write(ending, ending_site)

    def show_inside(self, listing):
        for statement, following in zip(
            self.statements, [*self.statements[1:], None], strict=False
        ):
            statement.show(listing)
            # C99 wants a statement after a label.
            if isinstance(statement, Label) and isinstance(following, Declaration | Remark | None):
                listing.write(";")

    def holds(self, label):
        return any(statement.holds(label) for statement in self.statements)

    def perform(self, item, label=None):
        for statement in self.statements:
            if isinstance(statement, Declaration):
                item.allocate(statement.initializers)
        while True:
            try:
                return self._run_from(item, label)
            except GotoJump as jump:
                (label,) = jump.args
                if not self.holds(label):
                    raise

    def _run_from(self, item, label):
        for statement in self.statements:
            if label is None:
                statement.run(item)
            elif statement.holds(label):
                if isinstance(statement, Block):
                    statement.perform(item, label)
                label = None


def show_body(listing, heading, body):
    if isinstance(body, Block):
        body.show(listing, heading)
    else:
        listing.write(heading)
        with listing.scope():
            body.show(listing)


@dataclass(eq=False)
class If(Statement):
    condition: object
    then: Statement
    otherwise: Statement = None

    def show(self, listing, prefix=""):
        listing.mark(self.site)
        show_body(listing, f"{prefix}if ({self.condition.text})", self.then)
        if isinstance(self.otherwise, If):
            self.otherwise.show(listing, "else ")
        elif self.otherwise:
            show_body(listing, "else", self.otherwise)

    def perform(self, item):
        branch = self.then if item.evaluate_at(self.site, self.condition) else self.otherwise
        if branch:
            branch.run(item)


@dataclass(eq=False)
class While(Statement):
    condition: object
    body: Statement

    def show(self, listing):
        listing.mark(self.site)
        show_body(listing, f"while ({self.condition.text})", self.body)

    def perform(self, item):
        with suppress(BreakJump):
            while item.evaluate_at(self.site, self.condition):
                with suppress(ContinueJump):
                    self.body.run(item)


class DoWhile(While):
    def show(self, listing):
        self.body.show(listing, "do", f"}} while ({self.condition.text});", self.site)

    def perform(self, item):
        with suppress(BreakJump):
            while True:
                with suppress(ContinueJump):
                    self.body.run(item)
                if not item.evaluate_at(self.site, self.condition):
                    break


@dataclass(eq=False)
class For(Statement):
    start: Declaration | Evaluate
    condition: object
    step: Evaluate
    body: Statement
    is_split: bool = False

    def show(self, listing):
        with listing.scope(indent=0):
            if isinstance(self.start, Declaration):
                self.start.show(listing, "for (")
            else:
                listing.write(f"for ({self.start.expression.text};", self.start.site)
            if not self.is_split:
                listing.continue_line()
            listing.write(f"{self.condition.text if self.condition else ''};", self.site)
            if not self.is_split:
                listing.continue_line()
            listing.mark(self.step.site)
            show_body(listing, f"{self.step.expression.text})", self.body)

    def perform(self, item):
        if isinstance(self.start, Declaration):
            item.allocate(self.start.initializers)
        self.start.run(item)
        with suppress(BreakJump):
            while item.evaluate_at(self.site, self.condition) or not self.condition:
                with suppress(ContinueJump):
                    self.body.run(item)
                self.step.run(item)


@dataclass(eq=False)
class Switch(Statement):
    selector: object
    body: Block

    def show(self, listing):
        listing.mark(self.site)
        self.body.show(listing, f"switch ({self.selector.text})")

    def perform(self, item):
        case = f"case {int(item.evaluate_at(self.site, self.selector))}"
        label = case if self.body.holds(case) else "default"
        if self.body.holds(label):
            item.covered.add("default" if label == "default" else "case")
            with suppress(BreakJump):
                self.body.perform(item, label)


@dataclass(eq=False)
class Jump(Statement):
    keyword: str
    label: str = ""

    def show(self, listing):
        listing.write(f"{self.keyword} {self.label}".rstrip() + ";", self.site)

    def perform(self, item):
        item.evaluate_at(self.site, None)
        item.covered.add(self.keyword)
        jump = {"break": BreakJump, "continue": ContinueJump, "goto": GotoJump}[self.keyword]
        raise jump(self.label)


@dataclass(eq=False)
class Return(Statement):
    value: object = None

    def show(self, listing):
        listing.write(f"return {self.value.text};" if self.value else "return;", self.site)

    def perform(self, item):
        raise ReturnJump(item.evaluate_at(self.site, self.value))


@dataclass(eq=False)
class MacroUse(Statement):
    heading: str
    use: str
    body: Statement

    def show(self, listing):
        with listing.macro(self.heading, self.use):
            self.body.show(listing)

    def perform(self, item):
        self.body.run(item)


@dataclass(eq=False)
class Function:
    name: str
    result: object
    parameters: list
    body: Block
    qualifier: str = ""
    macro: tuple = None
    """If a macro defines the function: its heading, its use, and how its body spells the name."""
    closing_brace: Site = field(default_factory=Site)

    def show(self, listing):
        heading, use, name = self.macro or (None, None, self.name)
        with listing.macro(heading, use) if self.macro else nullcontext(), listing.scope(indent=0):
            for parameter in self.parameters:
                listing.declare(parameter)
            parameters = ", ".join(" ".join(parameter.spell()) for parameter in self.parameters)
            result = self.result.name if self.result else "void"
            listing.write(f"{self.qualifier} {result} {name}({parameters or 'void'})".lstrip())
            listing.write("{")
            with listing.scope():
                self.body.show_inside(listing)
                listing.mark(self.closing_brace)
            listing.write("}")
