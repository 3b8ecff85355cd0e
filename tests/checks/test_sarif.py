from lanescope.checks.sarif import sarif_of


def test_text_starts_no_placeholder_and_no_link():
    (run,) = sarif_of([], [r"v[0](1) = {0} \n"])["runs"]
    (note,) = run["invocations"][0]["toolExecutionNotifications"]
    assert note["message"]["text"] == r"v\[0\](1) = {{0}} \\n"
