"""Measures an edge's offload and a pool behind a relay, and prints each figure beside its target."""

import argparse
import math
import re
import socket
import ssl
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple

from figures import show
from support.clients import NativeClient
from support.daemon import Daemon
from support.environment import wait_until
from support.link import answer_to, connect, haproxy_edge, relay, request
from support.proxies import GROUPS, PAGE, Proxy, Site, haproxy, open_site
from support.sockets import http_get
from support.tls_client import Handshake

SETTINGS: dict[str, Any] = {"CSIDH_ON_FAILURE": "fail", "HANDSHAKES_PER_SOURCE": "1000000"}
BURST, GROUP, SUITE = 32, GROUPS[1], "ctidh-1024"
DEFAULT_TIMEOUT_MS = 3000


class Burst(NamedTuple):
    completed: int
    seconds: float
    lanes: float
    lone_actions: int
    x25519_ms: float
    idle_x25519_ms: float


def wait_for_keys(edge: Daemon, origin: Daemon) -> None:
    """Each end's own call starts the pool that it uses."""
    with edge.native() as near, origin.native() as far:
        public_key = near.call("GenerateKeyPair", suite=SUITE, from_pool=True).public_key
        far.call("Encapsulate", suite=SUITE, public_key=public_key)
        wait_until(lambda: all(each.call("GetStatus").pooled_keys >= BURST for each in (near, far)), "full pools")


def ordinary_ms(context: ssl.SSLContext, proxy: Proxy) -> float:
    time.sleep(0.02)
    start = time.perf_counter()
    with context.wrap_socket(socket.create_connection(("127.0.0.1", proxy.port)), server_hostname="localhost"):
        return 1000 * (time.perf_counter() - start)


def burst(site: Site, daemon: Daemon, origin: Proxy) -> Burst:
    """Through a new edge, which has no connection to use again."""
    context = ssl.create_default_context(cafile=site.authority)  # X25519, with ML-KEM from OpenSSL 3.5 on.
    with (
        haproxy_edge(site, origin.port, origin.site.authority, group=GROUP, **SETTINGS) as edge,
        daemon.native() as client,
        ThreadPoolExecutor(BURST) as threads,
    ):
        idle = statistics.median(ordinary_ms(context, edge) for _ in range(15))
        clients = [connect(edge) for _ in range(BURST)]
        times: list[float] = []
        before, start = client.call("GetStatus"), time.perf_counter()
        answers = [threads.submit(answer_to, asked) for asked in list(map(request, clients))]
        while not times or not all(answer.done() for answer in answers):
            times.append(ordinary_ms(context, edge))
        seconds, after = time.perf_counter() - start, client.call("GetStatus")
        handshakes = after.pool_hits + after.pool_misses - before.pool_hits - before.pool_misses
    singles = after.single_actions - before.single_actions
    lanes = (after.batched_actions - before.batched_actions) / max(1, after.batches - before.batches)
    pages = sum(answer.result().endswith(PAGE) for answer in answers)
    return Burst(min(pages, handshakes), seconds, lanes, singles, statistics.median(times), idle)


def longest_call_ms(daemon: Daemon) -> float:
    """The bound of the first bucket of its histogram that holds every call."""
    name = "csidhd_request_duration_seconds_bucket"
    bounds = sorted(set(re.findall(rf'{name}{{.*le="([^"]+)"', http_get(f"{daemon.metrics_url}/metrics"))), key=float)
    return 1000 * next(float(le) for le in bounds if daemon.metric(name, le=le) == daemon.metric(name, le="+Inf"))


