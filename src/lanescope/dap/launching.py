"""From a launch configuration to a debugger."""

import os
import re
import shlex
from pathlib import Path

from lanescope.dap.arguments import Launch
from lanescope.dap.wire import RequestError
from lanescope.debugger import Debugger, Listener


def open_debugger(launch: Launch, listener: Listener) -> Debugger:
    if bool(launch.program) == bool(launch.capture):
        raise RequestError('a launch configuration needs either "program" or "capture"')
    cwd, launches = Path(launch.cwd or "."), _range(launch.launches)
    if launch.capture:
        return Debugger(
            cwd / launch.capture,
            device=launch.device,
            kernel=launch.kernel,
            launches=launches,
            listener=listener,
            options=launch.options,
        )
    assert launch.program
    environment = {**os.environ, **launch.env}
    return Debugger.for_program(
        [launch.program, *_words(launch.args)],
        device=launch.device,
        kernel=launch.kernel,
        launches=launches,
        listener=listener,
        options=launch.options,
        source_dirs=[cwd / folder for folder in launch.source_dirs],
        cwd=cwd,
        env={name: value for name, value in environment.items() if value is not None},
    )


def _words(args: list[str] | str) -> list[str]:
    try:
        return shlex.split(args) if isinstance(args, str) else args
    except ValueError as error:
        raise RequestError(f'in "args": {str(error).lower()}') from None


def _range(given: str | int | None) -> range | None:
    if given is None:
        return None
    match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", str(given))
    chosen = match and range(int(match[1]), int(match[2] or match[1]) + 1)
    if not chosen:
        raise RequestError(f'"launches" is {given!r}: give a number, or a range such as "3-7"')
    return chosen
