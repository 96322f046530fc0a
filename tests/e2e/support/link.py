"""Both ends of a link, from ordinary files and the lines of `csidhctl setup`, and a relay to a pool of daemons."""

import csv
import os
import re
import socket
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.command_line import output_of
from support.credentials import Authority, write_secret
from support.daemon import Daemon
from support.environment import wait_until
from support.proxies import (
    HAS_ML_KEM,
    MODULES,
    NGINX_PATHS,
    PRIVILEGED,
    Proxy,
    Site,
    haproxy,
    nginx,
    open_site,
    running,
    stunnel,
)
from support.sockets import dial, free_port, read_to_end

EPOCH_GROUP = "x25519mlkem768_csidh4096_epoch" if HAS_ML_KEM else "x25519_csidh4096_epoch"
LINK_FLAGS = ("--suites", "ctidh-4096", "--workers", "1", "--key-pool", "0")

# In place of a group: the same files without our lines.
PLAIN = "plain"

Starter = Callable[..., AbstractContextManager[Proxy]]

# Each {words} stands for the block of `setup` whose comment has them. Every proxy runs as one user, and so is one
# caller to its daemon: each caller's first epoch costs seconds.
_HAPROXY = """
global
    log /dev/log local0
    chroot /var/lib/haproxy
    user haproxy
    group haproxy
    maxconn 1000
    stats socket unix@admin.sock
    {`global`}
defaults
    mode http
    log global
    option httplog
    option redispatch 1
    timeout connect 120s
    timeout client 120s
    timeout server 120s
"""
_NGINX = f"""
user haproxy;
{{top of nginx.conf}}
pid /run/nginx.pid;
events {{}}
http {{
    {NGINX_PATHS}
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate /etc/nginx/site.pem;
    ssl_certificate_key /etc/nginx/site.pem;
    %s
}}
"""
_STUNNEL = "foreground = yes\nsyslog = no\nsetuid = haproxy\nsetgid = haproxy\n[public]\naccept = 443\n"
_COPY = "\n# the copy\n"  # Before and after what only a link has.
_APPLICATION = "location / { proxy_pass http://127.0.0.1:8080; }"
_SERVICE = "connect = 127.0.0.1:8080\ncert = /etc/stunnel/site.pem\n"

ORIGINS: dict[Starter, str] = {
    haproxy: f"""{_HAPROXY}
listen site
    {{`frontend`}}
    bind :443 ssl crt /etc/haproxy/site.pem
    server application 127.0.0.1:8080
""",
    nginx: _NGINX
    % f"server {{ listen 443 ssl; {_APPLICATION} }}{_COPY}server {{ {{copy of}}\n{_APPLICATION} }}{_COPY}",
    stunnel: f"{_STUNNEL}{_SERVICE}{_COPY}[link]\n{{copy of}}\n{_SERVICE}{_COPY}",
}
EDGES: dict[Starter, str] = {
    haproxy: f"""{_HAPROXY}
frontend clients
    bind :443 ssl crt /etc/haproxy/site.pem
    default_backend origins
backend origins
    http-reuse always
    default-server ssl verify required ca-file AUTHORITY sni str(localhost)
    server origin ORIGIN {{`server` line}}
""",
    nginx: _NGINX
    % """proxy_ssl_verify on;
    proxy_ssl_trusted_certificate AUTHORITY;
    proxy_ssl_name localhost;
    server {
        listen 443 ssl;
        location / {
            {`location`}
            proxy_pass https://ORIGIN;
        }
    }""",
    stunnel: f"{_STUNNEL}client = yes\nconnect = ORIGIN\nverifyChain = yes\nCAfile = AUTHORITY\n{{In the service}}\n",
}


def blocks_of(printed: str) -> dict[str, str]:
    """The lines of each block of `setup`, by its comment."""
    return dict(re.findall(r"(?m)^((?:# .*\n)+)((?:(?!# ).+\n)*)", printed))


def block(blocks: Mapping[str, str], words: str) -> str:
    return "".join(lines for comment, lines in blocks.items() if words in comment).strip()


def _start(
    start: Starter,
    site: Site,
    role: str,
    text: str,
    places: Mapping[str, str],
    *,
    group: str = "",
    flags: Sequence[str] = (),
    edits: Mapping[str, str] | None = None,
    **settings: str,
) -> AbstractContextManager[Proxy]:
    """`edits` are for the proxy's file and OpenSSL's, once they are merged. `settings` win over printed ones."""
    socket = site.in_chroot(site.socket) if start is haproxy else f"unix:{site.socket}"
    command = ["setup", start.__name__, role, "--provider", MODULES / "csidh.so", "--connect", socket, *flags]
    printed = output_of("csidhctl", *command, *(["--group", group] if group not in ("", PLAIN) else [])).decode()
    blocks = {} if group == PLAIN else blocks_of(printed)
    text = re.sub(r"\{([\w`][^{}]*)\}", lambda words: block(blocks, words[1]), text)
    # This machine's own policy stays out of the tests.
    (system_file := site.folder / "system.cnf").touch()
    openssl_file = re.sub(r"\.include .*", f".include {system_file}", block(blocks, "As /etc/csidhd/openssl.cnf"))
    overridden = {f"setenv {name} ": "#" for name in settings}
    assert all(old in text + openssl_file for old in edits or {}), edits
    changes = (edits or {}, places, overridden)
    path = site.install(f"{role}.cnf", *changes, own_text=f"{openssl_file}\n")
    text = site.install(f"{role}.merged", *changes, own_text=text).read_text()
    return start(site, own_text=text, **{"OPENSSL_CONF": str(path), **settings})


@dataclass
class Origin:
    """Its proxy also has an ordinary port."""

    proxy: Proxy
    port: int

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"


@contextmanager
def origin_of(start: Starter, site: Site, **options: Any) -> Iterator[Origin]:
    port = free_port()
    places = {f"{words}8443": f"{words.rstrip(':')}127.0.0.1:{port}" for words in ("bind :", "listen ", "accept = ")}
    is_plain = options.get("group") == PLAIN
    text = "".join(ORIGINS[start].split(_COPY)[:: 2 if is_plain else 1])
    with _start(start, site, "origin", text, {**places, "port 8443": f"port {port}"}, **options) as proxy:
        yield Origin(proxy, proxy.port if is_plain else port)


def edge_of(
    start: Starter, site: Site, port: int, authority: Path, text: str = "", **options: Any
) -> AbstractContextManager[Proxy]:
    """Its origin listens on `port`. stunnel's clients speak plain HTTP."""
    places = {"ORIGIN": f"127.0.0.1:{port}", "AUTHORITY": str(authority)}
    return _start(start, site, "edge", text or EDGES[start], places, **options)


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


def fetch(edge: Proxy) -> bytes:
    """Empty if the edge hangs up. stunnel can do so before the request is sent, or even before `connect` returns."""
    try:
        return answer_to(ask(edge, plain=edge.log.stem == "stunnel4"))
    except (ConnectionResetError, BrokenPipeError):
        return b""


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
