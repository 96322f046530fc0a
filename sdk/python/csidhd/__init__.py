"""Constant-time CSIDH key exchange, in this process or through the daemon csidhd.

>>> exchanger = Exchanger("ctidh-512")
>>> private_key, public_key = exchanger.generate_key_pair()
>>> ciphertext, secret = exchanger.encapsulate(public_key)
>>> exchanger.decapsulate(private_key, public_key, ciphertext) == secret
True

`csidhd.highctidh` has the interface of the package highctidh.
"""

from csidhd._asyncio import AsyncExchanger
from csidhd._errors import CsidhError, InvalidKeyError, UnavailableError
from csidhd._exchanger import Encapsulation, Exchanger, KeyPair
from csidhd._keys import HeldKey, Key, PrivateKey
from csidhd._library import version as _version

__version__ = _version()

__all__ = [
    "AsyncExchanger",
    "CsidhError",
    "Encapsulation",
    "Exchanger",
    "HeldKey",
    "InvalidKeyError",
    "Key",
    "KeyPair",
    "PrivateKey",
    "UnavailableError",
]
