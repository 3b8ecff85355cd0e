"""Evaluate parts of a statement as the statement saw them, with the results of its calls."""

from dataclasses import dataclass
from functools import cached_property

from lanescope.debugger.scope import SiteScope
from lanescope.debugger.state import Moment
from lanescope.debugger.why import phrases
from lanescope.debugger.why.phrases import Phrase, Word
from lanescope.debugger.why.sequencing import Extent, Rewound, Sequencing, writes_to
from lanescope.debugger.why.visits import Call, Visit
from lanescope.errors import ExpressionError
from lanescope.expressions import (
    Expression,
    Value,
    compile_expression,
    evaluate,
    is_exact,
    read_variable,
    tree,
)
from lanescope.symbols.types import Enumeration, Pointer, Scalar
from lanescope.symbols.variables import Variable
from lanescope.trace.events import FIRST_WRITE, Kind
from lanescope.trace.index import after


@dataclass(frozen=True)
class Mention:
    """A call as the text has it."""

    name: Word
    arguments: Word

    @property
    def parts(self) -> list[Phrase]:
        return phrases.split(self.arguments.inside, ",") if self.arguments.inside else []


class Reading:
    """Of a scope and a moment alone. It serves for an expression that the user typed."""

    def __init__(self, moment: Moment, scope: SiteScope, results: list[Value]) -> None:
        self.moment = moment
        self.scope = scope
        self.calls: dict[Word, Call] = {}
        """By the word that names the function."""
        self._results = results
        self._numbers: dict[Word, int] = {}

    def compile(self, phrase: Phrase) -> Expression | None:
        try:
            return compile_expression(self._text(phrase), self.scope, self._results)
        except ExpressionError:
            return None

    def value(self, phrase: Phrase, moment: Moment | None = None) -> Value | None:
        expression, moment = self.compile(phrase), moment or self.moment_at(phrase)
        try:
            return None if expression is None else evaluate(expression, moment)
        except ExpressionError:
            return None

    def has_source_of(self, name: Word) -> bool:
        """Whether a call by this name shows in the trace. Otherwise it counts as built in."""
        return False

    def moment_at(self, phrase: Phrase) -> Moment:
        """When the phrase was read."""
        return self.moment

    def truth(self, phrase: Phrase) -> bool | None:
        """None unless the device is sure to have found the same."""
        return self._truth(phrase, self.moment_at(phrase))

    def _truth(self, phrase: Phrase, moment: Moment) -> bool | None:
        expression, value = self.compile(phrase), self.value(phrase, moment)
        if expression is None or value is None or not value.is_known or not is_exact(expression):
            return None
        return bool(value.numpy()) if isinstance(value.type, Scalar | Enumeration) else None

    def _text(self, phrase: Phrase) -> str:
        words, skipped = [], None
        for at, word in enumerate(phrase):
            if word in self._numbers and not (at and phrase[at - 1].text in (".", "->")):
                words.append(f"${self._numbers[word]}")
                skipped = next((each for each in phrase[at:] if each.text == "("), None)
            elif word.is_group and word is not skipped:
                inside = self._text(phrases.results(word.inside))
                words.append(word.text + inside + ")]}"["([{".index(word.text)])
            elif word.text not in phrases.STEPS and word is not skipped:
                words.append(word.text)
        return " ".join(words)


