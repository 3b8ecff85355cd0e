"""Open gdb on a process that is waiting in the shim."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from lanescope.errors import DebuggerError
from lanescope.record import messages
from lanescope.record.stacks import program_frames

NO_GDB = "gdb is not installed; install it, as with `apt install gdb`"


def run_gdb(stack: messages.Stack, commands: Sequence[str]) -> int:
    gdb = shutil.which("gdb")
    if gdb is None:
        raise DebuggerError(NO_GDB)
    # Given a thread's id, gdb attaches to its whole process and selects that thread.
    attach = f"with print frame-info short-location -- pipe attach {stack.thread} | cat >/dev/null"
    script = ["set print thread-events off", "set print inferior-events off", attach]
    if callers := program_frames(stack):
        script += [f"while $pc != {callers[0].address:#x}", "up-silently", "end"]
    script.append("frame")
    with tempfile.NamedTemporaryFile("w", prefix="lanescope-", suffix=".gdb") as file:
        file.write("\n".join(script) + "\n")
        file.flush()
        command = [gdb, "-quiet", "-x", file.name]
        if commands:
            command += ["-batch", "-nx", *(f"--eval-command={each}" for each in commands)]
        sys.stdout.flush()
        with subprocess.Popen(command, stdin=subprocess.DEVNULL if commands else None) as process:
            while True:
                try:
                    return process.wait()
                except KeyboardInterrupt:
                    continue  # It was meant for gdb, which has had it too.
