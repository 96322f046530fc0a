"""More handshakes through HAProxy than one worker can do, or bad ones among them, cost only the excess."""

import signal
from contextlib import ExitStack

import pytest
from support.command_line import load
from support.environment import wait_until
from support.proxies import MODULES, PATIENT, haproxy
from support.tls_client import Alert, Handshake, client_key, shake_hands
from support.vectors import vectors

ONE_WORKER = ("--workers", "1", "--key-pool", "0", "--suites", "ctidh-512,ctidh-2048")


def test_a_flood_wastes_no_half_done_handshakes(site):
    with (
        site.daemon(*ONE_WORKER) as daemon,
        haproxy(site, HANDSHAKES_PER_SOURCE="1000000", CSIDH_TIMEOUT_MS="2000") as proxy,
    ):
        flags = ["--group", "x25519_csidh512", "--provider", MODULES / "csidh.so", "--reuse-share"]
        load("--connect", proxy.address, *flags, "--rate", 500, "--duration", 3)
        status = daemon.native().call("GetStatus")
        assert site.logged("overloaded")
        # On a busy machine a batch may still end late. Half-done handshakes would waste most of the actions.
        assert 2 * status.encapsulations > 0.7 * (status.batched_actions + status.single_actions)


@pytest.mark.parametrize("offloaded", [True, False], ids=["daemon", "in-process"])
def test_a_queue_of_dear_handshakes_does_not_shut_out_cheap_ones(site, offloaded):
    settings = {**PATIENT, "HANDSHAKES_PER_SOURCE": "1000000", **({} if offloaded else {"CSIDH_SOCKET": ""})}
    with site.daemon(*ONE_WORKER), haproxy(site, **settings) as proxy, ExitStack() as stack:
        dear = [stack.enter_context(Handshake(proxy.port, client_key("x25519_csidh2048"))) for _ in range(100)]
        wait_until(lambda: proxy.paused() + sum(map(Handshake.has_answer, dear)) >= 90, "a long queue")
        for _ in range(3):
            shake_hands(proxy.port)
        assert sum(map(Handshake.has_answer, dear)) < 50


def test_bad_shares_leave_the_good_ones_full_batches(site):
    bad_share = client_key().share[:32] + vectors("ctidh-512").refused_public_keys[-1].public_key
    with site.daemon(*ONE_WORKER) as daemon, haproxy(site, **PATIENT) as proxy, ExitStack() as stack:
        daemon.process.send_signal(signal.SIGSTOP)
        shares = [None if number % 7 == 0 else bad_share for number in range(112)]
        handshakes = [stack.enter_context(Handshake(proxy.port, share=share)) for share in shares]
        wait_until(lambda: proxy.paused() == len(shares), "every handshake to pause")
        daemon.process.send_signal(signal.SIGCONT)
        for handshake, share in zip(handshakes, shares, strict=True):
            if share is None:
                handshake.verify()
            else:
                pytest.raises(Alert, handshake.verify)
        status = daemon.native().call("GetStatus")
        assert status.encapsulations == 16
        if status.backend != "portable":
            assert status.batches + status.single_actions <= 8
