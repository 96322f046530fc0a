"""The switches of faults.cpp, shared with the programs that it is preloaded into."""

import ctypes
import mmap
from pathlib import Path

from support.environment import BUILD


class Faults(ctypes.Structure):
    _fields_ = [
        ("allocations_of_main_thread", ctypes.c_int64),
        ("allocations_of_other_threads", ctypes.c_int64),
        ("allocations_for_signal", ctypes.c_int64),
        ("random_calls", ctypes.c_int64),
        ("random_gives_zeros", ctypes.c_int64),
        ("constant_draw_size", ctypes.c_int64),
        ("last_draw", ctypes.c_uint8 * 32),
    ]
    env: dict[str, str]  # What a program needs to be subject to them.


def faults_in(path: Path) -> Faults:
    path.write_bytes(bytes(ctypes.sizeof(Faults)))
    with path.open("r+b") as file:
        faults = Faults.from_buffer(mmap.mmap(file.fileno(), 0))
    faults.env = {"LD_PRELOAD": str(BUILD / "tests/lib/faults.so"), "CSIDH_FAULTS": str(path)}
    return faults
