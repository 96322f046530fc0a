"""The installed units pass systemd's checks, and their command serves from an activated socket with a credential."""

import contextlib
import re
import shlex
import subprocess

import pytest
from support.credentials import write_private_key
from support.daemon import SMALL, Daemon
from support.environment import ROOT, wait_until
from support.processes import run
from support.vectors import EXCHANGE, SUITE


@pytest.fixture(scope="module")
def units(installed):
    return installed / "lib/systemd/system"


def verify(*files):
    command = ["systemd-analyze", "verify", "--recursive-errors=no", "--man=no", *files]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout + done.stderr


def test_the_units_verify_with_their_drop_ins(units, tmp_path):
    for unit, drop_in in (("csidhd.service", "held-key.conf"), ("csidhd.socket", "socket-group.conf")):
        (tmp_path / unit).write_text((units / unit).read_text() + (ROOT / "config/systemd" / drop_in).read_text())
    assert verify(units / "csidhd.service", units / "csidhd.socket") == (0, "")
    assert verify(tmp_path / "csidhd.service", tmp_path / "csidhd.socket") == (0, "")


def test_haproxys_drop_in_verifies(units, tmp_path):
    drop_in = (ROOT / "config/haproxy/systemd.conf").read_text()
    (tmp_path / "haproxy.service").write_text(f"[Service]\nExecStart=/bin/true\n{drop_in}")
    assert verify(tmp_path / "haproxy.service", units / "csidhd.service", units / "csidhd.socket") == (0, "")


def test_that_check_notices_a_misspelt_key(units, tmp_path):
    (tmp_path / "csidhd.socket").write_text((units / "csidhd.socket").read_text())
    (tmp_path / "csidhd.service").write_text((units / "csidhd.service").read_text() + "[Service]\nProtectHom=yes\n")
    code, output = verify(tmp_path / "csidhd.service")
    assert code != 0 and "ProtectHom" in output


def test_the_exposure_is_at_most_two(units):
    report = run("systemd-analyze", "security", "--offline=true", units / "csidhd.service")
    assert float(re.search(r"Overall exposure level for csidhd.service: ([\d.]+)", report)[1]) <= 2


def test_the_units_command_serves_a_credential_on_an_activated_socket(units, tmp_path):
    credential = write_private_key(tmp_path / "gateway", SUITE, EXCHANGE.private_key)
    credential.chmod(0o440)
    daemon = Daemon(*SMALL, config=f'[keys.gateway]\nfile = "{credential}"\n', listen=False)
    start = shlex.split(re.search(r"(?m)^ExecStart=(.*)", (units / "csidhd.service").read_text())[1])
    daemon.command[:1] = ["systemd-socket-activate", "--listen", daemon.socket_path, *start]
    daemon.spawn()
    with contextlib.closing(daemon):
        wait_until(lambda: "Listening on" in daemon.log())
        assert not daemon.events("ready")
        answer = daemon.native().call("Derive", key_name="gateway", peer_public_key=EXCHANGE.peer_public_key)
        assert answer.shared_curve == EXCHANGE.shared_curve
