"""The worker process's side: answer requests until the parent goes."""

import os
import resource
import shutil
import signal
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from lanescope.capture import Capture
from lanescope.capture.model import Program
from lanescope.errors import DeviceError, LanescopeError, ReplayCrashError
from lanescope.replay.channel import Channel
from lanescope.replay.messages import AskLayout, AskRun, Failure, NoDeviceError, Request, Subject
from lanescope.trace.probes import Backend

# Each back end holds its launch's memory on the device.
_KEPT_BACKENDS = 3


class _WithOptions(Capture):
    """A capture as if the program had given some more build options."""

    def __init__(self, path: Path, options: str) -> None:
        super().__init__(path)
        self._options = options

    def program(self, index: int) -> Program:
        program = super().program(index)
        if not self._options:
            return program
        units = [replace(u, options=f"{u.options} {self._options}") for u in program.units]
        return replace(program, units=units)


class Server:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._backends: dict[str, tuple[Backend, Path]] = {}
        """With their folders, the most recently used last."""

    def answer(self, request: Request) -> object:
        try:
            match request:
                case AskLayout(subject):
                    return self._backend(subject).layout()
                case AskRun(subject, probe, setup):
                    return self._backend(subject).run(probe, setup)
        except LanescopeError as error:
            # After a kernel faults, NVIDIA's driver fails every call until the process ends.
            return Failure(error, is_fatal=isinstance(error, DeviceError))
        except MemoryError:
            return Failure(ReplayCrashError("the replay ran out of memory"), is_fatal=True)
        except Exception:
            report = f"the replay failed, which is a bug in lanescope:\n{traceback.format_exc()}"
            return Failure(ReplayCrashError(report.rstrip()), is_fatal=True)

    def _backend(self, subject: Subject) -> Backend:
        entry = self._backends.pop(subject.key, None) or self._open(subject)
        self._backends[subject.key] = entry
        return entry[0]

    def _open(self, subject: Subject) -> tuple[Backend, Path]:
        capture = _WithOptions(subject.capture, subject.options)
        is_cuda = capture.program(subject.launch.program).language == "cuda"
        try:
            open_in = (_cuda if is_cuda else _opencl)(capture, subject)
        except DeviceError as error:
            raise NoDeviceError(str(error)) from None
        while len(self._backends) >= _KEPT_BACKENDS:
            shutil.rmtree(self._backends.pop(next(iter(self._backends)))[1], ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        return open_in(folder), folder


def _opencl(capture: Capture, subject: Subject) -> Callable[[Path], Backend]:
    from lanescope.opencl.backend import OpenCLBackend
    from lanescope.opencl.runtime import choose_device

    choose_device(subject.device, subject.launch.device)
    return partial(OpenCLBackend, capture, subject.launch, subject.device)


def _cuda(capture: Capture, subject: Subject) -> Callable[[Path], Backend]:
    try:
        from lanescope.cuda.backend import CudaBackend
        from lanescope.cuda.runtime import choose_device
    except ModuleNotFoundError as error:
        raise DeviceError(
            f"replaying CUDA needs the module {error.name}: pip install 'lanescope[cuda]'"
        ) from None
    device = choose_device(subject.device, subject.launch.device)
    return lambda _: CudaBackend(capture, subject.launch, device)


def _warm_up() -> None:
    """Load what the first request needs. If that fails, the request will say so."""
    with suppress(Exception):
        from lanescope.opencl.runtime import load_drivers

        load_drivers()
        import lanescope.opencl.backend  # noqa: F401


def _die_with_parent(lifeline: int, scratch: Path) -> None:
    # PR_SET_PDEATHSIG would fire as soon as the thread that started this process ended.
    os.read(lifeline, 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def main(connection: int, lifeline: int) -> None:
    scratch = Path.cwd()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for descriptor in (connection, lifeline):
        os.set_inheritable(descriptor, False)
    watcher = threading.Thread(target=_die_with_parent, args=(lifeline, scratch), daemon=True)
    watcher.start()
    channel, server = Channel(socket.socket(fileno=connection)), Server(scratch)
    _warm_up()
    with suppress(EOFError, ConnectionError):
        while True:
            channel.send(server.answer(channel.receive()))
    watcher.join()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
