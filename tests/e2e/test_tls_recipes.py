"""The files in config/ take nothing from a peer that lacks our groups, unless they are told to insist on those."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.environment import PATIENCE, wait_until
from support.processes import run
from support.proxies import (
    GROUPS,
    HAS_ML_KEM,
    ML_KEM_GROUPS,
    PAGE,
    PATIENT,
    PREFERRED,
    STOCK,
    curl,
    haproxy,
    haproxy_version,
    insisting,
    negotiated,
    nginx,
    open_site,
    s_server,
    stunnel,
)
from support.tls_client import ILLEGAL_PARAMETER, alert_for, shake_hands

CLASSICAL = ["X25519", "P-256", "P-384", "P-521", "X448", "ffdhe2048", "ffdhe4096"]
ML_KEM = ["X25519MLKEM768", "X25519:X25519MLKEM768", "SecP256r1MLKEM768:X25519"] if HAS_ML_KEM else []

RECIPES = {haproxy: "haproxy/haproxy.cfg", nginx: "nginx/nginx.conf", stunnel: "stunnel/stunnel.conf"}
each_proxy = pytest.mark.parametrize("start", RECIPES)

WITHOUT_RECIPE = {
    haproxy: """
global
    log /dev/log local0
    maxconn 100
listen tls
    mode http
    log global
    option httplog
    bind :443 ssl crt /etc/haproxy/site.pem
    server local 127.0.0.1:8080
""",
    nginx: """
pid /run/nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body; fastcgi_temp_path body; proxy_temp_path body; scgi_temp_path body; uwsgi_temp_path body;
    server {
        listen 443 ssl;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate /etc/nginx/site.pem;
        ssl_certificate_key /etc/nginx/site.pem;
        location / { proxy_pass http://127.0.0.1:8080; }
    }
}""".replace("_path body", "_path /var/lib/nginx/body"),
    stunnel: """
