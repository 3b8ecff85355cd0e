"""Text that is no expression gets a message, and never another exception."""

import random

import pytest

from lanescope.errors import ExpressionError, UnknownNameError
from lanescope.expressions import check_syntax, compile_assignment, compile_condition, identifiers

from .world import furnished


@pytest.fixture
def world():
    return furnished()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a value"),
        ("(i + 1", "expected `)`"),
        ("i = 3", "did you mean `==`"),
        ("i++", "set var"),
        ("i and f", "&&"),
        ('"text"', "string"),
        ("09", "not a number"),
        ("99999999999999999999", "64 bits"),
        ("helper(1)", "not the program's own"),
        ("atomic_inc(in)", "not a function that an expression can call"),
        ("min(1)", "takes 2 arguments"),
        ("f % 2", "fmod"),
        ("v + n", "convert_"),
        ("(int4)v", "convert_int4"),
        ("(float4)(1, 2)", "needs 4 lanes"),
        ("w.w", "no lanes .w"),
        ("&v.x", "no address"),
        ("*i", "need a pointer"),
        ("(local float *)in", "different address spaces"),
        ("1@3", "must be in memory"),
        ("*in@0", "from 1 to"),
        ("$1", "the history has 0 values"),
        ("(" * 500 + "1" + ")" * 500, "nests"),
        ("+".join("1" * 5000), "nests"),
    ],
    ids=lambda text: text[:24],
)
def test_refused(world, text, message):
    with pytest.raises(ExpressionError) as caught:
        world.value(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "near"), [("leter", "letter"), ("ray.hit", "hits"), ("clampp(1, 2, 3)", "clamp")]
)
def test_near_names_are_suggested(world, text, near):
    with pytest.raises(UnknownNameError, match=f"did you mean {near}"):
        world.value(text)


def test_a_caret_marks_the_place():
    with pytest.raises(ExpressionError) as caught:
        check_syntax("x == && y")
    assert str(caught.value).splitlines()[1:] == ["  x == && y", "       ^"]


@pytest.mark.parametrize("text", ["(real)x > 1", "(a) - b", "MACRO(x, +) == 1", "(T *)p != 0"])
def test_syntax_can_be_checked_before_names_are_known(text):
    check_syntax(text)


def test_identifiers_of_broken_text():
    assert identifiers("x + 1e3f * (y.z + x") == ["x", "y", "z"]


def test_a_vector_is_no_condition(world):
    with pytest.raises(ExpressionError, match=r"any\(\) or all\(\)"):
        compile_condition("v > 1", world)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i", "expected an assignment"),
        ("i + 1 = 2", "must be a variable"),
        ("limit = 1", "const"),
        ("table[0] = 1", "constant memory"),
        ("grid[0] = 1", "array"),
        ("v.xx = 1", "twice"),
        ("in = 5", "without a cast"),
    ],
)
def test_refused_assignments(world, text, message):
    with pytest.raises(ExpressionError, match=message):
        compile_assignment(text, world)


def test_any_jumble_gives_a_value_or_a_message(world):
    world.history += [world.value(text) for text in ("ray", "&negative", "partly", "picture")]
    atoms = [*world.meanings, "$1", "$2", "$3", "$4", "0", "2", "-1", "1e39", "'a'", "NAN"]
    forms = [
        *(
            f"({{}} {symbol} {{}})"
            for symbol in ["+", "-", "*", "/", "%", "<<", "&", "&&", "<", "==", "@", ","]
        ),
        *(f"({symbol}{{}})" for symbol in ("*", "&", "-", "!", "~", "sizeof ")),
        *(f"(({name}){{}})" for name in ("int", "float4", "char *", "void *", "Ray", "void")),
        *(f"{{}}.{name}" for name in ("x", "hi", "pos", "next")),
        *(f"{name}({{}})" for name in ("abs", "sqrt", "any", "as_int", "get_local_id", "clz")),
        *(f"{name}({{}}, {{}})" for name in ("min", "pown", "ldexp", "vload2", "dot", "rotate")),
        *(f"{name}({{}}, {{}}, {{}})" for name in ("select", "bitselect", "clamp", "fma")),
        "{}[{}]",
        "({} ? {} : {})",
        "(float4)({}, {})",
    ]
    chance = random.Random(1)

    def jumble(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice(atoms)
        return chance.choice(forms).format(*(jumble(depth - 1) for _ in range(3)))

    values = 0
    for text in (jumble(2) for _ in range(6000)):
        try:
            str(world.value(text))
            values += 1
        except ExpressionError:
            pass
    assert values > 1000
