"""Pickled messages over a socket. Arrays go from their own memory into the receiver's."""

import pickle
import socket
import struct
from typing import Any

import numpy as np

_LENGTH = struct.Struct("<Q")


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def send(self, message: object) -> None:
        arrays: list[pickle.PickleBuffer] = []
        body = pickle.dumps(message, protocol=5, buffer_callback=arrays.append)
        parts = [memoryview(body), *(array.raw() for array in arrays)]
        lengths = [len(parts), *(part.nbytes for part in parts)]
        self._connection.sendall(b"".join(map(_LENGTH.pack, lengths)), socket.MSG_NOSIGNAL)
        for part in parts:
            self._connection.sendall(part, socket.MSG_NOSIGNAL)

    def receive(self) -> Any:
        """Raises EOFError if the other end is gone."""
        (count,) = _LENGTH.unpack(self._read(_LENGTH.size))
        lengths = _LENGTH.iter_unpack(self._read(count * _LENGTH.size))
        body, *arrays = [self._read(length) for (length,) in lengths]
        return pickle.loads(body, buffers=arrays)

    def close(self) -> None:
        self._connection.close()

    def _read(self, size: int) -> memoryview:
        data = np.empty(size, np.uint8).data
        done = 0
        while done < size:
            if not (count := self._connection.recv_into(data[done:])):
                raise EOFError
            done += count
        return data
