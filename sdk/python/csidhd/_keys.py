"""Our own keys. Public keys and ciphertexts are plain bytes."""

import ctypes
import hmac
from dataclasses import dataclass
from typing import Self, TypeAlias

BytesLike: TypeAlias = bytes | bytearray | memoryview


class PrivateKey:
    """A key of `suite`, as an Exchanger makes or loads it. It is never printed, and is wiped when it is collected."""

    __slots__ = ("_bytes", "suite")

    def __init__(self, suite: str, encoded: BytesLike) -> None:
        self._bytes = bytearray(memoryview(encoded))
        self.suite = suite

    def __bytes__(self) -> bytes:
        """A copy to store, which cannot be wiped."""
        return bytes(self._bytes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PrivateKey):
            return NotImplemented
        return self.suite == other.suite and hmac.compare_digest(self._bytes, other._bytes)

    def __repr__(self) -> str:
        return f"<PrivateKey of {self.suite}>"

    def __reduce__(self) -> tuple[type[Self], tuple[str, bytes]]:
        """A copy gets bytes of its own, so that it is not wiped with this key."""
        return type(self), (self.suite, bytes(self))

    def wipe(self) -> None:
        """From then on the key is refused with ZERO_KEY."""
        self._bytes[:] = bytes(len(self._bytes))

    def __del__(self) -> None:
        if hasattr(self, "_bytes"):
            self.wipe()

    def _buffer(self) -> tuple[int, int]:
        """An address and a size, good for as long as the key lives."""
        return ctypes.addressof(ctypes.c_char.from_buffer(self._bytes or bytearray(1))), len(self._bytes)


@dataclass(frozen=True)
class HeldKey:
    """A key that the daemon holds under this name."""

    name: str


Key: TypeAlias = PrivateKey | HeldKey
