"""Who gets in and who may use a held key, and reloads."""

import grp
import os
import re
import shutil
import ssl
import stat
from dataclasses import replace
from pathlib import Path

import pytest
from support.clients import derives, refusal
from support.command_line import output_of, tls_flags
from support.credentials import Authority, Identity, dial_tls, write_private_key, write_secret
from support.daemon import SMALL, dropped_connections, run_until_exit
from support.environment import SANITIZED, wait_until
from support.processes import run
from support.raw_http2 import RawHttp2
from support.vectors import EXCHANGE, SUITE, vectors

OTHER = vectors(SUITE).exchanges[1]
FORBIDDEN = ("PERMISSION_DENIED", "KEY_FORBIDDEN")


@pytest.fixture
def key_file(tmp_path):
    return write_private_key(tmp_path / "held.key", SUITE, EXCHANGE.private_key)


def public_key(client, name):
    return client.call("GetPublicKey", key_name=name).public_key


def usable(client, names):
    """Those of the held keys with which the client can derive."""
    results = client.call(
        "DeriveBatch", requests=[{"key_name": name, "peer_public_key": EXCHANGE.peer_public_key} for name in names]
    ).results
    for result in results:
        assert result.shared_curve == EXCHANGE.shared_curve or result.error.reason == FORBIDDEN[1]
    return {name for name, result in zip(names, results, strict=True) if result.shared_curve}


def test_who_may_use_a_held_key(start_daemon, authority, key_file):
    lists = {
        "open": "",
        "mine": f"allow_users = [{os.getuid()}]",
        "theirs": f"allow_users = [{os.getuid() + 1}]",
        "named": 'allow_names = ["proxy.example", "spiffe://example/proxy", "a@example", "127.0.0.9", "::1"]',
    }
    config = "".join(f'[keys.{name}]\nfile = "{key_file}"\n{rule}\n' for name, rule in lists.items())
    secure = start_daemon(*SMALL, config=config, tls=authority.server())
    assert usable(secure.native(), lists) == usable(secure.grpc(), lists) == {"open", "mine"}
    for name in ("proxy.example", "spiffe://example/proxy", "a@example", "127.0.0.9", "::1"):
        assert usable(secure.grpc(identity=authority.issue("other.example", name)), lists) == {"named"}
    near_misses = authority.issue(
        "*.example", "PROXY.example", "proxy.example.org", "proxy.example\0x", str(os.getuid())
    )
    assert usable(secure.grpc(identity=near_misses), lists) == set()

    plain = start_daemon(*SMALL, config=config, tcp=True)
    assert usable(plain.grpc(tcp=True), lists) == set()
    assert refusal(public_key, plain.grpc(tcp=True), "open") == FORBIDDEN
    assert refusal(public_key, plain.native(), "absent") == ("NOT_FOUND", "UNKNOWN_KEY")
    assert wait_until(lambda: plain.events("request_failed"))[0]["code"] == "PERMISSION_DENIED"


def test_a_flag_gives_the_file_and_the_key_keeps_its_list(start_daemon, key_file):
    config = f"[keys.a]\nallow_users = [{os.getuid() + 1}]\n"
    daemon = start_daemon(*SMALL, "--key", f"a={key_file}", "--key", f"b={key_file}", config=config)
    assert usable(daemon.native(), ["a", "b"]) == {"b"}


def test_a_bare_key_needs_its_suite(start_daemon, tmp_path):
    file = write_secret(tmp_path / "bare.key", EXCHANGE.private_key.hex().encode())
    daemon = start_daemon(*SMALL, config=f'[keys.bare]\nfile = "{file}"\nsuite = "{SUITE}"')
    assert public_key(daemon.native(), "bare") == EXCHANGE.public_key
    code, message = run_until_exit("--key", f"bare={file}")
    assert code == 1
    assert "suite" in message
    assert EXCHANGE.private_key.hex()[:16] not in message


@pytest.mark.parametrize(
    ("mode", "complaint"),
    [(0o400, "is good"), (0o440, "is good"), (0o604, "everyone can read it"), (0o602, "everyone can write it")],
)
def test_key_file_modes(key_file, mode, complaint):
    key_file.chmod(mode)
    code, message = run_until_exit("--check-config", "--key", f"held={key_file}")
    assert (code, complaint in message) == (0 if complaint == "is good" else 1, True)


