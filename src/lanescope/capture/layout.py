"""Where things lie in a capture's folder, and how records and blobs are spelled there."""

import json
import mmap
from typing import TypeVar

import msgspec
import xxhash

from lanescope.capture.model import BlobId

HEADER = "capture.json"
LAUNCHES = "launches"
PROGRAMS = "programs"
BLOBS = "blobs"
CALL_LOG = "calls.log"

FORMAT_NAME = "lanescope capture"

Bytes = bytes | bytearray | memoryview | mmap.mmap
Record = TypeVar("Record", bound=msgspec.Struct)


class Header(msgspec.Struct, frozen=True):
    """Keeps this shape in every version, so that any release can tell a newer capture."""

    format: str
    version: int


def blob_id(data: Bytes) -> BlobId:
    return xxhash.xxh3_128_hexdigest(data)


# The standard library's JSON keeps the lone surrogates that stand for a file name's stray bytes.
def encode(record: msgspec.Struct) -> bytes:
    return json.dumps(msgspec.to_builtins(record), separators=(",", ":")).encode()


def decode(data: bytes, kind: type[Record]) -> Record:
    return msgspec.convert(json.loads(data), kind)
