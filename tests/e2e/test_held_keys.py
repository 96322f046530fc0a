"""Held keys over their life: listing, replacing and rotating them, and the record of their use."""

import hashlib
import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.clients import refusal
from support.command_line import output_of, run_tool, tls_flags
from support.credentials import write_private_key
from support.daemon import SMALL, events_in, run_until_exit
from support.environment import wait_until
from support.vectors import EXCHANGE, SUITE, vectors

OLD, NEW = EXCHANGE, vectors(SUITE).exchanges[1]
WRONG = ("FAILED_PRECONDITION", "WRONG_PUBLIC_KEY")


@pytest.fixture
def key_file(tmp_path):
    return write_private_key(tmp_path / "held.key", SUITE, OLD.private_key)


def decapsulate(client, name, exchange, public_key=None):
    public_key = exchange.public_key if public_key is None else public_key
    reply = client.call("Decapsulate", key_name=name, public_key=public_key, ciphertext=exchange.peer_public_key)
    return reply.shared_secret


@pytest.mark.parametrize("protocol", ["native", "grpc"])
def test_a_replaced_key_refuses_what_was_meant_for_the_old_one(start_daemon, key_file, protocol):
    daemon = start_daemon(*SMALL, "--key", f"held={key_file}")
    client = getattr(daemon, protocol)()
    assert decapsulate(client, "held", OLD) == OLD.kem_secret
    write_private_key(key_file, SUITE, NEW.private_key)
    daemon.reload()

    # The first call finds the public key yet to be computed. The second is refused without any work.
    assert refusal(decapsulate, client, "held", OLD) == WRONG
    busy = client.call("GetStatus").busy_seconds
    assert refusal(decapsulate, client, "held", OLD) == WRONG
    assert client.call("GetStatus").busy_seconds == busy

    for ignored in (NEW.public_key, b"", bytes(64), OLD.public_key[:-1], OLD.public_key + b"\1"):
        assert decapsulate(client, "held", NEW, ignored) == NEW.kem_secret


def test_a_caller_is_told_only_of_the_keys_that_it_may_use(start_daemon, authority, key_file):
    lists = {"open": "", "theirs": f"allow_users = [{os.getuid() + 1}]", "named": 'allow_names = ["proxy.example"]'}
    config = "".join(f'[keys.{name}]\nfile = "{key_file}"\n{rule}\n' for name, rule in lists.items())
    daemon = start_daemon(*SMALL, config=config, tls=authority.server())

    def listed(client):
        return [(key.name, key.suite) for key in client.call("ListKeys").keys]

    assert listed(daemon.native()) == listed(daemon.grpc()) == [("open", SUITE)]
    assert listed(daemon.grpc(identity=authority.issue("proxy.example"))) == [("named", SUITE)]
    assert listed(daemon.grpc(identity=authority.issue("other.example"))) == []
    assert listed(start_daemon(*SMALL, config=config, tcp=True).grpc(tcp=True)) == []


def fingerprint(exchange):
    return hashlib.sha256(exchange.public_key).hexdigest()


def listing(*flags):
    return [line.split(maxsplit=2) for line in output_of("csidhctl", "keys", "--connect", *flags).decode().splitlines()]


def test_csidhctl_lists_fingerprints_and_a_name_stays_text(start_daemon, authority, key_file):
    config = f'[keys."a\\u001b[2J\\nb"]\nfile = "{key_file}"\n'
    config += f'[keys.named]\nfile = "{key_file}"\nallow_names = ["proxy.example"]'
    daemon = start_daemon(*SMALL, config=config, tls=authority.server())
    ((found, suite, name),) = listing(daemon.address)
    assert (found, suite, name.isprintable()) == (fingerprint(OLD), SUITE, True)
    flags = tls_flags(authority.issue("proxy.example"))
    assert listing(daemon.tcp_address, *flags) == [[fingerprint(OLD), SUITE, "named"]]
    done = run_tool("csidhctl", "keys", "--connect", daemon.tcp_address, *tls_flags(authority.issue("other")))
    assert (done.returncode, done.stdout, b"holds no key" in done.stderr) == (0, b"", True)