def test_bad_key_files_stop_the_start(key_file, tmp_path):
    os.mkfifo(tmp_path / "pipe", 0o600)
    zero = write_private_key(tmp_path / "zero", SUITE, bytes(74))
    for flags, complaint in [
        (["--key", f"k={tmp_path}/absent"], "No such file"),
        (["--key", f"k={tmp_path}/pipe"], "not a regular file"),
        (["--key", f"k={zero}"], "ZERO_KEY"),
        (["--key", f"k={key_file}", "--suites", "csidh-512"], "not among the suites"),
    ]:
        code, message = run_until_exit(*flags)
        assert (code, complaint in message) == (1, True), message


def test_reload_takes_good_keys_and_ignores_bad_ones(start_daemon, key_file):
    daemon = start_daemon(*SMALL, "--key", f"held={key_file}")
    client = daemon.native()
    write_private_key(key_file, SUITE, OTHER.private_key)
    assert public_key(client, "held") == EXCHANGE.public_key

    daemon.config_file.write_text(f'queue_limit = 9\n[keys.added]\nfile = "{key_file}"')
    assert daemon.reload()["keys"] == "2"
    assert public_key(client, "held") == public_key(client, "added") == OTHER.public_key
    assert [event["setting"] for event in daemon.events("restart_needed")] == ["queue_limit"]

    write_private_key(key_file, SUITE, EXCHANGE.private_key)
    for config in ("[keys.added", '[keys.added]\nfile = "absent"'):
        daemon.config_file.write_text(config)
        assert "csidhd.toml:1" in daemon.reload()["cause"]
        assert public_key(client, "held") == public_key(client, "added") == OTHER.public_key

    daemon.config_file.write_text("")
    daemon.reload()
    assert refusal(public_key, client, "added")[0] == "NOT_FOUND"


def test_a_pipe_is_not_read_again_as_an_empty_configuration(start_daemon, key_file):
    daemon = start_daemon(*SMALL, "--key", f"held={key_file}", config=f"[keys.held]\nallow_users = [{os.getuid() + 1}]")
    daemon.config_file.unlink()
    os.mkfifo(daemon.config_file)
    assert "pipe" in daemon.reload()["cause"]
    assert usable(daemon.native(), ["held"]) == set()


def test_only_clients_of_our_authority_get_anything(start_daemon, authority, tmp_path):
    daemon = start_daemon(*SMALL, tls=authority.server(), metrics=True)
    strangers = [
        daemon.grpc(tcp=True),
        daemon.grpc(ca=authority.cert),
        daemon.grpc(identity=Authority(tmp_path).issue("client"), ca=authority.cert),
        daemon.grpc(identity=authority.issue("client", days=-1)),
    ]
    for stranger in strangers:
        assert refusal(stranger.call, "GetStatus")[0] == "UNAVAILABLE"
        stranger.close()
    wait_until(lambda: dropped_connections(daemon, "tls_handshake") >= len(strangers))
    assert derives(daemon.native())
    assert daemon.metric("csidhd_requests_total") == 1
    wait_until(lambda: "certificate has expired" in daemon.log())

    with RawHttp2(dial_tls(daemon.tcp_address, authority.issue("client"), ssl.TLSVersion.TLSv1_2)) as http2:
        assert http2.call("GetStatus").status == (0, "")


def test_an_intermediate_authority_is_trusted_without_its_siblings(start_daemon, authority, tmp_path):
    ours, sibling = (Authority(tmp_path, name, parent=authority) for name in ("ours", "sibling"))
    daemon = start_daemon(*SMALL, tls=replace(authority.server(), ca=ours.cert))
    assert derives(daemon.grpc(identity=ours.issue("client"), ca=authority.cert))
    for issuer in (sibling, authority):
        identity = issuer.issue("client")
        identity.cert.write_bytes(identity.cert.read_bytes() + issuer.cert.read_bytes())
        assert refusal(daemon.grpc(identity=identity, ca=authority.cert).call, "GetStatus")[0] == "UNAVAILABLE"


