"""Usage: without_io_uring.py setup|enter PROGRAM [ARGUMENT...]

Runs a program for which that io_uring call fails with EPERM, as it does under Docker's default seccomp profile.
"""

import ctypes
import errno
import os
import struct
import sys

# These have the same numbers on every architecture.
SYSTEM_CALLS = {"setup": 425, "enter": 426}
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL_WITH, ALLOW = 0x00050000, 0x7FFF0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2


def forbid(system_call: int) -> None:
    steps = [
        (LOAD_WORD, 0, 0, 0),
        (JUMP_IF_EQUAL, 0, 1, system_call),
        (RETURN, 0, 0, FAIL_WITH | errno.EPERM),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot install the seccomp filter")


if __name__ == "__main__":
    forbid(SYSTEM_CALLS[sys.argv[1]])
    os.execv(sys.argv[2], sys.argv[2:])
