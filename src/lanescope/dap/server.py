"""Serve requests in order, and cancel the one that is under way.

The engine runs in the main thread, where a signal can raise the KeyboardInterrupt that cancels it.
Another thread reads the requests, and itself answers those that must not wait.
"""

import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from lanescope.dap import arguments
from lanescope.dap.requests import answer
from lanescope.dap.state import State
from lanescope.dap.streams import Streams, taken_streams
from lanescope.dap.wire import Request
from lanescope.errors import LanescopeError

T = TypeVar("T")

_CANCEL = signal.SIGUSR1
_ENDINGS = ("disconnect", "terminate", "restart")
_MOVES = ("continue", "reverseContinue", "next", "stepIn", "stepOut", "stepBack")
_BEGINNINGS = ("launch", "configurationDone", "restart")
_PAUSABLE = (*_MOVES, *_BEGINNINGS, "evaluate")
_SETTERS = ("setBreakpoints", "setFunctionBreakpoints", "setExceptionBreakpoints")
_SHOWN_FAILURES = (*_MOVES, "launch", "attach", "restart", "setVariable", "setExpression")


def serve() -> None:
    """On standard input and output, until `disconnect` or the end of the input."""
    with taken_streams() as streams:
        _Server(streams).run()


class _Server:
    def __init__(self, streams: Streams) -> None:
        self._streams, self._wire = streams, streams.wire
        self._state = State(self._wire, self._between_launches)
        self._arrivals: SimpleQueue[None] = SimpleQueue()
        self._unfinished: list[Request] = []
        """In order. The first is under way."""
        self._cancellable: Request | None = None
        self._is_ending = False

    def run(self) -> None:
        signal.signal(_CANCEL, lambda *_: self._heed_cancel())
        # Left behind, a paused program would go on into the very launch that hangs.
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._end())
        threading.Thread(target=self._read, daemon=True).start()
        try:
            while (request := self._next()) and request.command != "disconnect":
                self._serve(request)
                self._unfinished.remove(request)
        finally:
            self._state.close()
        if request is not None:
            self._streams.drain()
            self._wire.respond(request)

    def _next(self) -> Request | None:
        while not self._unfinished and not self._is_ending:
            # A signal that the kernel gives to another thread would not end the wait.
            with suppress(Empty):
                self._arrivals.get(timeout=0.2)
        return self._unfinished[0] if self._unfinished else None

    def _serve(self, request: Request) -> None:
        state, failure = self._state, None
        self._answer(request)
        move, state.move = state.move, None
        if move is not None:
            try:
                self._cancellably(request, move.make)
            except (KeyboardInterrupt, Exception) as error:
                failure = _for_the_user(error)
        state.screen.progress(None)
        state.screen.progress_ids.clear()
        self._streams.drain()
        is_overtaken = any(each.command in _ENDINGS for each in self._unfinished[1:])
        if not (request.is_cancelled and (is_overtaken or self._is_ending)):
            try:
                state.report(move, failure)
            except Exception as error:
                self._wire.output(f"{_for_the_user(error)}\n", "important")

    def _answer(self, request: Request) -> None:
        try:
            work = partial(answer, self._state, request)
            # A move is always answered: to cancel it is to pause.
            is_brief = request.command in (*_MOVES, *_BEGINNINGS, "initialize", "terminate")
            body = work() if is_brief else self._cancellably(request, work)
        except KeyboardInterrupt:
            self._wire.refuse(request, "cancelled")
        except Exception as error:
            show = request.command in _SHOWN_FAILURES
            self._wire.refuse(request, str(_for_the_user(error)), show=show)
        else:
            self._streams.drain()
            self._wire.respond(request, body)
            if request.command == "initialize":
                self._wire.event("initialized")

    def _between_launches(self) -> None:
        """Breakpoints that are set while the program runs count from its next launch."""
        outer, self._cancellable = self._cancellable, None
        try:
            for request in self._unfinished[1:]:
                if request.command in _SETTERS:
                    self._answer(request)
                    self._unfinished.remove(request)
            self._state.breakpoints.report()
        finally:
            self._cancellable = outer
        self._heed_cancel()

    def _cancellably(self, request: Request, work: Callable[[], T]) -> T:
        try:
            self._cancellable = request
            self._heed_cancel()
            return work()
        finally:
            self._cancellable = None

    def _heed_cancel(self) -> None:
        if self._cancellable is not None and self._cancellable.is_cancelled:
            self._cancellable = None
            raise KeyboardInterrupt

    # The reader's thread, and signals

    def _read(self) -> None:
        try:
            for request in self._wire.requests():
                try:
                    self._receive(request)
                except LanescopeError as error:
                    self._wire.refuse(request, str(error))
        finally:
            self._end()

    def _receive(self, request: Request) -> None:
        unfinished = list(self._unfinished)
        if request.command == "threads":
            self._wire.respond(request, {"threads": self._state.threads.listed})
        elif request.command == "pause":
            self._wire.respond(request)
            self._cancel([each for each in unfinished if each.command in _PAUSABLE])
        elif request.command == "cancel":
            wish = arguments.parse(request.arguments, arguments.Cancel)
            is_present = wish.progress_id in self._state.screen.progress_ids
            self._wire.respond(request)
            named = [each for each in unfinished if each.seq == wish.request_id]
            self._cancel(named + (unfinished[:1] if is_present else []))
        else:
            self._unfinished.append(request)
            if request.command == "restart":  # What the editor has set must still be set.
                self._cancel([each for each in unfinished if each.command in _PAUSABLE])
            elif request.command in _ENDINGS:
                self._cancel(unfinished)
            self._arrivals.put(None)

    def _end(self) -> None:
        self._is_ending = True
        self._arrivals.put(None)
        self._cancel(list(self._unfinished))

    def _cancel(self, requests: list[Request]) -> None:
        for request in requests:
            request.is_cancelled = True
        if requests:
            signal.pthread_kill(threading.main_thread().ident or 0, _CANCEL)


def _for_the_user(error: BaseException) -> BaseException:
    if isinstance(error, KeyboardInterrupt | LanescopeError):
        return error
    if isinstance(error, OSError):
        return LanescopeError(f"{error.filename}: {error.strerror}" if error.filename else error)
    traceback.print_exception(error)
    return LanescopeError(f"lanescope has a bug; its traceback is in the debug console: {error!r}")