def test_reload_takes_good_certificates_and_ignores_bad_ones(start_daemon, authority, tmp_path):
    old, new = Authority(tmp_path, "old"), Authority(tmp_path, "new")
    files, successor = old.server(), new.server()
    kept_ca = Path(shutil.copy(old.cert, tmp_path / "kept.crt"))
    daemon = start_daemon(*SMALL, tls=files)
    connected = daemon.grpc(identity=old.issue("client"))
    assert derives(connected)

    shutil.copy(successor.cert, files.cert)
    assert "must be the unencrypted PEM key" in daemon.reload()["cause"]
    assert derives(daemon.grpc(identity=old.issue("client")))

    shutil.copy(successor.key, files.key)
    shutil.copy(successor.ca, files.ca)
    assert daemon.reload()["event"] == "reloaded"
    assert derives(daemon.grpc(identity=new.issue("client")))
    assert refusal(daemon.grpc(identity=old.issue("client"), ca=new.cert).call, "GetStatus")[0] == "UNAVAILABLE"
    assert refusal(daemon.grpc(identity=new.issue("client"), ca=kept_ca).call, "GetStatus")[0] == "UNAVAILABLE"
    assert derives(connected)


def test_bad_certificate_files_are_named(tmp_path):
    authority = Authority(tmp_path)
    exposed, no_authority, no_certificate = (authority.server() for _ in range(3))
    exposed.key.chmod(0o644)
    no_certificate.cert.write_text("")
    for identity, complaint in [
        (authority.issue("localhost", days=-1), "has expired"),
        (exposed, "everyone can read it"),
        (no_certificate, f"cannot read a PEM certificate from {no_certificate.cert}"),
        (replace(no_authority, ca=no_authority.key), f"cannot read PEM certificates from {no_authority.key}"),
    ]:
        code, message = run_until_exit("--check-config", tls=identity)
        assert (code, complaint in message) == (1, True), message


def test_a_certificate_that_no_handshake_can_use_is_refused(tmp_path):
    identity = Identity(tmp_path / "odd.crt", write_secret(tmp_path / "odd.key", b""), tmp_path / "odd.crt")
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:secp256k1", "-nodes"]
    run(*request, "-subj", "/CN=localhost", "-keyout", identity.key, "-out", identity.cert)
    code, message = run_until_exit("--check-config", tls=identity)
    assert (code, f"no handshake can be made with {identity.cert}" in message) == (1, True), message


@pytest.mark.parametrize("count", [20, 700])
def test_any_number_of_authorities_may_be_trusted(start_daemon, authority, tmp_path, count):
    many = [Authority(tmp_path, f"{number:04},OU={'unit' * 15},O={'name' * 15}") for number in range(count)]
    (tmp_path / "all.crt").write_bytes(b"".join(each.cert.read_bytes() for each in many))
    daemon = start_daemon(*SMALL, tls=replace(authority.server(), ca=tmp_path / "all.crt"))
    identity = replace(many[-1].issue("client"), ca=authority.cert)
    assert derives(daemon.grpc(identity=identity))
    assert b"state: ready" in output_of("csidhctl", "status", "--connect", daemon.tcp_address, *tls_flags(identity))
    assert refusal(daemon.grpc(identity=authority.issue("client")).call, "GetStatus")[0] == "UNAVAILABLE"
    hello = ["openssl", "s_client", "-connect", daemon.tcp_address, "-cert", identity.cert, "-key", identity.key]
    assert ("Acceptable client certificate CA names" in run(*hello, input="")) == (count == 20)


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_beyond_loopback_needs_mutual_tls(authority, address):
    code, message = run_until_exit("--check-config", "--listen", address)
    assert (code, "needs mutual TLS" in message) == (1, True)
    assert run_until_exit("--check-config", "--listen", address, tls=authority.server())[0] == 0


def test_the_socket_is_closed_to_others_unless_asked(start_daemon):
    group = grp.getgrgid(1 if os.getuid() == 0 else os.getgid())
    for flags, expected in [
        ([], (0o600, os.getgid())),
        (["--socket-group", group.gr_name], (0o660, group.gr_gid)),
        (["--socket-mode", "666"], (0o666, os.getgid())),
    ]:
        status = start_daemon(*SMALL, *flags).socket_path.stat()
        assert (stat.S_IMODE(status.st_mode), status.st_gid) == expected


@pytest.mark.skipif(SANITIZED, reason="a sanitizer makes mlock do nothing")
def test_keys_stay_out_of_swap_and_core_dumps(start_daemon, key_file):
    process = Path(f"/proc/{start_daemon(*SMALL, '--key', f'held={key_file}').process.pid}")
    assert re.search(r"Max core file size +0 +0 ", (process / "limits").read_text())
    assert re.search(r"VmLck:\s*[1-9]", (process / "status").read_text())
    # The kernel gives root the files of a process that may not be dumped.
    assert (process / "mem").stat().st_uid == 0
