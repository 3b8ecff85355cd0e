"""Hand a waiting process from the thread that serves it to the thread of the user.

Only the serving thread touches the link, so a Ctrl-C in the user's never tears a message.
"""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from lanescope.errors import DebuggerError
from lanescope.record.link import Link, LinkLostError
from lanescope.record.recorder import Occasion

Result = TypeVar("Result")


class Pause:
    def __init__(self, occasion: Occasion) -> None:
        self.occasion = occasion
        self._orders: SimpleQueue[bool | tuple[Callable[[Link], Any], Future[Any]]] = SimpleQueue()

    def attend(self, link: Link) -> bool:
        """In the serving thread: do the user's jobs until `release`, and return its answer."""
        while not isinstance(order := self._orders.get(), bool):
            job, future = order
            try:
                future.set_result(job(link))
            except LinkLostError:
                future.set_exception(DebuggerError("the program has ended"))
            except Exception as error:
                future.set_exception(error)
        return order

    def do(self, job: Callable[[Link], Result]) -> Result:
        future: Future[Result] = Future()
        self._orders.put((job, future))
        return future.result()

    def release(self, answer: bool = False) -> None:
        self._orders.put(answer)
