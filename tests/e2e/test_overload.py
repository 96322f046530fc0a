"""Overload, and who causes it, shows in the status, the log and the metrics."""

import re

import pytest
from support.clients import pb, refusal
from support.command_line import output_of, run_tool, tls_flags
from support.daemon import SLOW, SMALL
from support.environment import wait_until
from support.sockets import http_get
from support.vectors import DERIVE, LONG_BATCH


def status_of(*flags):
    return dict(
        line.split(": ", 1) for line in output_of("csidhctl", "status", "--connect", *flags).decode().splitlines()
    )


def test_an_overload_from_start_to_end(start_daemon, authority):
    daemon = start_daemon(*SLOW, "--queue-limit", "20", tls=authority.server(), metrics=True)
    assert status_of(daemon.address)["state"] == "ready"
    heavy = daemon.grpc(identity=authority.issue("heavy.example"))
    heavy.call("GetStatus")
    batch = heavy.stub.DeriveBatch.future(pb.DeriveBatchRequest(requests=LONG_BATCH[:200]))

    (started,) = wait_until(lambda: daemon.events("overload_started"))
    assert started["cause"] == "QUEUE_FULL: 180"
    assert (started["refused"], started["open_requests"]) == ("name heavy.example: 180", "name heavy.example: 1")
    status = status_of(daemon.address)
    assert (status["state"], status["refusing_with"]) == ("overloaded", "QUEUE_FULL")
    assert "refused=180" in status["caller name heavy.example"]
    assert daemon.metric("csidhd_overloaded") == daemon.metric("csidhd_overloaded", reason="QUEUE_FULL") == 1
    assert "heavy" not in http_get(f"{daemon.metrics_url}/metrics")
    batch.cancel()

    # Nothing talks to the daemon now, so it must notice the end by itself.
    (ended,) = wait_until(lambda: daemon.events("overload_ended"))
    assert (ended["cause"], ended["refused"]) == (started["cause"], started["refused"])
    assert len(daemon.events("overload_started")) == 1
    assert status_of(daemon.address)["state"] == "ready"
    assert daemon.metric("csidhd_overloaded") == 0


def test_the_doctor_names_an_overload(start_daemon):
    daemon = start_daemon(*SLOW, "--queue-limit", "1")
    client = daemon.native()
    client.send("DeriveBatch", requests=LONG_BATCH[:9])
    client.call("GetStatus")
    assert re.search(
        rb"FAIL +daemon .*lack of capacity", run_tool("csidhctl", "doctor", "--connect", daemon.address).stdout
    )


def test_bad_keys_and_a_hopeless_deadline_are_no_overload(start_daemon):
    client = start_daemon(*SLOW).native()
    assert refusal(client.call, "Derive", **{**DERIVE, "peer_public_key": bytes(64)})[1] == "BASE_CURVE"
    assert refusal(client.call, "Derive", timeout=0.02, **LONG_BATCH[0])[1] == "DEADLINE_PASSED"
    assert not client.call("GetStatus").overload


def test_the_operator_sees_every_caller_and_others_see_themselves(start_daemon, authority):
    daemon = start_daemon(*SMALL, tls=authority.server())
    light, heavy = authority.issue("light.example"), authority.issue("heavy\x1b.example")
    daemon.grpc(identity=light).call("Derive", **DERIVE)
    daemon.grpc(identity=heavy).call("DeriveBatch", requests=[DERIVE] * 64)

    status = daemon.native().call("GetStatus")
    assert [(each.caller, each.requests) for each in status.callers] == [
        ("name heavy?.example", 1),
        ("name light.example", 1),
    ]
    assert sum(each.busy_seconds for each in status.callers) == pytest.approx(status.busy_seconds)
    assert (status.requests, status.open_requests) == (2, 0)
    seen = status_of(daemon.tcp_address, *tls_flags(light))
    assert [name for name in seen if name.startswith("caller")] == ["caller name light.example"]
