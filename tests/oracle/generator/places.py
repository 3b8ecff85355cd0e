"""Lvalues and pointers: a random path from some variable down to a part of the wanted type.

Only places that are in bounds, assigned, and free of races and unsequenced effects are offered.
"""

from dataclasses import dataclass, replace

from ..language import expressions as ex
from ..language.types import Array, Pointer, Record, Vector, parts
from .state import State


@dataclass(frozen=True)
class Root:
    """The data that one variable gives access to."""

    variable: object
    type: object
    """What a pointer reaches counts as an array."""
    space: str
    alias: object
    """Its name in `Effects`."""
    is_writable: bool


def swizzle_types(vector):
    lengths = [length for length in (2, 3, 4, 8) if length <= vector.length]
    return [vector.element, *(Vector(vector.element, length) for length in lengths)]


def reaches(type_, wanted, needs_address):
    if wanted(type_):
        return True
    match type_:
        case Vector():
            return not needs_address and any(map(wanted, swizzle_types(type_)))
        case Array():
            return reaches(type_.element, wanted, needs_address)
        # Pointers to two members of a union would break the aliasing rule.
        case Record() if not (type_.is_union and needs_address):
            return any(reaches(part, wanted, needs_address) for part in type_.members.values())
    return False


class PlaceGenerator(State):
    def index(self, length, depth):
        """An expression from 0 to `length - 1`."""
        raise NotImplementedError

    def neighbour(self, owner):
        """The index of some work-item of this group, in the arrays that `owner` indexes."""
        raise NotImplementedError

    def _root(self, variable):
        role, type_ = self.roles[variable], variable.type
        if isinstance(type_, Pointer):
            if variable not in self.assigned or not type_.length:
                return None
            if isinstance(type_.element, Pointer):
                type_ = type_.element
            space, is_writable = type_.space, not type_.is_const
            type_ = Array(type_.element, type_.length)
        else:
            space = variable.space
            is_writable = space == "local" or not role.is_fixed
        if role.is_tally and space not in self.context.frozen:
            return None
        is_aliased = role.is_exposed or space != "private" or isinstance(variable.type, Pointer)
        return Root(
            variable,
            type_.element if role.owner else type_,
            space,
            space if is_aliased else variable,
            is_writable and space not in ("constant", *self.context.frozen),
        )

    def roots(self, wanted, access, needs_address=False, spaces=None):
        """Where a wanted type can be found. `access` holds r to read it and w to write it."""
        found = []
        for root in filter(None, map(self._root, self.nameable)):
            is_barred = (
                ("r" in access and root.variable not in self.assigned)
                or root.alias in self.effects.writes
                or ("w" in access and not self.may_write(root))
                or (needs_address and root.alias is root.variable)
                or (needs_address and self.roles[root.variable].is_tally)
                or (spaces and root.space not in spaces)
            )
            if not is_barred and reaches(root.type, wanted, needs_address):
                found.append(root)
        return found

    def may_write(self, root):
        # A callee's stops would show the write or not, as the compiler likes.
        is_free = root.alias not in self.effects.reads and not self.effects.has_call
        return root.is_writable and is_free

    def pick_root(self, roots):
        """Recent variables are favoured, and so is what a barrier has just published."""
        weights = [
            (1 + position / len(roots) * 3) * (6 if root.space in self.context.frozen else 1)
            for position, root in enumerate(roots)
        ]
        return self.random.choices(roots, weights)[0]

    def place(self, root, wanted, depth=0, needs_address=False):
        self.note(reads=[root.alias])
        place, owner = ex.name(root.variable), self.roles[root.variable].owner
        if isinstance(place.type, Pointer) and isinstance(place.type.element, Pointer):
            place = ex.dereference(place).covering("pointer to a pointer")
        if owner and root.space in self.context.frozen:
            place = ex.subscript(place, self.neighbour(owner))
            place = place.covering(f"another work-item's {root.space} data")
        elif owner:
            place = ex.subscript(place, ex.name(owner))
        type_ = root.type
        while not wanted(type_):
            if isinstance(type_, Vector):
                choice = self.random.choice(list(filter(wanted, swizzle_types(type_))))
                return self.swizzle(place, choice)
            if isinstance(place.type, Pointer) and isinstance(type_.element, Record):
                is_whole = wanted(type_.element)
                if not is_whole and self.chance(0.6):
                    key = self._member_key(type_.element, wanted, needs_address)
                    place = ex.arrow(place, key).covering("->")
                    type_ = place.type
                    continue
            if isinstance(type_, Record):
                place = ex.member(place, self._member_key(type_, wanted, needs_address))
            else:
                place = self._element(place, depth)
            type_ = place.type
        return place

    def _member_key(self, record, wanted, needs_address):
        keys = [key for key, _, part in parts(record) if reaches(part, wanted, needs_address)]
        return self.random.choice(keys)

    def _element(self, array, depth):
        if array.type.length == 1:
            return ex.dereference(array)
        index = self.index(array.type.length, depth)
        if self.chance(0.15):
            return ex.dereference(ex.advance(array, index))
        return ex.subscript(array, index)

    def swizzle(self, vector, type_):
        length = vector.type.length
        count = type_.length if isinstance(type_, Vector) else 1
        every = range(length)
        if count * 2 == length and self.chance(0.7):
            halves = {"lo": every[:count], "hi": every[count:], "even": every[::2]}
            selector = self.rotate("half", list(halves))
            return ex.swizzle(vector, selector, halves[selector]).covering(f".{selector}")
        lanes = self.random.sample(every, count)
        if length <= 4 and self.chance(0.7):
            selector = "".join("xyzw"[lane] for lane in lanes)
            return ex.swizzle(vector, selector, lanes).covering(".xyzw")
        selector = "s" + "".join(f"{lane:x}" for lane in lanes)
        return ex.swizzle(vector, selector, lanes).covering(".sN")

    def pointer_roots(self, type_):
        access = "r" if type_.is_const else "rw"
        return self.roots(self._pointee(type_), access, needs_address=True, spaces=[type_.space])

    def pointer(self, root, type_):
        """A pointer of this type into the root."""
        place = self.place(root, self._pointee(type_), needs_address=True)
        if place.type == type_.element:
            return replace(ex.address_of(place, root.space), type=type_)
        if (slack := place.type.length - type_.length) and self.chance(0.7):
            place = ex.advance(place, self.index(slack + 1, 0))
        return replace(place, type=type_)

    @staticmethod
    def _pointee(pointer):
        def wanted(type_):
            if isinstance(type_, Array):
                return type_.element == pointer.element and type_.length >= pointer.length
            return type_ == pointer.element and pointer.length == 1

        return wanted