def test_a_rotation_with_overlap_fails_no_call(start_daemon, key_file, tmp_path):
    """The steps of docs/held-keys.md, while a caller decapsulates for the old key throughout."""
    old = f'[keys.gateway-1]\nfile = "{key_file}"\n'
    new = f'[keys.gateway-2]\nfile = "{write_private_key(tmp_path / "new.key", SUITE, NEW.private_key)}"\n'
    daemon = start_daemon(*SMALL, config=old)
    client, steady, retired = daemon.native(), daemon.native(), threading.Event()

    def use_the_old_key():
        while not retired.is_set():
            assert decapsulate(steady, "gateway-1", OLD) == OLD.kem_secret

    with ThreadPoolExecutor() as threads:
        user = threads.submit(use_the_old_key)
        try:
            wait_until(lambda: client.call("GetStatus").requests)
            daemon.config_file.write_text(old + new)
            assert daemon.reload()["keys"] == "2"
            both = [[fingerprint(OLD), SUITE, "gateway-1"], [fingerprint(NEW), SUITE, "gateway-2"]]
            assert listing(daemon.address) == both
            assert decapsulate(client, "gateway-2", NEW) == NEW.kem_secret
            assert refusal(decapsulate, client, "gateway-2", OLD) == WRONG
        finally:
            retired.set()
        user.result()

    accepted = client.send("Decapsulate", key_name="gateway-1", ciphertext=OLD.peer_public_key)
    client.call("GetStatus")
    daemon.config_file.write_text(new)
    daemon.reload()
    assert client.result(accepted).shared_secret == OLD.kem_secret
    assert refusal(decapsulate, client, "gateway-1", OLD) == ("NOT_FOUND", "UNKNOWN_KEY")
    assert decapsulate(client, "gateway-2", NEW) == NEW.kem_secret


def records(path):
    events = events_in(path.read_text(), "key_used", "key_refused")
    return [tuple(event.get(name) for name in ("caller", "key", "call", "reason", "entries")) for event in events]


def test_the_audit_log_records_each_use_and_refusal(start_daemon, authority, key_file, tmp_path):
    audit = tmp_path / "audit.log"
    config = f'[keys.held]\nfile = "{key_file}"\n[keys.named]\nfile = "{key_file}"\nallow_names = ["b.example"]'
    daemon = start_daemon(*SMALL, "--audit-log", audit, "--log-level", "info", config=config, tls=authority.server())
    local, remote = daemon.native(), daemon.grpc(identity=authority.issue("a.example", "b.example"))
    peer = {"peer_public_key": OLD.peer_public_key}
    decapsulate(local, "held", OLD)
    refusal(decapsulate, local, "held", NEW)
    refusal(local.call, "Derive", key_name=OLD.private_key.hex(), **peer)
    local.call("Derive", suite=SUITE, private_key=OLD.private_key, **peer)
    remote.call("DeriveBatch", requests=[{"key_name": name, **peer} for name in ("named", "held", "named")])
    # The main log would keep only ten of these.
    for _ in range(100):
        refusal(local.call, "GetPublicKey", key_name="named")
    assert daemon.stop() == 0

    me, them = f"user {os.getuid()}", "name a.example b.example"
    assert records(audit) == [
        (me, "held", "Decapsulate", None, None),
        (me, "held", "Decapsulate", "WRONG_PUBLIC_KEY", None),
        (me, "", "Derive", "UNKNOWN_KEY", None),
        (them, "held", "DeriveBatch", "KEY_FORBIDDEN", "1"),
        (them, "named", "DeriveBatch", None, "2"),
        *[(me, "named", "GetPublicKey", "KEY_FORBIDDEN", None)] * 100,
    ]
    assert stat.S_IMODE(audit.stat().st_mode) == 0o600


def test_the_audit_log_can_be_rotated_or_go_to_standard_error(start_daemon, key_file, tmp_path):
    audit, moved = tmp_path / "audit.log", tmp_path / "audit.log.1"
    daemon = start_daemon(*SMALL, "--key", f"held={key_file}", "--audit-log", audit)
    decapsulate(daemon.native(), "held", OLD)
    wait_until(lambda: records(audit))
    audit.rename(moved)
    daemon.reload()
    decapsulate(daemon.native(), "held", OLD)
    assert daemon.stop() == 0
    assert len(records(audit)) == len(records(moved)) == 1

    for config, lines in (('audit_log = "-"', 1), ("", 0)):
        daemon = start_daemon(*SMALL, "--key", f"held={key_file}", config=config)
        decapsulate(daemon.native(), "held", OLD)
        assert (daemon.stop(), len(daemon.events("key_used"))) == (0, lines)


def test_an_audit_log_that_cannot_be_written_is_reported(start_daemon, key_file, tmp_path):
    for flags in ([], ["--check-config"]):
        code, message = run_until_exit(*flags, "--audit-log", tmp_path / "absent/audit.log")
        assert (code, "--audit-log: cannot write" in message) == (1, True)
    assert run_until_exit("--check-config", "--audit-log", tmp_path / "audit.log")[0] == 0
    assert not (tmp_path / "audit.log").exists()

    daemon = start_daemon(*SMALL, "--key", f"held={key_file}", "--audit-log", "/dev/full", metrics=True)
    client = daemon.native()
    assert decapsulate(client, "held", OLD) == OLD.kem_secret
    wait_until(lambda: client.call("GetStatus") and daemon.events("audit_incomplete"))
    assert daemon.metric("csidhd_log_lines_lost_total", log="audit") == 1
