"""`lanescope debug`: the terminal debugger."""

import argparse
import errno
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from lanescope.cli.main import COULD_NOT_DO_THE_JOB
from lanescope.cli.selection import selection_from
from lanescope.cli.target import add_target_options, target_from
from lanescope.debugger import Debugger
from lanescope.errors import (
    BuildError,
    CaptureError,
    DeviceError,
    LanescopeError,
    UnsupportedError,
)
from lanescope.repl import COMMANDS, Quit, Screen, Session

# These are no fault of the command that met them.
_OBSTACLES = (BuildError, CaptureError, DeviceError, UnsupportedError)


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)
    parser.add_argument(
        "-ex",
        dest="commands",
        action="append",
        default=[],
        metavar="COMMAND",
        help="run a debugger command first; may be repeated",
    )
    parser.add_argument(
        "-x",
        dest="commands",
        action="append",
        type=Path,
        metavar="FILE",
        help="run a file's commands first, up to the first that fails",
    )
    parser.add_argument(
        "--batch",
        "-batch",
        action="store_true",
        help="leave after the commands of -ex and -x, or else of standard input; "
        "the exit status is 1 if one failed",
    )
    parser.add_argument(
        "--options",
        metavar="TEXT",
        default="",
        help="replay with these OpenCL build options after the recorded ones",
    )
    parser.add_argument(
        "--source-dir",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="also look here for the files that the program's kernels came from",
    )


def run(arguments: argparse.Namespace) -> int:
    commands = [_as_command(each) for each in arguments.commands]
    at_terminal = sys.stdin is not None and sys.stdin.isatty()
    converses = at_terminal and not arguments.batch
    piped = sys.stdin is not None and not at_terminal and not (arguments.batch and commands)
    script = _take_input() if piped else ()
    screen = Screen()
    # Left behind, the paused program would go on into the very launch that hangs.
    for number in (signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _leave)
    with _open(arguments, screen, interactive=converses) as debugger:
        session = Session(debugger, screen, COMMANDS)
        with suppress(Quit):
            if converses:
                # Imported late, because scripts need not wait for prompt_toolkit.
                from lanescope.repl.prompt import converse

                converse(session, commands)
            else:
                session.attempt_all(chain(commands, script))
    if not arguments.batch or not session.failures:
        return 0
    obstructed = any(isinstance(failure, _OBSTACLES) for failure in session.failures)
    return COULD_NOT_DO_THE_JOB if obstructed else 1


def _take_input() -> Iterator[str]:
    """The lines of standard input, which the program then cannot swallow: it reads nothing."""
    descriptor = os.dup(sys.stdin.fileno())
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def lines() -> Iterator[str]:
        with os.fdopen(descriptor, encoding="utf-8-sig", errors="replace") as file:
            yield from file

    return lines()


def _as_command(given: str | Path) -> str:
    if isinstance(given, str):
        return given
    if not given.exists():
        raise LanescopeError(f"{given}: {os.strerror(errno.ENOENT)}")
    return f"source {shlex.quote(str(given))}"


def _leave(number: int, _: object) -> None:
    """An exit from inside one of the prompt's tasks would be logged as that task's failure."""
    if asyncio := sys.modules.get("asyncio"):
        with suppress(RuntimeError, AttributeError):  # No loop runs, or asyncio is still loading.
            asyncio.get_running_loop().call_soon_threadsafe(sys.exit, 128 + number)
            return
    sys.exit(128 + number)


def _open(arguments: argparse.Namespace, screen: Screen, *, interactive: bool) -> Debugger:
    target, selection = target_from(arguments), selection_from(arguments)
    if isinstance(target, Path):
        return Debugger(
            target,
            device=arguments.device,
            kernel=selection.kernel,
            launches=selection.launches,
            listener=screen,
            options=arguments.options,
        )
    return Debugger.for_program(
        target,
        device=arguments.device,
        kernel=selection.kernel,
        launches=selection.launches,
        listener=screen,
        source_dirs=arguments.source_dir,
        interactive=interactive,
        options=arguments.options,
    )
