"""As callers.c, through highctidh's interface. ../packages.py also runs it with this one import changed."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from highctidh import CSIDHError, ctidh

size, threads, seconds, refused = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), sys.argv[4] == "refused"
library = ctidh(size)
key = library.generate_secret_key()
peer = library.derive_public_key(key)
if refused:
    peer = library.public_key.frombytes(b"\xff" * library.pk_size, validate=False)


def keep_calling(end: float) -> int:
    calls = 0
    while time.monotonic() < end:
        try:
            library.dh(key, peer)
        except CSIDHError:
            if not refused:
                raise
        calls += 1
    return calls


with ThreadPoolExecutor(threads) as pool:
    start = time.monotonic()
    print(sum(pool.map(keep_calling, [start + seconds] * threads)) / (time.monotonic() - start))
