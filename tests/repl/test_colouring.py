"""A file that is lexed in pages looks as it would whole."""

import pytest

from lanescope.repl.colouring import ColouredFile


@pytest.mark.parametrize(
    ("above", "is_comment"),
    [("/* long", True), ("/* short */", False), ('puts("/*"); // /*', False), ("'\"' /* \"", True)],
)
def test_a_comment_may_begin_pages_above(above, is_comment):
    lines = {number: f"int v{number};" for number in range(1, 1500)} | {3: above}
    file = ColouredFile(lines)
    late, early = file.line(1200), file.line(4)
    assert (late.plain, early.plain) == ("int v1200;", "int v4;")
    assert [span.style for span in late.spans] == [span.style for span in early.spans]
    assert (len({span.style for span in late.spans}) == 1) == is_comment
