"""Both ends of a link: edges that are clients of an origin, and a relay to a pool of daemons."""

import csv
import os
import re
import socket
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.credentials import Authority, write_secret
from support.daemon import Daemon
from support.environment import wait_until
from support.proxies import (
    PRIVILEGED,
    Proxy,
    Site,
    advice_for_ml_kem,
    haproxy,
    haproxy_version,
    nginx,
    open_site,
    running,
    stunnel,
)
from support.sockets import dial, free_port, read_to_end

Edits = Mapping[str, str]


def _towards(port: int, authority: Path, folder: str) -> dict[str, object]:
    return {"192.0.2.1:443": f"127.0.0.1:{port}", "origin.internal": "localhost", f"{folder}/origin-ca.crt": authority}


def haproxy_edge(
    site: Site, port: int, authority: Path, *, group: str = "", edits: Edits | None = None, **settings: str
) -> AbstractContextManager[Proxy]:
    """Its origin listens on `port`. `group` takes the place of the recipe's own."""
    sockets = {
        f"unix@/{name}": site.in_chroot(site.folder / name).replace("unix:", "unix@")
        for name in ("link.sock", "gate.sock")
    }
    text = site.install("haproxy/edge.cfg", _towards(port, authority, "/etc/haproxy"), edits or {}).read_text()
    if group:
        text = re.sub(r"(setenv HYBRID_GROUPS) .*", rf"\1 {group}", text)
    if haproxy_version() < (2, 9):
        chosen = {"x25519_csidh512": group or "x25519_csidh512"}
        insisting = {"#Groups": "Groups"} if "#setenv LINK_GROUPS" not in text else {}
        settings = {"OPENSSL_CONF": str(site.install("haproxy/edge-groups.cnf", chosen, insisting)), **settings}
    return haproxy(site, threads=1, edits=sockets, own_text=text, soft_limit="1024", **settings)


def nginx_edge(
    site: Site, port: int, authority: Path, *, edits: Edits | None = None, **settings: str
) -> AbstractContextManager[Proxy]:
    """With one worker, since each keeps connections of its own."""
    places = {**_towards(port, authority, "/etc/nginx"), "worker_processes 16": "worker_processes 1"}
    preferred = advice_for_ml_kem("nginx/edge.conf", "command Groups ")
    text = site.install("nginx/edge.conf", edits or {}, places, preferred).read_text()
    return nginx(site, edits={}, own_text=text, **{**site.server_environment("edge.cnf"), **settings})


def stunnel_edge(
    site: Site, port: int, authority: Path, *, edits: Edits | None = None, **settings: str
) -> AbstractContextManager[Proxy]:
    """Its clients speak plain HTTP."""
    places = {**_towards(port, authority, "/etc/stunnel"), "accept = 127.0.0.1:8443": "accept = 443"}
    preferred = advice_for_ml_kem("stunnel/edge.conf", "curves = ")
    text = site.install("stunnel/edge.conf", edits or {}, places, preferred).read_text()
    return stunnel(site, edits={}, own_text=text, **{**site.server_environment("edge.cnf"), **settings})


def connect(proxy: Proxy) -> ssl.SSLSocket:
    """An ordinary client."""
    context = ssl.create_default_context(cafile=proxy.site.authority)
    return context.wrap_socket(dial(proxy.address), server_hostname="localhost")


def request(client: socket.socket) -> socket.socket:
    """Its answer ends the connection."""
    client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
    return client


def ask(proxy: Proxy, plain: bool = False) -> socket.socket:
    return request(dial(proxy.address) if plain else connect(proxy))


def answer_to(client: socket.socket) -> bytes:
    with client:
        return read_to_end(client)


def answered(daemon: Daemon, call: str) -> int:
    """It must serve metrics."""
    try:
        return int(daemon.metric("csidhd_requests_total", call=call))
    except KeyError:
        return 0


def pool_daemon(site: Site, authority: Authority, flags: Sequence[str]) -> tuple[Daemon, str]:
    """One from fleet-csidhd.toml, for a `with` statement, and its address for a balancer's `server` line."""
    server, calls, checks = authority.issue("csidhd.internal"), free_port(), free_port()
    places = {
        "server.crt": server.cert,
        "/run/credentials/csidhd.service/server.key": server.key,
        "balancers-ca.crt": authority.cert,
        "0.0.0.0:50051": f"127.0.0.1:{calls}",
        "0.0.0.0:9464": f"127.0.0.1:{checks}",
    }
    config = site.install("haproxy/fleet-csidhd.toml", places).read_text()
    return Daemon(*flags, config=config, listen=False), f"127.0.0.1:{calls} port {checks}"


def server_stats(admin: Path, name: str) -> dict[str, str]:
    with dial(f"unix:{admin}") as connection:
        connection.sendall(b"show stat\n")
        rows = csv.DictReader(read_to_end(connection).decode().splitlines())
        return next(row for row in rows if row["svname"] == name)


@dataclass
class Pool:
    daemons: dict[str, Daemon]
    admin: Path

    def encapsulations(self) -> list[int]:
        return [answered(daemon, "Encapsulate") for daemon in self.daemons.values()]

    def await_status(self, name: str, status: str) -> None:
        wait_until(lambda: server_stats(self.admin, name)["status"] == status, f"{name} to be {status}")


@contextmanager
def relay(path: Path, *flags: str) -> Iterator[Pool]:
    """Listens at `path`, before two daemons with these flags."""
    with ExitStack() as stack:
        site = stack.enter_context(open_site())
        authority = Authority(site.folder / "pool")
        own = authority.issue("relay")
        pem = write_secret(site.folder / "relay.pem", own.cert.read_bytes() + own.key.read_bytes())
        pool = Pool({}, site.folder / "admin.sock")
        places: dict[str, object] = {
            "log /dev/log": "log unix@dev/log",
            "/var/lib/haproxy": site.folder,
            "/run/csidhd/relay-admin.sock": pool.admin,
            "/run/csidhd/pool.sock" + ("" if PRIVILEGED else " group haproxy"): path,
            "/etc/haproxy/balancer.pem": pem,
            "/etc/haproxy/daemons-ca.crt": authority.cert,
        }
        for number, name in enumerate(["first", "second"], 1):
            daemon, places[f"192.0.2.{number}:50051"] = pool_daemon(site, authority, flags)
            pool.daemons[name] = stack.enter_context(daemon)
        for daemon in pool.daemons.values():  # Side by side, since each waits out its delay.
            stack.callback(lambda each: each.process.terminate(), daemon)
        command = ["haproxy", "-db", "-n", "200", "-f", site.install("haproxy/relay.cfg", places)]
        stack.enter_context(running(site, 0, command, os.environ))
        wait_until(lambda: path.exists() and pool.admin.exists(), "the relay")
        yield pool
