"""Which of a statement's own writes had happened when each of its parts was read.

In `q = (t = a, a = b, t + a++)`, `a` has three values. Private reads leave no events, so the text
is walked in the order of C's sequence points (C99, section 6.5), and each assignment that ran is
matched with the next write to its target.
"""

from collections.abc import Callable, Iterable

from lanescope.debugger.state import Moment
from lanescope.debugger.why import phrases
from lanescope.debugger.why.causes import Write
from lanescope.debugger.why.phrases import Phrase, Word
from lanescope.expressions import Data, Place

Extent = tuple[Place, int]
"""A place as events name it, and a size."""

_LOOK_BACK = 16  # The most lanes of a vector, which alone can be stored in part.


class Rewound(Moment):
    """A moment at which some writes are yet to come, as that of `i` is in `a[i++]`."""

    def __init__(self, late: Moment, undone: Iterable[int]) -> None:
        super().__init__(late.item, late.position)
        self._undone = sorted(undone)

    def moment_of(self, place: Place | None, size: int) -> Moment:
        """The plain moment at which a place has the value that it has here."""
        backing = self.backing(place) if place else None
        undone = (at for at in self._undone if backing and writes_to(self, at, (backing, size)))
        return Moment(self.item, next(undone, self.position))

    def read(self, place: Place, size: int) -> Data:
        return self.moment_of(place, size).read(place, size)


def writes_to(moment: Moment, event: int, extent: Extent) -> bool:
    (written, length), (place, size) = Write(moment.item, event).place, extent
    return written.storage == place.storage and -length < written.offset - place.offset < size


class Sequencing:
    """One walk over some clauses of a statement."""

    def __init__(
        self,
        late: Moment,
        writes: list[int],
        extent_of: Callable[[Phrase, Moment], Extent | None],
        truth_of: Callable[[Phrase, Moment], bool | None],
        outputs_of: Callable[[Word], list[Phrase]],
    ) -> None:
        """`writes` are the statement's own events. `outputs_of` gives the lvalues that a built-in
        function writes, from the bracket with its arguments."""
        self._late = late
        self._writes = writes
        self._extent_of, self._truth_of, self._outputs_of = extent_of, truth_of, outputs_of
        self._done: frozenset[int] = frozenset()
        self._done_at: dict[Word, frozenset[int]] = {}
        self._is_sure = True
        self.matched: set[int] = set()
        self.guessed: set[int] = set()
        """The writes that were matched with an assignment which may not have run."""
        self.skipped: set[Word] = set()
        """The words that a condition kept from running."""

    def moment_at(self, phrase: Phrase) -> Rewound:
        done = self._done_at.get(phrase[-1]) if phrase else None
        return Rewound(self._late, () if done is None else self.matched - done)

    def is_one_moment(self, phrase: Phrase) -> bool:
        """False if a write inside the phrase comes between a condition and what it decides."""
        parts = list(phrases.phrases_in(phrase))
        if all(phrases.find(part, ("&&", "||", "?")) is None for part in parts):
            return True
        return len({self._done_at.get(word) for part in parts for word in part} - {None}) < 2

    def full_expression(self, phrase: Phrase) -> None:
        self._walk(phrase)
        self._done = frozenset(self.matched)

    def _walk(self, phrase: Phrase) -> None:
        assigns, asks = phrases.find(phrase, phrases.ASSIGNMENTS), phrases.find(phrase, ("?",))
        if len(parts := phrases.split(phrase, ",")) > 1:
            for part in parts[:-1]:
                self.full_expression(part)
            self._walk(parts[-1])
        elif assigns is not None and (asks is None or assigns < asks):
            self._walk(phrase[:assigns])
            extent = self._extent_of(phrase[:assigns], self._now)
            self._walk(phrase[assigns + 1 :])
            self._done |= self._match(extent)
        elif asks is not None:
            truth = self._decide(phrase[:asks])
            for way, branch in zip((True, False), phrases.ways(phrase[asks + 1 :]), strict=True):
                self._walk_if(None if truth is None else truth == way, branch, self._walk)
        elif len(parts := phrases.split(phrase, "||")) > 1:
            self._until(parts, True)
        elif len(parts := phrases.split(phrase, "&&")) > 1:
            self._until(parts, False)
        else:
            self._operands(phrase)

    def _until(self, parts: list[Phrase], decisive: bool) -> None:
        runs: bool | None = True
        for part in parts:
            truth = self._walk_if(runs, part, self._decide)
            if runs is not False and truth != (not decisive):
                runs = None if truth is None else False

    def _walk_if(
        self, runs: bool | None, phrase: Phrase, walk: Callable[[Phrase], bool | None]
    ) -> bool | None:
        if runs is False:
            self.skipped.update(word for part in phrases.phrases_in(phrase) for word in part)
            return None
        was_sure, self._is_sure = self._is_sure, self._is_sure and runs is True
        truth = walk(phrase)
        self._is_sure = was_sure
        return truth

    def _decide(self, condition: Phrase) -> bool | None:
        self._walk(condition)
        truth = self._truth_of(condition, self._now) if self.is_one_moment(condition) else None
        self._done = frozenset(self.matched)
        return truth

    def _operands(self, phrase: Phrase) -> None:
        """A postfix step takes effect only at the next sequence point."""
        steps = {step[0][-1]: step for step in phrases.stepped(phrase) if step[0]}
        for word in phrase:
            if word.is_group:
                self._walk(word.inside)
            for output in self._outputs_of(word):
                self._done |= self._match(self._extent_of(output, self._now))
            if word in steps:
                target, is_postfix = steps[word]
                events = self._match(self._extent_of(target, self._now))
                self._done |= frozenset() if is_postfix else events
            self._done_at[word] = self._done

    @property
    def _now(self) -> Moment:
        return Rewound(self._late, set(self._writes) - self._done)

    def _match(self, extent: Extent | None) -> frozenset[int]:
        """The events of the next store to a place. That of a vector or struct is several."""
        if extent is None:
            return frozenset()
        events: list[int] = []
        left = extent[1]
        for at in self._writes:
            if at not in self.matched and writes_to(self._late, at, extent) and left > 0:
                written = Write(self._late.item, at).place
                if any(writes_to(self._late, earlier, written) for earlier in events[-_LOOK_BACK:]):
                    break
                events.append(at)
                left -= written[1]
            elif events:
                break
        self.matched.update(events)
        self.guessed.update(() if self._is_sure else events)
        return frozenset(events)
