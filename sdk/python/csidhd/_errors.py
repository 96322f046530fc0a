"""What the calls raise."""


class CsidhError(Exception):
    """`reason` is the name of a status in csidh.h, such as UNKNOWN_KEY. `message` explains it, and holds no secret."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


class InvalidKeyError(CsidhError, ValueError):
    """A public key, a private key or a ciphertext was refused."""


class UnavailableError(CsidhError):
    """The daemon is away, late or overloaded. The call may be tried again."""


_INVALID_KEY = {
    "WRONG_LENGTH",
    "NOT_REDUCED",
    "SINGULAR",
    "BASE_CURVE",
    "NOT_SUPERSINGULAR",
    "ON_SURFACE",
    "OUTSIDE_KEY_SPACE",
    "ZERO_KEY",
}
_UNAVAILABLE = {"UNAVAILABLE", "TIMED_OUT", "OVERLOADED"}


def error_for(reason: str, message: str) -> CsidhError:
    kind = InvalidKeyError if reason in _INVALID_KEY else UnavailableError if reason in _UNAVAILABLE else CsidhError
    return kind(reason, message)
