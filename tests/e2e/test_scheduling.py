"""Batching, fairness, overload and the key pool, through a real daemon."""

import os
import re
import time
from collections import Counter
from pathlib import Path

import pytest
from support.clients import CallError
from support.credentials import write_private_key
from support.environment import SANITIZED, wait_until
from support.vectors import DERIVE, EXCHANGE, SUITE, derive_request, shared_curve, vectors

ONE_WORKER = ("--suites", SUITE, "--workers", "1")


def test_a_lone_job_runs_singly_and_a_burst_fills_batches(start_daemon):
    client = start_daemon(*ONE_WORKER).native()
    client.call("Derive", **DERIVE)
    status = client.call("GetStatus")
    assert (status.single_actions, status.batched_actions) == (1, 0)

    results = client.call("DeriveBatch", requests=[DERIVE] * 24).results
    assert [result.shared_curve for result in results] == [shared_curve(SUITE)] * 24
    status = client.call("GetStatus")
    assert (status.batches, status.batched_actions) == ((0, 0) if status.backend == "portable" else (3, 24))


def test_a_full_queue_refuses_its_filler_and_makes_room_for_another(start_daemon):
    daemon = start_daemon(*ONE_WORKER, "--queue-limit", "24")
    heavy, light = daemon.native(), daemon.native()
    flood = heavy.send("DeriveBatch", requests=[DERIVE] * 100)
    heavy.call("GetStatus")
    assert light.call("Derive", **DERIVE).shared_curve == shared_curve(SUITE)
    outcomes = Counter((result.error.code, result.error.reason) for result in heavy.result(flood).results)
    assert set(outcomes) == {(0, ""), (8, "QUEUE_FULL")}
    assert outcomes[0, ""] in (23, 24)


def test_a_hopeless_deadline_is_refused_at_once_while_another_connection_is_served(start_daemon):
    daemon = start_daemon(*ONE_WORKER)
    heavy, light = daemon.native(), daemon.native()
    for _ in range(3):
        heavy.send("DeriveBatch", requests=[DERIVE] * 1024)
    with pytest.raises(CallError, match="RESOURCE_EXHAUSTED WOULD_MISS_DEADLINE"):
        heavy.call("Derive", timeout=1, **DERIVE)
    assert light.call("Derive", **DERIVE).shared_curve == shared_curve(SUITE)
    assert light.call("GetStatus").queue_depth > 2000


def test_short_jobs_pass_a_running_batch_of_long_ones(start_daemon):
    daemon = start_daemon("--suites", f"{SUITE},ctidh-2048", "--workers", "1", metrics=True)
    slow, quick = daemon.native(), daemon.native()

    def overtakes():
        """It fails to only if this test is held up until the long jobs are done."""
        before = daemon.metric("csidhd_actions_total", suite="ctidh-2048")
        long_jobs = slow.send("DeriveBatch", requests=[derive_request("ctidh-2048")] * 8)
        wait_until(lambda: slow.call("GetStatus").queue_depth == 0, "the long jobs to start")
        assert quick.call("Derive", **DERIVE).shared_curve == shared_curve(SUITE)
        done = daemon.metric("csidhd_actions_total", suite="ctidh-2048") - before
        assert [result.shared_curve for result in slow.result(long_jobs).results] == [shared_curve("ctidh-2048")] * 8
        return done < 8

    wait_until(overtakes, "a short job to overtake")


def wakeups_of_workers(daemon):
    threads = [(task / "status").read_text() for task in Path(f"/proc/{daemon.process.pid}/task").iterdir()]
    return [re.findall(r"ctxt_switches:\s*(\d+)", status) for status in threads if "csidhd-worker" in status]


def test_pooled_keys_are_right_and_used_once_and_then_the_workers_sleep(start_daemon):
    daemon = start_daemon("--suites", SUITE, "--workers", "2", "--key-pool", "8")
    client = daemon.native()
    known = vectors(SUITE).exchanges[0]
    recipient = {"suite": SUITE, "public_key": known.public_key}

    def wait_for_a_full_pool():
        wait_until(lambda: client.call("GetStatus").pooled_keys == 8, "the pool to fill")

    sealed = [client.call("Encapsulate", **recipient)]
    wait_for_a_full_pool()
    sealed += [client.result(sent) for sent in [client.send("Encapsulate", **recipient) for _ in range(12)]]
    assert client.call("GetStatus").pool_hits >= 8
    assert len({each.ciphertext for each in sealed}) == 13
    for each in sealed:
        opened = client.call("Decapsulate", **recipient, private_key=known.private_key, ciphertext=each.ciphertext)
        assert opened.shared_secret == each.shared_secret

    def workers_sleep():
        before = wakeups_of_workers(daemon)
        time.sleep(1)
        return len(before) == 2 and wakeups_of_workers(daemon) == before

    wait_for_a_full_pool()
    wait_until(workers_sleep, "the workers to sleep for a whole second")


def test_the_default_number_of_workers_follows_cpu_affinity(start_daemon):
    daemon = start_daemon("--suites", SUITE, prefix=["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))])
    assert daemon.native().call("GetStatus").workers == 1


@pytest.mark.skipif(SANITIZED, reason="a sanitizer makes mlock do nothing")
def test_held_keys_come_first_in_locked_memory_and_the_pools_shrink(start_daemon, tmp_path):
    def start(limit, *flags, config=""):
        prefix = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
        return start_daemon("--workers", "1", *flags, config=config, prefix=[*prefix, "prlimit", f"--memlock={limit}"])

    def pool_sizes(daemon):
        return [int(event["key_pool"]) for event in daemon.events("small_key_pools")]

    key = write_private_key(tmp_path / "key", SUITE, EXCHANGE.private_key)
    held = f'[keys.held]\nfile = "{key}"\n'
    with pytest.raises(RuntimeError, match="cannot lock .* LimitMEMLOCK="):
        start(0, config=held)
    assert pool_sizes(start(0)) == [0]
    assert pool_sizes(start(0, "--key-pool", "0")) == []
    assert 0 < pool_sizes(start(64 * 1024, config=held))[0] < 64

    # The suite's two pools have all of the limit when the key comes.
    page = os.sysconf("SC_PAGESIZE")
    whole = page // len(EXCHANGE.private_key)
    daemon = start(2 * page, "--suites", SUITE, "--key-pool", str(whole))
    assert pool_sizes(daemon) == []
    daemon.config_file.write_text(held)
    daemon.reload()
    assert pool_sizes(daemon) == [whole // 2]
    client = daemon.native()
    assert client.call("GetPublicKey", key_name="held").public_key == EXCHANGE.public_key
    assert client.call("Encapsulate", suite=SUITE, public_key=EXCHANGE.public_key).ciphertext