def edge_bursts(rounds: int) -> None:
    print(f"An edge opens {BURST} connections at once in {GROUP}: medians of {rounds} bursts")
    print("  (Each end has one HAProxy thread, one worker and the default timeout. Both ends share this machine.)")
    flags = ["--suites", SUITE, "--workers", "1", "--key-pool", str(BURST), "--metrics", "127.0.0.1:0"]
    with ExitStack() as stack:
        near, far = (stack.enter_context(open_site()) for _ in range(2))
        daemons = [stack.enter_context(site.daemon(*flags)) for site in (near, far)]
        origin, bursts = stack.enter_context(haproxy(far, **SETTINGS)), []
        for _ in range(rounds):
            wait_for_keys(*daemons)
            bursts.append(burst(near, daemons[0], origin))
        longest = max(map(longest_call_ms, daemons))
    fewest, all_lanes = min(each.completed for each in bursts), [each.lanes for each in bursts]
    _, seconds, lanes, singles, x25519, idle = map(statistics.median, zip(*bursts, strict=True))
    show("completed, in the worst burst", f"{fewest} of {BURST}", "all", fewest == BURST)
    show("until the last page came", f"{seconds:.2f} s")
    show(
        "lanes filled in the edge's batches",
        f"{lanes:.1f} of 8 ({min(all_lanes):.1f} to {max(all_lanes):.1f})",
        "at least 6",
        lanes >= 6,
    )
    show("its actions that ran alone", f"{singles:.0f}")
    show("an X25519 handshake on the same thread", f"{x25519:.1f} ms", "under 10 ms", x25519 < 10)
    show("  before the burst", f"{idle:.1f} ms")
    # A daemon's deadline is nine tenths of the timeout.
    needed = math.ceil(min(longest, 1000 * max(each.seconds for each in bursts)) / 0.9)
    show("timeout_ms needed, at most", f"{needed}; the default is {DEFAULT_TIMEOUT_MS}")


def server_hello_ms(proxy: Proxy) -> float:
    with Handshake(proxy.port, late=True) as handshake:
        start = time.perf_counter()
        handshake.send_hello()
        handshake.server_share()
        return 1000 * (time.perf_counter() - start)


def status_ms(site: Site) -> float:
    """A call with no group action, whose own variation would hide the relay."""
    times = []
    with NativeClient(f"unix:{site.socket}") as client:
        for _ in range(101):
            start = time.perf_counter()
            client.call("GetStatus")
            times.append(1000 * (time.perf_counter() - start))
            time.sleep(0.005)
    return statistics.median(times)


def pool(seconds: float) -> None:
    flags = ["--suites", "ctidh-512", "--workers", "1", "--key-pool", "0"]
    with ExitStack() as stack:
        remote, local = (stack.enter_context(open_site()) for _ in range(2))
        daemons = stack.enter_context(relay(remote.socket, *flags))
        stack.enter_context(local.daemon(*flags))
        relayed, direct = (stack.enter_context(haproxy(site, **SETTINGS)) for site in (remote, local))

        print(f"Light load in {GROUPS[0]}: from the ClientHello to the ServerHello, with and without the relay")
        pairs, end = [], time.monotonic() + seconds
        while time.monotonic() < end:
            pairs.append((server_hello_ms(relayed), server_hello_ms(direct)))
        added = statistics.median(one - other for one, other in pairs)
        show("median without it", f"{statistics.median(other for _, other in pairs):.2f} ms")
        show("median that it adds", f"{added:.2f} ms, of {len(pairs)} pairs", "under 3 ms", added < 3)
        show("median that it adds to a status call", f"{status_ms(remote) - status_ms(local):.2f} ms")

        print("Two daemons behind the relay, with 16 handshakes in flight")
        before, end = daemons.encapsulations(), time.monotonic() + seconds

        def repeat(_: int) -> None:
            while time.monotonic() < end:
                server_hello_ms(relayed)

        with ThreadPoolExecutor(16) as threads:
            list(threads.map(repeat, range(16)))
        first, second = (now - then for now, then in zip(daemons.encapsulations(), before, strict=True))
        share = first / (first + second)
        figure = f"{share:.0%} and {1 - share:.0%} of {first + second}"
        show("their shares of the work", figure, "40 to 60%", 0.4 <= share <= 0.6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bursts", type=int, default=9, help="how many bursts the edge opens (default 9)")
    parser.add_argument("--seconds", type=float, default=12, help="how long each load on the pool lasts (default 12)")
    options = parser.parse_args()
    edge_bursts(options.bursts)
    pool(options.seconds)


if __name__ == "__main__":
    main()
