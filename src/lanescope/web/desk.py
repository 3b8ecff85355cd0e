"""The engine has one thread, the main one. Requests queue for it here, and can be cancelled."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import NoReturn

from lanescope.errors import DebuggerError

_SECONDS_BETWEEN_LOOKS = 0.2


class _Cancelled(KeyboardInterrupt):
    """The engine takes it for a Ctrl-C, but the server goes on."""


class Desk:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], object], Future[object]]] = SimpleQueue()
        self._is_busy = False

    def ask(self, job: Callable[[], object]) -> object:
        answer: Future[object] = Future()
        self._jobs.put((job, answer))
        return answer.result()

    def cancel(self) -> None:
        if self._is_busy:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)

    def serve(self) -> NoReturn:
        signal.signal(signal.SIGUSR1, self._interrupt)
        while True:
            try:
                # A signal that lands on another thread is handled only when this one wakes.
                job, answer = self._jobs.get(timeout=_SECONDS_BETWEEN_LOOKS)
            except Empty:
                continue
            try:
                answer.set_result(self._attempt(job))
            except _Cancelled:
                answer.set_exception(DebuggerError("cancelled"))
            except Exception as error:
                answer.set_exception(error)

    def _attempt(self, job: Callable[[], object]) -> object:
        try:
            self._is_busy = True
            return job()
        finally:
            self._is_busy = False

    def _interrupt(self, *_: object) -> None:
        if self._is_busy:
            self._is_busy = False  # A second cancel must not break into the clean-up.
            raise _Cancelled
