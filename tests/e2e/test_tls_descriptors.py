"""HAProxy aborts on a descriptor beyond its table. Whatever its numbers, a crowd of handshakes must not cause that."""

import re
import signal
from contextlib import ExitStack

import pytest
from support.environment import ROOT, wait_until
from support.paused_handshakes import listener_at
from support.proxies import PATIENT, haproxy
from support.sockets import free_port
from support.tls_client import Alert, Handshake, shake_hands, source_address

CLIENTS = 200
TLS = "ssl crt /etc/haproxy/site.pem curves x25519_csidh512"
SMALL = {"maxconn 5000": "maxconn 100"}
ROOM = "\n".join(re.findall(r".*MAX_DESCRIPTORS.*", (ROOT / "config/haproxy/haproxy.cfg").read_text()))


def merged(room):
    """An operator's own file, which has no gate."""
    return f"""
global
    log /dev/log local0
    maxconn 100
    {room}
    ssl-provider-path /usr/local/lib/ossl-modules
    ssl-provider default
    ssl-provider csidh
    ssl-mode-async
listen tls
    mode http
    log global
    option httplog
    backlog {CLIENTS}
    bind :443 {TLS}
    server local 127.0.0.1:8080
"""


def refused_of_a_crowd(proxy, admitted, port=None):
    """No daemon answers while the crowd is there. Counts among the first clients, whom HAProxy's limits admit."""
    port, workers = port or proxy.port, proxy.workers()
    with listener_at(proxy.site.socket), ExitStack() as stack:
        clients = []

        def all_are_paused_or_refused():
            assert proxy.workers() == workers, proxy.log.read_text()
            return proxy.paused() + sum(client.has_answer() for client in clients) >= len(clients)

        for number in range(CLIENTS):
            clients.append(Handshake(port, source=source_address(number)))
            stack.callback(clients[-1].reset)
            if len(clients) == admitted:
                wait_until(all_are_paused_or_refused, "HAProxy to fill")
                refused = sum(client.has_answer() for client in clients)
    proxy.wait_for_rest()
    with proxy.site.daemon("--suites", "ctidh-512", "--key-pool", "0", "--workers", "1"):
        shake_hands(port)
    assert proxy.workers() == workers
    return refused


@pytest.mark.parametrize(
    ("edits", "admitted"),
    [(SMALL, 50), ({"maxconn 5000": "maxconn 300", "maxconn 2000": "maxconn 150"}, 150)],
)
def test_the_recipe_with_other_numbers(site, edits, admitted):
    with haproxy(site, edits=edits, soft_limit="1024", **PATIENT) as proxy:
        assert refused_of_a_crowd(proxy, admitted) == 0


def test_the_recipe_with_another_frontend(site):
    port = free_port()
    added = f"frontend other\n mode http\n bind 127.0.0.1:{port} {TLS}\n default_backend application\n"
    edits = {**SMALL, "\nbackend application": f"\n{added}backend application"}
    with haproxy(site, edits=edits, soft_limit="1024", **PATIENT) as proxy:
        assert refused_of_a_crowd(proxy, 100, port) == 0


@pytest.mark.parametrize("descriptors", [3000, 40])
def test_our_lines_in_a_plain_file(site, descriptors):
    text, socket = merged(ROOM.replace("3000", str(descriptors))), f"unix:{site.socket}"
    with haproxy(site, own_text=text, soft_limit="1024", **PATIENT, CSIDH_SOCKET=socket) as proxy:
        assert (refused_of_a_crowd(proxy, 100) > 0) == (descriptors < 100)


@pytest.mark.parametrize("reloaded", [False, True])
def test_the_drop_ins_limit_alone_keeps_haproxy_alive(site, reloaded):
    (limit,) = re.findall(r"LimitNOFILE=(\d+):", (ROOT / "config/haproxy/systemd.conf").read_text())
    with haproxy(site, own_text=merged(""), soft_limit=limit, **PATIENT, CSIDH_SOCKET=f"unix:{site.socket}") as proxy:
        if reloaded:
            proxy.reload(signal.SIGUSR2)
            proxy.note_rest()
        refused_of_a_crowd(proxy, 90)


def test_handshakes_that_outlive_their_clients_still_count(site):
    scaled_down = {"maxconn 5000": "maxconn 70", "maxconn 2000": "maxconn 20"}
    with haproxy(site, edits=scaled_down, **PATIENT) as proxy, ExitStack() as stack:
        with listener_at(site.socket):
            for count in range(1, 21):
                with Handshake(proxy.port) as vanishing:
                    wait_until(lambda count=count: proxy.paused() == count, "the handshake to pause")
                    vanishing.reset()
            wait_until(lambda: proxy.connections() == 0, "the gate to empty")
            waiting = [stack.enter_context(Handshake(proxy.port)) for _ in range(30)]
            wait_until(lambda: proxy.connections() == 20, "the gate to fill")
            assert proxy.paused() == 20
            assert proxy.descriptors() <= 2 * 70
        for handshake in waiting:
            with handshake, pytest.raises(Alert):
                handshake.verify()
