"""Listeners for the commands that have no prompt."""

import sys

from lanescope.text import printable


def say(text: str) -> None:
    print(f"lanescope: {printable(text)}", file=sys.stderr, flush=True)


class Quiet:
    def notice(self, text: str) -> None:
        pass

    def progress(self, text: str | None) -> None:
        pass


class Notices(Quiet):
    def notice(self, text: str) -> None:
        say(text)
