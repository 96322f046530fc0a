"""Runs a program, and looks at the memory and the limits of a process."""

import contextlib
import os
import re
import resource
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


def run(*command: str | Path, **options: Any) -> str:
    """The output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return str(result.stdout)


def need_descriptors(count: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count + 200:
        pytest.skip(f"needs {count} file descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def memory_kib(pid: int, line: str = "VmRSS") -> int:
    return int(re.findall(rf"{line}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def writable_memory(pid: int) -> Iterator[bytes]:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text()):
            with contextlib.suppress(OSError):
                yield os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))


def memory_contains(pid: int, *secrets: bytes) -> bool:
    """Any 31 bytes in a row include one of these pieces, so a buffer that is partly overwritten is found too."""
    pieces = [secret[at : at + 16] for secret in secrets for at in range(0, len(secret) - 15, 16)]
    return any(piece in region for region in writable_memory(pid) for piece in pieces)