class StatementReading(Reading):
    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.late = Moment(visit.item, visit.end)
        super().__init__(self.late, SiteScope(visit.symbols, visit.site), [])
        self._clauses = [clause for clause, _ in phrases.clauses(visit.phrase)]
        self._last_clause = len(self._clauses) - 1
        self._sequencings: dict[int, Sequencing] = {}
        for call in visit.calls:
            self._place(call)
            self._sequencings = {}  # Its result may decide a condition, or be an index.

    def end_at(self, words: Phrase) -> None:
        """The visit ends in the clause that has these words. In PTX a line may have later ones."""
        for number, clause in enumerate(self._clauses):
            if any(not set(words).isdisjoint(part) for part in phrases.phrases_in(clause)):
                self._last_clause = number

    def moment_at(self, phrase: Phrase) -> Rewound:
        return self._sequencing.moment_at(phrase)

    def truth(self, phrase: Phrase) -> bool | None:
        return super().truth(phrase) if self._sequencing.is_one_moment(phrase) else None

    def is_skipped(self, phrase: Phrase) -> bool:
        """Whether a condition in the statement kept it from running."""
        return not self._sequencing.skipped.isdisjoint(phrase)

    def is_order_guessed(self, extent: Extent) -> bool:
        """Whether the text leaves it open which assignment made a write to a place."""
        return any(writes_to(self.late, at, extent) for at in self._sequencing.guessed)

    def may_hide_loads(self, parts: tuple[Phrase, ...]) -> bool:
        """Whether they hold a built-in function, or a macro, that may read memory."""
        words = {word for part in parts for each in phrases.phrases_in(part) for word in each}
        return any(
            (expression := self.compile(argument)) is None or isinstance(expression.type, Pointer)
            for each in self.mentions
            if each.name in words and not self.has_source_of(each.name)
            for argument in each.parts
        ) or (self.visit.site.text is None and any(not self.compile(p) for p in parts if p))

    @property
    def _sequencing(self) -> Sequencing:
        """In PTX the visit may begin in any clause of its line, so the best fit is taken."""
        last, kinds = self._last_clause, self.visit.timeline.kinds[self.visit.events]
        if last not in self._sequencings:
            writes = self.visit.events[(kinds >= FIRST_WRITE) & (kinds != Kind.CLOBBER)].tolist()
            walks = (self._walk(writes, first, last) for first in range(max(last, 0), -1, -1))
            self._sequencings[last] = max(walks, key=lambda each: len(each.matched))
        return self._sequencings[last]

    def _walk(self, writes: list[int], first: int, last: int) -> Sequencing:
        sequencing = Sequencing(self.late, writes, self._extent, self._truth, self._outputs)
        for clause in self._clauses[first : last + 1]:
            sequencing.full_expression(clause)
        return sequencing

    def _extent(self, target: Phrase, moment: Moment) -> Extent | None:
        """Of an lvalue, or of the variable that a declarator names."""
        expression = self.compile(target)
        if expression is None and phrases.is_declaration(target):
            expression = self.compile(tuple(word for word in target if word.is_name)[-1:])
        while isinstance(expression, tree.Swizzle) and len(expression.lanes) > 1:
            expression = expression.base
        try:
            value = None if expression is None else evaluate(expression, moment)
        except ExpressionError:
            return None
        backing = self.late.backing(value.place) if value and value.place else None
        return (backing, value.type.size) if value and backing else None

    def _outputs(self, arguments: Word) -> list[Phrase]:
        """The variables whose addresses a built-in function is given, as in `modf(x, &whole)`."""
        mention = next((each for each in self.mentions if each.arguments is arguments), None)
        if mention is None or mention.name.text.startswith("vload"):
            return []
        addresses = [part[1:] for part in mention.parts if part and part[0].text == "&"]
        return [] if self.has_source_of(mention.name) else addresses

    def has_source_of(self, name: Word) -> bool:
        if self.visit.site.text is not None:
            return self.scope.is_function(name.text)
        named = (each for call in self.visit.calls for each in self._named(call.function))
        return any(each.name is name for each in named)

    def result(self, call: Call) -> Value | None:
        """An inlined call in PTX has no variable for it."""
        result = self.visit.symbols.functions[call.function].result
        if result is None or call.left is None:
            return None
        variable = self.visit.symbols.variables[result]
        return evaluate(tree.Reference(variable.type, variable), Moment(self.visit.item, call.left))

    def mention_of(self, call: Call) -> Mention | None:
        return next((each for each in self.mentions if self.calls.get(each.name) == call), None)

    def arguments(self, call: Call, mention: Mention) -> dict[int, Phrase]:
        """By the parameter's variable. The text leaves out `this`, and may leave out defaults."""
        symbols = self.visit.symbols
        parameters = symbols.functions[call.function].parameters
        named = [each for each in parameters if symbols.variables[each].name != "this"]
        return (
            dict(zip(named, mention.parts, strict=False))
            if len(named) >= len(mention.parts)
            else {}
        )

    def arguments_of_calls_to(self, function: int | None) -> tuple[Phrase, ...]:
        named = [] if function is None else self._named(function)
        return tuple(each.arguments.inside for each in named)

    def _named(self, function: int) -> list[Mention]:
        """The mentions that may be of a function: by its own name, or else by a variable's."""
        name = self.visit.symbols.functions[function].name
        plain = name.partition("<")[0].rpartition("::")[2]
        named = [each for each in self.mentions if each.name.text.rpartition("::")[2] == plain]
        return named or [each for each in self.mentions if self._leads_to(each.name, name, plain)]

    def _leads_to(self, word: Word, name: str, plain: str) -> bool:
        variable = self.scope.lookup(word.text)
        if not isinstance(variable, Variable):
            return False
        if name.endswith(("{lambda}", "operator()")):
            return True
        if isinstance(variable.type, Pointer):
            return not variable.type.is_reference and "::" not in name
        return variable.type.name.partition("<")[0].rpartition("::")[2] == plain  # A constructor.

    @cached_property
    def mentions(self) -> list[Mention]:
        """Those in a call's arguments come before it."""

        def within(phrase: Phrase) -> list[Mention]:
            found = []
            for at, word in enumerate(phrase):
                found += within(word.inside)
                if word.text == "(" and (name := callee(phrase, at)):
                    found.append(Mention(name, word))
            return found

        return within(self.visit.phrase)

    def _place(self, call: Call) -> None:
        """Find a call in the text. Where a function is called twice, the arguments must tell."""
        fitting = [each for each in self._named(call.function) if each.name not in self.calls]
        if len(fitting) > 1:
            inner = {
                each: {word for part in phrases.phrases_in(each.arguments.inside) for word in part}
                for each in fitting
            }
            fitting = [
                each
                for each in fitting
                if not any(other.name in inner[each] for other in fitting)
                and self._may_be(call, each)
            ]
        if len({phrases.spell(each.arguments.inside) for each in fitting}) == 1:
            self.calls[fitting[0].name] = call
            if result := self.result(call):
                self._results.append(result)
                self._numbers[fitting[0].name] = len(self._results)

    def _may_be(self, call: Call, mention: Mention) -> bool:
        first_step = after(self.visit.timeline.steps, call.entered) or call.entered
        inside = Moment(self.visit.item, first_step + 1)
        for parameter, phrase in self.arguments(call, mention).items():
            given = read_variable(self.visit.symbols.variables[parameter], inside)
            expression, value = self.compile(phrase), self.value(phrase)
            if expression is None or value is None or not is_exact(expression):
                continue
            is_comparable = value.type == given.type and value.is_known and given.is_known
            if is_comparable and not value.same_as(given):
                return False
        return True


def callee(phrase: Phrase, parenthesis: int) -> Word | None:
    """The name before an opening parenthesis, or before a template's arguments there."""
    at = parenthesis - 1
    if at > 1 and phrase[at].text == ">":
        at -= 1
        while at > 0 and (phrase[at].text[0].isalnum() or phrase[at].text in (",", "*")):
            at -= 1
        at = at - 1 if phrase[at].text == "<" and not phrase[at].is_spaced else -1
    is_named = at >= 0 and phrase[at].is_name and phrase[at].text not in phrases.KEYWORDS
    return phrase[at] if is_named else None
