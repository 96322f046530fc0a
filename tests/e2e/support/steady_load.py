"""Loads that give the metrics something to show."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from support.clients import CallError, NativeClient
from support.command_line import load_in_background
from support.daemon import Daemon
from support.environment import wait_until
from support.vectors import derive_request, shared_curve


def _send_until(stop: threading.Event, address: str, suite: str) -> None:
    peer = derive_request(suite)["peer_public_key"]
    with NativeClient(address) as client:
        in_flight = deque(client.send("Derive", **derive_request(suite)) for _ in range(24))
        while not stop.is_set():
            client.call("Encapsulate", suite=suite, public_key=peer)
            with suppress(CallError):
                client.call("Encapsulate", suite=suite, public_key=bytes(len(peer)))
            for _ in range(12):
                assert client.result(in_flight.popleft()).shared_curve == shared_curve(suite)
                in_flight.append(client.send("Derive", **derive_request(suite)))


@contextmanager
def steady_load(daemon: Daemon, suite: str) -> Iterator[None]:
    """Enough Derives to fill one worker's batches, some Encapsulates, and some that are refused with BASE_CURVE."""
    stop = threading.Event()
    with ThreadPoolExecutor() as threads:
        sender = threads.submit(_send_until, stop, daemon.address, suite)
        try:
            yield
        finally:
            stop.set()
        sender.result()


@contextmanager
def overload(daemon: Daemon, suite: str) -> Iterator[None]:
    """Far more Derives than one worker can answer by their deadlines. Begins once some have been refused."""
    flags = ["--suite", suite, "--rate", 4000, "--timeout-ms", 250, "--duration", 1000]
    with load_in_background("--connect", daemon.address, *flags):
        wait_until(lambda: daemon.events("overload_started"), "an overload")
        yield
