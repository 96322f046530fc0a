"""A stock gRPC server on loopback that gives whatever answers a test chooses."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc

from support.clients import pb_grpc


@contextmanager
def mock_daemon(threads: int = 4, **calls: Callable[[Any, grpc.ServicerContext], Any]) -> Iterator[str]:
    """Gives its address. Calls that are not named are UNIMPLEMENTED."""
    servicer = pb_grpc.KeyExchangeServicer()
    vars(servicer).update(calls)
    server = grpc.server(ThreadPoolExecutor(threads))
    pb_grpc.add_KeyExchangeServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None).wait()
