"""The calls, for threads that wait."""

import _thread
import ctypes
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

from csidhd import _library as c
from csidhd._errors import CsidhError
from csidhd._keys import BytesLike, HeldKey, Key, PrivateKey

_LONGEST_TIMEOUT_MS = 2**31 - 1


class KeyPair(NamedTuple):
    private_key: PrivateKey
    public_key: bytes


class Encapsulation(NamedTuple):
    ciphertext: bytes
    secret: bytes

    def __repr__(self) -> str:
        return f"Encapsulation(ciphertext={self.ciphertext!r}, secret=...)"


def _buffer(data: BytesLike) -> tuple[bytes, int]:
    copy = bytes(memoryview(data))
    return copy, len(copy)


def _moved_out(secret: ctypes.Array[ctypes.c_char]) -> bytes:
    copy = secret.raw
    ctypes.memset(secret, 0, len(secret))
    return copy


class Exchanger:
    """The calls of one suite. Any number of threads may share it, and so may a forked child.

    Without `daemon` it computes in this process, where calls that come at once share batches. `daemon` is "unix:PATH",
    or "" for the daemon's default, and each call to it may take `timeout` seconds.
    """

    def __init__(
        self, suite: str = "csidh-512", *, daemon: str | None = None, timeout: float = 30.0, backend: str | None = None
    ) -> None:
        if not timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
        options = c.Options(
            size=ctypes.sizeof(c.Options),
            suite=c.c_string(suite, "suite"),
            backend=c.c_string(backend, "backend"),
            daemon=c.c_string(daemon, "daemon"),
            timeout_ms=math.ceil(min(timeout * 1000, _LONGEST_TIMEOUT_MS)),
        )
        self._open: c.Context | None = c.Context(options)
        self.suite = suite or "csidh-512"
        self.private_key_size: int = c.private_key_size(self._context)
        self.public_key_size: int = c.public_key_size(self._context)

    def close(self) -> None:
        """Closes its connections, once the calls that are under way have ended."""
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def generate_private_key(self, stream: Callable[[int], BytesLike] | None = None) -> PrivateKey:
        """A private key alone, which takes microseconds and never asks the daemon.

        `stream(n)` gives the next n random bytes. The same bytes always give the same key, which in the ctidh suites
        is the one that highctidh draws. The stream is called on another thread, and what it raises is passed on.
        """
        key = self._empty_key()
        if stream is None:
            c.check(c.generate_private_key(self._context, *key._buffer()))
            return key
        raised: list[BaseException] = []

        def read(_: None, address: int, size: int) -> int:
            try:
                data = memoryview(stream(size)).cast("B")
                if len(data) != size:
                    raise ValueError(f"the stream gave {len(data)} bytes when asked for {size}")
                memoryview((ctypes.c_char * size).from_address(address)).cast("B")[:] = data
            except BaseException as error:  # It cannot pass through C.
                raised.append(error)
                return -1
            return 0

        def draw() -> None:
            try:
                c.check(c.private_key_from_stream(self._context, c.Stream(read), None, *key._buffer()))
            except BaseException as error:
                raised.append(error)
            finally:
                running.release()

        # In the main thread a signal's handler could raise as `read` begins, which ctypes would drop. Unlike a Thread,
        # a bare lock is safe to interrupt.
        (running := _thread.allocate_lock()).acquire()
        try:
            _thread.start_new_thread(draw, ())
            with running:
                pass
        except BaseException:
            running.acquire(timeout=1)  # The interpreter must not exit under that thread.
            raise
        if raised:
            del raised[1:]  # The stream's own exception says more than the library's.
            raise raised.pop()
        return key

    def load_private_key(self, encoded: BytesLike) -> PrivateKey:
        """Checks that the bytes are a key of the suite. It never asks the daemon."""
        key = PrivateKey(self.suite, encoded)
        c.check(c.validate_private_key(self._context, *key._buffer()))
        return key

    def generate_key_pair(self) -> KeyPair:
        key, public_key = self._empty_key(), self._empty_curve()
        c.check(c.generate_key_pair(self._context, *key._buffer(), public_key, len(public_key)))
        return KeyPair(key, public_key.raw)

    def public_key(self, key: Key) -> bytes:
        public_key = self._empty_curve()
        c.check(c.get_public_key(self._context, self._c_key(key), public_key, len(public_key)))
        return public_key.raw

    def validate(self, public_key: BytesLike) -> None:
        """Raises InvalidKeyError for a bad key. The other calls validate their peers' keys themselves."""
        c.check(c.validate(self._context, *_buffer(public_key)))

    def encapsulate(self, public_key: BytesLike) -> Encapsulation:
        """A fresh secret of 32 bytes for the owner of `public_key`, and the ciphertext to send to them."""
        ciphertext, secret = self._empty_curve(), ctypes.create_string_buffer(c.SECRET_SIZE)
        c.check(c.encapsulate(self._context, *_buffer(public_key), ciphertext, len(ciphertext), secret))
        return Encapsulation(ciphertext.raw, _moved_out(secret))

    def decapsulate(self, key: Key, public_key: BytesLike | None, ciphertext: BytesLike) -> bytes:
        """The secret of `ciphertext`. `public_key` is the public half of `key`.

        With a private key, a wrong one gives a wrong secret. With a held key it is refused with WRONG_PUBLIC_KEY, which
        shows that the key was replaced. None takes whatever is the key's, and costs a private key one more action.
        """
        secret = ctypes.create_string_buffer(c.SECRET_SIZE)
        own, rest = self._c_key(key), (*_buffer(ciphertext), secret)
        if isinstance(key, PrivateKey):
            ours = self.public_key(key) if public_key is None else public_key
            c.check(c.decapsulate(self._context, own, *_buffer(ours), *rest))
        elif public_key is None:
            c.check(c.decapsulate(self._context, own, None, 0, *rest))
        else:
            c.check(c.decapsulate_held(self._context, own.name, *_buffer(public_key), *rest))
        return _moved_out(secret)

    def derive(self, key: Key, peer_public_key: BytesLike) -> bytes:
        """The curve that both parties reach. It is not yet a key: hash it with both public keys, or use the KEM."""
        curve = self._empty_curve()
        c.check(c.derive(self._context, self._c_key(key), *_buffer(peer_public_key), curve, len(curve)))
        return _moved_out(curve)

    def derive_batch(self, pairs: Iterable[tuple[Key, BytesLike]]) -> list[bytes | CsidhError]:
        """`derive` for each pair, eight at a time. An entry that fails has its error in place of its curve."""
        given = list(pairs)  # It keeps the keys alive.
        curves = [self._empty_curve() for _ in given]
        entries = (c.Derivation * len(given))()
        for index, ((key, peer), curve) in enumerate(zip(given, curves, strict=True)):
            entries[index] = c.Derivation(self._c_key(key), *_buffer(peer), ctypes.addressof(curve), len(curve))
        status = c.derive_batch(self._context, entries, len(entries))

        # The library explains only the first failure.
        explained = [c.error_of(status)] if status != 0 else []
        results: list[bytes | CsidhError] = []
        for index, (entry, curve) in enumerate(zip(entries, curves, strict=True)):
            if entry.status == 0:
                results.append(_moved_out(curve))
            else:
                results.append(explained.pop() if explained else c.error_of(entry.status, f"entry {index} failed"))
        return results

    @property
    def _context(self) -> c.Context:
        if (context := self._open) is None:
            raise ValueError("the Exchanger is closed")
        return context

    def _empty_key(self) -> PrivateKey:
        return PrivateKey(self.suite, bytes(self.private_key_size))

    def _empty_curve(self) -> ctypes.Array[ctypes.c_char]:
        return ctypes.create_string_buffer(self.public_key_size)

    def _c_key(self, key: Key) -> c.Key:
        if isinstance(key, HeldKey):
            return c.Key(name=c.c_string(key.name, "the key's name"))
        if not isinstance(key, PrivateKey):
            raise TypeError(f"a key is a PrivateKey or a HeldKey, not {type(key).__name__}; see load_private_key")
        if key.suite != self.suite:
            raise CsidhError("WRONG_SUITE", f"the key is of {key.suite}, and the Exchanger of {self.suite}")
        return c.Key(*key._buffer())
