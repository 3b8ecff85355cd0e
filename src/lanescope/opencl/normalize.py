"""Small changes that mean nothing to a compiler, and make the text fit for rewriting."""

from lanescope.opencl.tokens import after_attributes, apply_edits, closer, tokens
from lanescope.symbols.types import SCALARS

_REINTERPRETED = [
    *(name + lanes for name in SCALARS if name != "bool" for lanes in ("", *"2348", "16")),
    *("size_t", "ptrdiff_t", "intptr_t", "uintptr_t"),
]

# `as_float(x)` is a macro in Clang's header, and libclang cannot say where the text inside a
# macro's arguments lies. So it is expanded beforehand, to a name as long as Clang's builtin.
REINTERPRET = "__ls_reinterpret"
REINTERPRET_MACROS = [f"as_{name}(x)={REINTERPRET}((x),__ls_{name})" for name in _REINTERPRETED]
REINTERPRET_FOR_PARSER = [f"-D__ls_{name}={name}" for name in _REINTERPRETED]


def parser_text(text: str) -> str:
    """The text as libclang should see it, with every offset unchanged."""
    return text.replace(REINTERPRET, "__builtin_astype")


def reinterpret_definitions(text: str) -> str:
    """What turns the expansions in `text` back into the device's own `as_float`."""
    used = [name for name in _REINTERPRETED if f",__ls_{name})" in text]
    lines = [f"#define __ls_{name} as_{name}\n" for name in used]
    return f"#define {REINTERPRET}(x, as_type) as_type x\n" + "".join(lines)


def name_records(text: str) -> tuple[str, dict[str, str]]:
    """Tag each struct, union and enum that has no tag, so that probes can declare temporaries.

    Also gives, by tag, the name that users know.
    """
    if not any(keyword in text for keyword in ("struct", "union", "enum")):
        return text, {}
    edits: list[tuple[int, int, str]] = []
    names: dict[str, str] = {}
    in_typedef = False
    for token in tokens(text):
        if token.text in ("typedef", ";", "{"):
            in_typedef = token.text == "typedef"
        elif token.text in ("struct", "union", "enum"):
            brace = after_attributes(text, token.end)
            if brace.text != "{":
                continue
            following = after_attributes(text, closer(text, brace.start).end)
            if following.text != ";":  # An anonymous member must stay so.
                tag = f"__ls_tag{len(names)}"
                known = in_typedef and following.text.isidentifier()
                names[tag] = following.text if known else f"{token.text} {{...}}"
                edits.append((brace.start, brace.start, f" {tag} "))
    return apply_edits(text, edits, 0, len(text)), names
