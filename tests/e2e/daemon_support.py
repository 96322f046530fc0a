"""What the tests of the daemon's transport and operations share."""

import contextlib
import ctypes
import functools
import os
import re
import resource
import socket
import ssl
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from harness import PATIENCE, CallError, Client, Daemon, Identity, dial, vectors
from traffic import derive_request

# One quick suite keeps start-up short.
SUITE = "ctidh-511"
SMALL = ("--suites", SUITE, "--workers", "1", "--key-pool", "0")
EXCHANGE = vectors(SUITE).exchanges[0]
DERIVE = derive_request(SUITE)

# Minutes of work for one worker with the portable backend, so that it is still there when a test looks.
SLOW = ("--suites", f"{SUITE},ctidh-1024", "--workers", "1", "--key-pool", "0", "--backend", "portable")
LONG_BATCH = [derive_request("ctidh-1024")] * 999

IO_MODES = ["io_uring", "epoll"]


@functools.cache
def _has_io_uring() -> bool:
    io_uring_setup, parameters = 425, ctypes.create_string_buffer(120)
    ring = int(ctypes.CDLL(None).syscall(io_uring_setup, 1, parameters))
    if ring >= 0:
        os.close(ring)
    return ring >= 0


def need_io(mode: str) -> tuple[str, str]:
    """The flag for an I/O mode. Skips the test where the kernel refuses it."""
    if mode == "io_uring" and not _has_io_uring():
        pytest.skip("this kernel refuses io_uring")
    return "--io", mode


def need_descriptors(count: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count + 200:
        pytest.skip(f"needs {count} file descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def refusal(action: Callable[..., Any], *arguments: Any, **fields: Any) -> tuple[str, str]:
    """The code and the reason with which a call fails."""
    with pytest.raises(CallError) as caught:
        action(*arguments, **fields)
    return caught.value.code, caught.value.reason


def derives(client: Client) -> bool:
    return bool(client.call("Derive", **DERIVE).shared_curve == EXCHANGE.shared_curve)


def dropped(daemon: Daemon, reason: str) -> float:
    return daemon.metric("csidhd_connections_dropped_total", reason=reason)


def writable_memory(pid: int) -> Iterator[bytes]:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text()):
            with contextlib.suppress(OSError):
                yield os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))


def holds(pid: int, *secrets: bytes) -> bool:
    """Any 31 bytes in a row include one of these pieces, so a buffer that is partly overwritten is found too."""
    pieces = [secret[at : at + 16] for secret in secrets for at in range(0, len(secret) - 15, 16)]
    return any(piece in region for region in writable_memory(pid) for piece in pieces)


def read_to_end(connection: socket.socket) -> bytes:
    data = b""
    with contextlib.suppress(ConnectionResetError):
        while part := connection.recv(1 << 16):
            data += part
    return data


@functools.cache
def _tls_context(identity: Identity, version: ssl.TLSVersion) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=identity.ca)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.load_cert_chain(identity.cert, identity.key)
    context.maximum_version = version
    context.set_alpn_protocols(["h2"])
    return context


def dial_tls(address: str, identity: Identity, version: ssl.TLSVersion = ssl.TLSVersion.TLSv1_3) -> socket.socket:
    return _tls_context(identity, version).wrap_socket(dial(address), server_hostname="localhost")


def outcome(*flags: str | Path, **options: Any) -> tuple[int, str]:
    """The exit code and the messages of a daemon that must exit by itself."""
    daemon = Daemon(*flags, **options)
    daemon.spawn()
    with contextlib.closing(daemon):
        return daemon.process.wait(PATIENCE), daemon.log().replace(f"{daemon.folder}/", "")


def run(*command: str | Path, **options: Any) -> str:
    """The output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return str(result.stdout)
