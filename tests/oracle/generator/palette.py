"""The types of one kernel. They are few, so that variables, pointers and parameters often match."""

from ..language.types import (
    BOOL,
    CHAR,
    FLOAT,
    INT,
    INTEGERS,
    LONG,
    SHORT,
    UCHAR,
    UINT,
    ULONG,
    USHORT,
    Array,
    Record,
    Scalar,
    Vector,
    encode,
    is_padded,
    leaves,
    spell,
)


class Palette:
    def __init__(self, random):
        self.random = pick = random
        enumerators = (("BELOW", -pick.randint(1, 9)), ("LEVEL", 0), ("ABOVE", pick.randint(1, 99)))
        self.enum = Scalar("enum Side", "i", enumerators)
        self.vectors = [
            Vector(pick.choice([INT, UINT, FLOAT, SHORT]), 3),
            Vector(FLOAT, pick.choice([2, 4])),
            Vector(pick.choice([INT, UINT, ULONG]), pick.choice([2, 4])),
            Vector(pick.choice([CHAR, UCHAR, USHORT]), pick.choice([4, 8, 16])),
        ]
        # All members fill the union, so that every one can be read after any is written.
        views = {"word": UINT, "bytes": Array(UCHAR, 4), "halves": Vector(SHORT, 2)}
        self.union = Record("union Bits", views, is_union=True)
        self.padded = Record(
            "Padded",
            {
                "tag": pick.choice([CHAR, UCHAR, SHORT]),
                "wide": pick.choice([INT, LONG, ULONG, FLOAT]),
                "few": Array(pick.choice([CHAR, USHORT]), 3),
            },
        )
        members = {
            "inner": self.padded,
            "lanes": pick.choice(self.vectors[:3]),
            "extra": pick.choice([self.union, self.enum, Array(INT, 2)]),
        }
        self.nested = Record("struct Nested", dict(pick.sample(list(members.items()), 3)))
        # Padding that a kernel copies to a buffer has no defined value, so outputs have none.
        self.dense = Record(
            "struct Dense", {"pair": Vector(FLOAT, 2), "count": INT, "bits": self.union}
        )
        self.records = [self.union, self.padded, self.nested, self.dense]
        self.arrays = [
            Array(pick.choice([FLOAT, INT, UINT]), pick.choice([4, 6])),
            Array(pick.choice(self.vectors).element, pick.choice([3, 4, 8])),
            Array(Array(pick.choice(INTEGERS), 3), 2),
            Array(pick.choice([self.padded, self.vectors[0]]), 2),
        ]
        self.scalars = [*INTEGERS, BOOL, FLOAT, self.enum]
        self.storable = [INT, FLOAT, USHORT, self.vectors[0], self.vectors[2], self.padded]

    def definitions(self):
        enumerators = ", ".join(f"{name} = {value}" for name, value in self.enum.enumerators)
        yield f"{self.enum.name} {{ {enumerators} }};"
        for record in self.records:
            body = " ".join(" ".join(spell(t, name)) + ";" for name, t in record.members.items())
            if " " in record.name:
                yield f"{record.name} {{ {body} }};"
            else:
                yield f"typedef struct {{ {body} }} {record.name};"

    def number(self, scalar):
        if scalar.enumerators:
            return self.random.choice(scalar.enumerators)[1]
        if scalar == FLOAT:
            return self.random.randint(-64, 64) / 4
        bits = self.random.choice([3, 7, 8 * scalar.size - scalar.is_signed])
        return self.random.randrange(-(1 << bits) * scalar.is_signed, 1 << bits)

    def contents(self, type_):
        cells = [0] * type_.size
        for _, offset, leaf in leaves(type_):
            cells[offset : offset + leaf.size] = encode(leaf, self.number(leaf))
        return tuple(cells)


def describe(type_):
    """The constructs that a variable of this type shows."""
    match type_:
        case Scalar():
            return ["enum" if type_.enumerators else type_.name]
        case Vector():
            return ["3-lane vector" if type_.length == 3 else "vector"]
        case Array():
            return ["2-D array" if isinstance(type_.element, Array) else "array"]
        case Record(is_union=True):
            return ["union"]
        case Record():
            kinds = {type(member) for member in type_.members.values()}
            traits = {
                "padded struct": is_padded(type_),
                "nested struct": Record in kinds,
                "struct with an array": Array in kinds,
            }
            return [trait for trait, applies in traits.items() if applies]
    return []
