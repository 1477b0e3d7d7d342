"""Plain data with numpy arrays, as bytes: MessagePack behind a checksum. Unpacking runs no code."""

import zlib
from typing import Any

import msgspec
import numpy as np

_ARRAY = 1  # the extension type of an array: a header of its dtype and shape, then its bytes


def _pack_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"{type(value).__name__} is not plain data")
    header = msgspec.msgpack.encode((value.dtype.str, value.shape))
    return msgspec.msgpack.Ext(_ARRAY, bytes([len(header)]) + header + value.tobytes())


def _unpack_numpy(code: int, data: memoryview) -> Any:
    dtype, shape = msgspec.msgpack.decode(data[1 : 1 + data[0]])
    return np.frombuffer(data[1 + data[0] :], dtype).reshape(shape).copy()


def pack(value: Any) -> bytes:
    body = msgspec.msgpack.encode(value, enc_hook=_pack_numpy)
    return _checksum(body) + body


def unpack(data: bytes, kind: Any = Any) -> Any:
    """Raises ValueError where the bytes are not what `pack` wrote: SQLite does not notice damage within a value."""
    body = memoryview(data)[4:]
    if data[:4] != _checksum(body):
        raise ValueError("a checksum does not match")
    return msgspec.msgpack.decode(body, type=kind, ext_hook=_unpack_numpy)


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(4)
