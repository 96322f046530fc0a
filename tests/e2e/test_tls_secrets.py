"""Once a handshake has ended, in whatever way, its private keys and secrets are nowhere in HAProxy's memory."""

import os
import re
import signal
from contextlib import suppress

import csidh_oracle
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from support.clients import frame, native_pb, pb, read_frame
from support.command_line import output_of
from support.environment import wait_until
from support.paused_handshakes import closes_unread, listener_at
from support.processes import memory_contains, writable_memory
from support.proxies import PATIENT, WITHOUT_GATE, haproxy
from support.sockets import dial
from support.tls_client import Handshake, client_key

SUITE = "ctidh-512"


@pytest.mark.parametrize("edits", [{}, WITHOUT_GATE], ids=["shipped", "without-gate"])
def test_a_vanished_client_leaves_no_secret(site, edits):
    """A relay between the provider and the daemon learns the secret, and holds it back until the client has gone."""
    with (
        site.daemon("--suites", SUITE, "--key-pool", "0", name="real") as daemon,
        listener_at(site.socket) as relay,
        haproxy(site, edits=edits, **PATIENT) as proxy,
    ):
        (worker,) = proxy.workers()
        handshake = Handshake(proxy.port)
        with relay.accept()[0] as provider, dial(daemon.address) as upstream:
            upstream.sendall(frame(read_frame(provider)))
            reply = read_frame(upstream)
            assert memory_contains(worker, handshake.key.public), "the search finds nothing at all"
            handshake.reset()
            closes_unread(provider, reply)  # Without the gate, HAProxy may have abandoned the job by now.
            proxy.wait_for_rest()
        secret = pb.EncapsulateResponse.FromString(native_pb.NativeResponse.FromString(reply).message).shared_secret
        assert len(secret) == 32
        assert not memory_contains(worker, secret)


@pytest.mark.parametrize("settings", [{}, {"CSIDH_SOCKET": ""}], ids=["offloaded", "in process"])
def test_a_served_client_leaves_no_secret(site, faults, settings):
    with site.daemon("--suites", SUITE, "--key-pool", "0"), haproxy(site, **PATIENT, **faults.env, **settings) as proxy:
        (worker,), key = proxy.workers(), client_key()
        with Handshake(proxy.port) as handshake:
            share = handshake.verify()
            assert memory_contains(worker, key.public), "the search finds nothing at all"
            handshake.reset()
        proxy.wait_for_rest()
        x25519_key = bytes(~byte & 255 for byte in faults.last_draw)
        assert X25519PrivateKey.from_private_bytes(x25519_key).public_key().public_bytes_raw() == share[:32]
        # Its first and last byte are changed before use.
        assert not memory_contains(
            worker, x25519_key[1:17], x25519_key[15:31], key.shared_curve(share), key.secret(share)
        )


def possible_private_keys(pid):
    """Aligned runs of small numbers, of both signs, that lie in the key space."""
    suite, found = csidh_oracle.suite(SUITE), set()
    size = len(suite.field.primes)
    for region in writable_memory(pid):
        for run in re.finditer(rb"[\xf0-\xfe][\0-\x10\xf0-\xff]{30,%d}" % size, region):
            for start in range(max(run.start() - size, 0) // 8 * 8, run.start() + 1, 8):
                with suppress(csidh_oracle.Refused):
                    if sum(map(bool, suite.exponents(region[start : start + size]))) > size / 2:
                        found.add(region[start : start + size])
    return found


def test_a_private_key_that_was_made_in_process_is_wiped(site):
    """The key is read from HAProxy while it computes, and is known by the share that it then sends."""

    def catch_a_key():
        handshakes = [Handshake(proxy.port) for _ in range(4)]
        wait_until(lambda: proxy.paused() or handshakes[-1].has_answer(), "the work to begin")
        os.kill(worker, signal.SIGSTOP)
        try:
            candidates = possible_private_keys(worker)
        finally:
            os.kill(worker, signal.SIGCONT)
        sent = [handshake.verify()[32:] for handshake in handshakes]
        for handshake in handshakes:
            handshake.reset()
        flags = ["pubkey", "-", "--suite", SUITE, "--format", "raw"]
        return next((key for key in candidates if output_of("csidhctl", *flags, stdin=key) in sent), None)

    # Only a key of the suite's own space can be recognised.
    with haproxy(site, **PATIENT, CSIDH_SOCKET="", CSIDH_SINGLE_USE_KEYS="suite") as proxy:
        (worker,) = proxy.workers()
        key = wait_until(catch_a_key, "a key in use")
        proxy.wait_for_rest()
        # The last exponents are mostly zeros, which are found anywhere.
        assert not memory_contains(worker, key[:48])
