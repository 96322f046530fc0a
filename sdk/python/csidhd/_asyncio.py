"""The calls, for asyncio."""

import asyncio
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from csidhd._errors import CsidhError
from csidhd._exchanger import Encapsulation, Exchanger, KeyPair
from csidhd._keys import BytesLike, Key, PrivateKey

_T = TypeVar("_T")

# Eight calls compute on each core while the next eight gather. asyncio's own pool is too small to fill a batch.
_THREADS_PER_CORE = 16


class AsyncExchanger:
    """Exchanger's arguments and calls, as coroutines. Tasks that call at once share batches.

    Cancelling a task drops its call if that has not begun. Otherwise the call runs to its end unseen.
    """

    def __init__(
        self, suite: str = "csidh-512", *, daemon: str | None = None, timeout: float = 30.0, backend: str | None = None
    ) -> None:
        self._exchanger = Exchanger(suite, daemon=daemon, timeout=timeout, backend=backend)
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self.suite = self._exchanger.suite
        self.private_key_size = self._exchanger.private_key_size
        self.public_key_size = self._exchanger.public_key_size

    def close(self) -> None:
        """Does not wait. Calls that have not begun raise ValueError, and the threads end with their last call."""
        self._exchanger.close()
        self._pool = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def generate_private_key(self, stream: Callable[[int], BytesLike] | None = None) -> PrivateKey:
        return self._exchanger.generate_private_key(stream)

    def load_private_key(self, encoded: BytesLike) -> PrivateKey:
        return self._exchanger.load_private_key(encoded)

    async def generate_key_pair(self) -> KeyPair:
        return await self._run(self._exchanger.generate_key_pair)

    async def public_key(self, key: Key) -> bytes:
        return await self._run(lambda: self._exchanger.public_key(key))

    async def validate(self, public_key: BytesLike) -> None:
        await self._run(lambda: self._exchanger.validate(public_key))

    async def encapsulate(self, public_key: BytesLike) -> Encapsulation:
        return await self._run(lambda: self._exchanger.encapsulate(public_key))

    async def decapsulate(self, key: Key, public_key: BytesLike | None, ciphertext: BytesLike) -> bytes:
        return await self._run(lambda: self._exchanger.decapsulate(key, public_key, ciphertext))

    async def derive(self, key: Key, peer_public_key: BytesLike) -> bytes:
        return await self._run(lambda: self._exchanger.derive(key, peer_public_key))

    async def derive_batch(self, pairs: Iterable[tuple[Key, BytesLike]]) -> list[bytes | CsidhError]:
        given = list(pairs)
        return await self._run(lambda: self._exchanger.derive_batch(given))

    def _run(self, call: Callable[[], _T]) -> asyncio.Future[_T]:
        pool = self._pool
        if pool is None or pool[0] != os.getpid():  # A forked child has none of its parent's threads.
            threads = _THREADS_PER_CORE * len(os.sched_getaffinity(0))
            pool = self._pool = os.getpid(), ThreadPoolExecutor(threads, thread_name_prefix="csidhd")
        return asyncio.get_running_loop().run_in_executor(pool[1], call)
