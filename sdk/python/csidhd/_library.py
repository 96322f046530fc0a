"""csidh.h, as ctypes sees the package's own copy of libcsidh. ctypes releases the GIL for each call."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

from csidhd._errors import CsidhError, error_for

SECRET_SIZE = 32


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("suite", c_char_p),
        ("backend", c_char_p),
        ("daemon", c_char_p),
        ("timeout_ms", c_uint32),
        ("error", c_void_p),
    ]


class Key(ctypes.Structure):
    _fields_ = [("bytes", c_void_p), ("size", c_size_t), ("name", c_char_p)]


class Derivation(ctypes.Structure):
    _fields_ = [
        ("key", Key),
        ("peer_public_key", c_char_p),
        ("peer_public_key_size", c_size_t),
        ("shared_curve", c_void_p),
        ("shared_curve_size", c_size_t),
        ("status", c_int),
    ]


Stream = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)

_library = ctypes.CDLL(str(Path(__file__).with_name("libcsidh.so")))


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((f"csidh_{name}", _library))


_CONTEXT, _KEY, _BUFFER = c_void_p, POINTER(Key), (c_void_p, c_size_t)
_version = _function("version", c_char_p)
_status_name = _function("status_name", c_char_p, c_int)
_last_error = _function("last_error", c_char_p)
open_with = _function("open_with", c_int, POINTER(_CONTEXT), POINTER(Options))
close = _function("close", None, _CONTEXT)
private_key_size = _function("private_key_size", c_size_t, _CONTEXT)
public_key_size = _function("public_key_size", c_size_t, _CONTEXT)
generate_key_pair = _function("generate_key_pair", c_int, _CONTEXT, *_BUFFER, *_BUFFER)
generate_private_key = _function("generate_private_key", c_int, _CONTEXT, *_BUFFER)
private_key_from_stream = _function("private_key_from_stream", c_int, _CONTEXT, Stream, c_void_p, *_BUFFER)
validate_private_key = _function("validate_private_key", c_int, _CONTEXT, *_BUFFER)
get_public_key = _function("get_public_key", c_int, _CONTEXT, _KEY, *_BUFFER)
validate = _function("validate", c_int, _CONTEXT, *_BUFFER)
encapsulate = _function("encapsulate", c_int, _CONTEXT, *_BUFFER, *_BUFFER, c_void_p)
decapsulate = _function("decapsulate", c_int, _CONTEXT, _KEY, *_BUFFER, *_BUFFER, c_void_p)
decapsulate_held = _function("decapsulate_held", c_int, _CONTEXT, c_char_p, *_BUFFER, *_BUFFER, c_void_p)
derive = _function("derive", c_int, _CONTEXT, _KEY, *_BUFFER, *_BUFFER)
derive_batch = _function("derive_batch", c_int, _CONTEXT, POINTER(Derivation), c_size_t)


def version() -> str:
    return str(_version().decode())


def error_of(status: int, message: str | None = None) -> CsidhError:
    """Without a message, it takes that of this thread's latest failure."""
    return error_for(_status_name(status).decode(), message or _last_error().decode(errors="replace"))


def check(status: int) -> None:
    if status != 0:
        raise error_of(status)


def c_string(text: str | None, what: str) -> bytes | None:
    """C would silently cut a text at a NUL."""
    if text is not None and "\0" in text:
        raise ValueError(f"{what} has a NUL in it")
    return None if text is None else text.encode(errors="surrogateescape")


class Context:
    """A csidh_context. It is closed with its last reference, so never under a call that another thread is making."""

    def __init__(self, options: Options) -> None:
        self._close = close  # The module's names may be gone when the interpreter exits.
        self._as_parameter_ = c_void_p()
        check(open_with(self._as_parameter_, options))

    def __del__(self) -> None:
        self._close(self._as_parameter_)