foreground = yes
syslog = no
[tls]
accept = 443
connect = 127.0.0.1:8080
cert = /etc/stunnel/site.pem
""",
}


@contextmanager
def site_with_key(kind):
    """Its certificate signs itself, with RSA or on the curve that `kind` names."""
    key = ["rsa:2048"] if kind == "RSA" else ["ec", "-pkeyopt", f"ec_paramgen_curve:{kind}"]
    with open_site() as site:
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
        private = run(
            "openssl", "req", "-x509", "-newkey", *key, "-noenc", *names, "-keyout", "-", "-out", site.authority
        )
        site.certificate.write_text(site.authority.read_text() + private)
        yield site


def python_fetches(server, environment):
    program = (
        "import http.client, ssl, sys; context = ssl.create_default_context(cafile=sys.argv[2]);"
        "context.minimum_version = ssl.TLSVersion.TLSv1_2; context.set_ciphers('DEFAULT');"
        "c = http.client.HTTPSConnection(sys.argv[1], context=context); c.request('GET', '/'); c.getresponse()"
    )
    command = [sys.executable, "-c", program, server.address, server.site.authority]
    return subprocess.run(command, env=environment, capture_output=True, timeout=PATIENCE).returncode == 0


@each_proxy
@pytest.mark.parametrize("key", ["P-256", "P-384"])
def test_a_client_without_our_groups_gets_what_it_got_before(start, key):
    offers = [[], *(["-groups", groups] for groups in [*CLASSICAL, *ML_KEM, "P-521:P-384:X25519"])]
    clients = [(version, *offer) for version in ("-tls1_3", "-tls1_2") for offer in offers]
    with site_with_key(key) as site:
        with start(site, own_text=WITHOUT_RECIPE[start], **STOCK) as proxy:
            before = {client: negotiated(proxy, *client, **STOCK) for client in clients}
        with start(site, **(STOCK if start is haproxy else {})) as proxy:
            assert {client: negotiated(proxy, *client, **STOCK) for client in clients} == before
    assert before["-tls1_2", "-groups", key] and before["-tls1_3", "-groups", "X448"]
    assert (before["-tls1_3",][2] == "X25519MLKEM768") == (HAS_ML_KEM and start is not stunnel)


@pytest.mark.parametrize("version", ["-tls1_3", "-tls1_2"])
def test_a_server_without_our_groups_gets_what_it_got_before(version):
    outcomes = []
    with site_with_key("P-384") as site:
        for groups in ["", *CLASSICAL, *ML_KEM[:1]]:
            with s_server(site, version, *(["-groups", groups] if groups else [])) as server:
                before, after = negotiated(server, **STOCK), negotiated(server, **PATIENT)
            # Before 3.5 a client sends one share only, so ours costs it a second ClientHello.
            compared = slice(None if HAS_ML_KEM else -1)
            assert (after and after[compared]) == (before and before[compared]), groups
            outcomes.append(before)
    assert all(outcomes[:6])


@pytest.mark.parametrize("name", ["client.cnf", "client-insist.cnf", "server.cnf", "edge.cnf"])
def test_a_configuration_leaves_no_error_for_a_later_call_to_find(site, name):
    program = "import ctypes, ssl; ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT);"
    program += "print(ctypes.CDLL(ssl._ssl.__file__).ERR_peek_error())"
    assert run(sys.executable, "-c", program, env=site.client_environment(name)) == "0\n"


@each_proxy
def test_an_insisting_proxy_serves_only_our_groups(start):
    others = [(), ("-tls1_2",), ("-tls1_2", "-cipher", "kRSA"), ("-tls1_2", "-cipher", "kDHE")]
    with site_with_key("RSA") as site, start(site, edits=insisting(RECIPES[start]), CSIDH_ON_FAILURE="local") as proxy:
        assert [negotiated(proxy, *flags, **STOCK) for flags in others] == [None] * len(others)
        assert curl(proxy, **PATIENT).stdout == PAGE


def test_an_insisting_client_refuses_every_server_without_our_group():
    def fetches(server, name):
        settings = {"OPENSSL_CONF": site.client_environment(name)["OPENSSL_CONF"], **PATIENT}
        by_curl = curl(server, "--tlsv1.2", **settings).returncode == 0
        return {by_curl, bool(negotiated(server, **settings)), python_fetches(server, {**os.environ, **settings})}

    with site_with_key("RSA") as site:
        for flags in (["-tls1_3"], ["-tls1_2", "-cipher", "kRSA"]):
            with s_server(site, *flags) as server:
                assert (fetches(server, "client.cnf"), fetches(server, "client-insist.cnf")) == ({True}, {False})
        with s_server(site, environment=site.server_environment()) as server:
            assert fetches(server, "client-insist.cnf") == {True}


def test_a_second_default_server_keeps_nginx_on_our_groups(site):
    second = "server { listen 443 ssl default_server; server_name other; ssl_certificate /etc/nginx/site.pem; "
    second += "ssl_certificate_key /etc/nginx/site.pem; return 204; }\n"
    edits = {"    server {\n        # `deferred`": second + "server { server_name 127.0.0.1; # `deferred`"}
    with nginx(site, edits=edits) as proxy:
        assert curl(proxy, **PATIENT).stdout == PAGE
        wait_until(lambda: (site.folder / "access.log").read_text(), "nginx's log line")
    assert (site.folder / "access.log").read_text().split()[-1] == PREFERRED


def test_nginx_does_not_start_without_the_provider(site):
    with pytest.raises(RuntimeError, match=GROUPS[0]), nginx(site, **STOCK):
        pass


@pytest.mark.parametrize("start", [haproxy, nginx])
def test_the_log_names_each_requests_group(site, start):
    def logged():
        lines = site.logged('"GET ') if start is haproxy else (site.folder / "access.log").read_text().splitlines()
        return [line.split()[-1].lower() for line in lines]

    groups = [*GROUPS[:2], "X25519", *ML_KEM[:1], *(ML_KEM_GROUPS if HAS_ML_KEM else [])]
    with start(site, CSIDH_TIMEOUT_MS=PATIENT["CSIDH_TIMEOUT_MS"]) as proxy:
        if start is haproxy and haproxy_version() < (2, 8):
            pytest.skip("HAProxy cannot log the group before 2.8")
        for count, group in enumerate(groups, 1):
            assert curl(proxy, "--curves", group, **PATIENT).stdout == PAGE
            wait_until(lambda count=count: len(logged()) == count, "the log line")
    assert logged() == [group.lower() for group in groups]


def test_stunnels_log_tells_a_classical_group_from_ours(site):
    with stunnel(site, CSIDH_TIMEOUT_MS=PATIENT["CSIDH_TIMEOUT_MS"]) as proxy:
        for group in ("X25519", GROUPS[0]):
            assert curl(proxy, "--curves", group, **PATIENT).stdout == PAGE
        assert re.findall(r"Peer temporary key: (.*),", proxy.log.read_text()) == ["X25519", "(null)"]


def test_a_reload_of_haproxy_takes_up_an_edited_socket_and_limit(site):
    with site.daemon("--suites", "ctidh-512", "--key-pool", "0", name="moved"), haproxy(site, **PATIENT) as proxy:
        assert alert_for(proxy.port) == ILLEGAL_PARAMETER
        config = site.folder / "haproxy.cfg"
        config.write_text(config.read_text().replace("csidhd.sock", "moved.sock").replace("SOURCE-200", "SOURCE-1"))
        proxy.reload(signal.SIGUSR2)
        shake_hands(proxy.port)
        with pytest.raises((ConnectionError, EOFError)):
            shake_hands(proxy.port)


def test_a_socket_in_haproxys_environment_outlasts_a_reload(site):
    with (
        site.daemon("--suites", "ctidh-512", "--key-pool", "0", name="other") as daemon,
        haproxy(site, **PATIENT, CSIDH_SOCKET=site.in_chroot(daemon.socket_path)) as proxy,
    ):
        proxy.reload(signal.SIGUSR2)
        shake_hands(proxy.port)
        assert daemon.native().call("GetStatus").encapsulations == 1
