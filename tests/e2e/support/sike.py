"""Known answers for sike-bench, and a way to ask it for its own."""

import functools
import json
import os
import random
import subprocess
from hashlib import shake_256
from pathlib import Path

import pytest
from sike_oracle import Sike

from support.environment import PATIENCE

SIZES = ["p434", "p503", "p610", "p751"]


class Exchange:
    """From the oracle, with keys that the size's name seeds."""

    def __init__(self, size):
        self.oracle = oracle = Sike(size)
        generator = random.Random(size)
        bits = (3 ** oracle.exponent[3]).bit_length() - 1
        scalar = generator.getrandbits(bits)
        self.seed = generator.randbytes(oracle.message_bytes) + scalar.to_bytes((bits + 7) // 8, "little")
        self.public_key = oracle.public(3, scalar)
        self.secret_key = self.seed + self.public_key
        self.message = generator.randbytes(oracle.message_bytes)
        self.ciphertext, self.secret = oracle.encapsulate(self.public_key, self.message)

    def fallback(self, ciphertext):
        return shake_256(self.seed[: len(self.message)] + ciphertext).digest(len(self.message))


exchange = functools.cache(Exchange)


def official_answers(size):
    """Each has `pk`, `sk`, `ct` and `ss`."""
    path = Path(os.environ.get("CSIDH_PUBLIC_VECTORS", "/nonexistent"), "sike.json")
    if not path.exists():
        pytest.skip("CSIDH_PUBLIC_VECTORS names no folder with sike.json")
    return [{name: bytes.fromhex(text) for name, text in each.items()} for each in json.loads(path.read_text())[size]]


def answers(command, size, operation, lines):
    """Each line, in and out, is a tuple of byte strings."""
    text = "".join(" ".join(word.hex() for word in line) + "\n" for line in lines)
    said = subprocess.check_output([*command, "--size", size, operation], input=text, text=True, timeout=PATIENCE)
    return [tuple(map(bytes.fromhex, line.split())) for line in said.splitlines()]


def agrees_with_the_oracle(command, size):
    known = exchange(size)
    assert answers(command, size, "--generate", [(known.seed,)]) == [(known.secret_key,)]
    sent = answers(command, size, "--encapsulate", [(known.public_key, known.message)])
    assert sent == [(known.ciphertext, known.secret)]
    changed = known.ciphertext[::-1]
    lines = [(known.secret_key, known.ciphertext), (known.secret_key, changed)]
    assert answers(command, size, "--decapsulate", lines) == [(known.secret,), (known.fallback(changed),)]
