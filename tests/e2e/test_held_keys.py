"""Held keys over their life: listing, replacing and rotating them, and the record of their use."""

import os

import pytest
from support.clients import refusal
from support.credentials import write_private_key
from support.daemon import SMALL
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
