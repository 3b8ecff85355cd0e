"""For commands that run the user's program to its end."""

import signal


def leave_interrupts_to_program() -> None:
    """The terminal sends them to the program too, which decides what they mean."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        # A handler, unlike SIG_IGN, is not inherited.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
