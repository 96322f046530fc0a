"""Agrees on a secret with the KEM. Needs the package csidhd.

Usage: exchange.py [unix:PATH]    with an address, that daemon does the work
"""

import sys

import csidhd


def exchange(exchanger: csidhd.Exchanger) -> None:
    # The recipient publishes a public key.
    private_key, public_key = exchanger.generate_key_pair()

    # The sender makes a secret, and a ciphertext to send.
    ciphertext, sent = exchanger.encapsulate(public_key)

    # The recipient finds the same secret.
    received = exchanger.decapsulate(private_key, public_key, ciphertext)

    print("sender:   ", sent.hex())
    print("recipient:", received.hex())


if __name__ == "__main__":
    try:
        exchange(csidhd.Exchanger("ctidh-512", daemon=sys.argv[1] if len(sys.argv) > 1 else None))
    except csidhd.CsidhError as error:
        sys.exit(str(error))
