"""The line to one of the program's processes, whose other end is native/channel.c."""

import json
import os
import socket
import struct
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from lanescope.record import messages
from lanescope.record.cuda import messages as cuda_messages

_REQUEST = struct.Struct("=qQq")
_CREDENTIALS = struct.Struct("=iII")

Report = messages.Report | cuda_messages.Report
Answer = TypeVar("Answer")


class Verb(IntEnum):
    GO_ON = 0
    PEEK = 1
    SHOW_STACK = 2
    LIST_BUFFERS = 3
    READ_BUFFER = 4
    ADMIT_DEBUGGER = 5
    READ_RANGE = 6
    AWAIT_STREAMS = 7
    FIND_VARIABLE = 8
    SHOW_IMAGE = 9
    TRY_COMPILING = 10


class LinkLostError(Exception):
    """The process has ended, or has closed the line."""


class Link:
    """After each report the process waits, and serves requests, until `go_on`."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        self.pid: int
        self.pid, self.uid, _ = _CREDENTIALS.unpack(peer)
        self.is_cuda = False
        """Whether the latest report came from one of the CUDA shims."""

    def greet(self, control: int) -> None:
        try:
            socket.send_fds(self._socket, [b"\0"], [control], socket.MSG_NOSIGNAL)
        except OSError as error:
            raise LinkLostError from error

    def next_report(self) -> tuple[Report, list[bytearray]]:
        report, parts = self._receive(Report)
        self.is_cuda = isinstance(report, cuda_messages.Report)
        return report, parts

    def go_on(self, answer: int = 0) -> None:
        self._send(Verb.GO_ON, answer % 2**64)

    def ask(
        self, kind: type[Answer], verb: Verb, value: int = 0, size: int = 0, text: bytes = b""
    ) -> tuple[Answer, list[bytearray]]:
        self._send(verb, value, size, text)
        return self._receive(kind)

    def peek(self, address: int, size: int) -> bytes:
        """Up to 4,096 bytes of the process's memory; fewer where the address is bad."""
        self._send(Verb.PEEK, address, min(size, 4096))
        return bytes(self._receive(messages.Data)[1][0])

    def stack(self) -> messages.Stack:
        self._send(Verb.SHOW_STACK)
        stack: messages.Stack = self._receive(messages.Stack)[0]
        return stack

    def memories(self) -> list[messages.Memory]:
        self._send(Verb.LIST_BUFFERS)
        buffers: messages.Buffers = self._receive(messages.Buffers)[0]
        return buffers.memories

    def read_memory(self, number: int) -> tuple[int | None, bytes]:
        """The driver's status, or None if the read did not end, and the bytes."""
        self._send(Verb.READ_BUFFER, number)
        data, parts = self._receive(messages.Data)
        return data.status, b"".join(parts)

    def admit_debugger(self, ancestor: int) -> None:
        """Let the descendants of a process attach; with 0, no longer."""
        self._send(Verb.ADMIT_DEBUGGER, ancestor)
        self._receive(messages.Data)

    def place(self, name: str) -> Path | None:
        """The process's `cwd` or `exe`."""
        try:
            return Path(f"/proc/{self.pid}/{name}").readlink()
        except OSError:
            return None

    def command_line(self) -> list[str]:
        try:
            return os.fsdecode(Path(f"/proc/{self.pid}/cmdline").read_bytes()).split("\0")[:-1]
        except OSError:
            return []

    def hang_up(self) -> None:
        """From any thread. The process then goes on unrecorded."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _send(self, verb: Verb, value: int = 0, size: int = 0, text: bytes = b"") -> None:
        try:
            self._socket.sendall(_REQUEST.pack(verb, value, size) + text, socket.MSG_NOSIGNAL)
        except OSError as error:
            raise LinkLostError from error

    def _receive(self, kind: Any) -> tuple[Any, list[bytearray]]:
        (count,) = struct.unpack("=Q", self._read(8))
        text, *parts = map(self._read, struct.unpack(f"={count}Q", self._read(8 * count)))
        return msgspec.convert(json.loads(os.fsdecode(bytes(text))), kind), parts

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            try:
                received = self._socket.recv_into(rest, 0, socket.MSG_WAITALL)
            except OSError as error:
                raise LinkLostError from error
            if not received:
                raise LinkLostError
            rest = rest[received:]
        return data
