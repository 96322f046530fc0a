"""Overloads both ends of a link, and one worker behind HAProxy, and prints what is still answered beside its target."""

import argparse
import asyncio
import os
import random
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from figures import show
from support.command_line import load, load_in_background, results_of
from support.daemon import Daemon
from support.environment import wait_until
from support.proxies import MODULES, Proxy, Site, haproxy, open_site, running
from support.sockets import free_port
from support.vectors import derive_request, vectors

QUICK, SLOW = "x25519_csidh512", "x25519_csidh2048"
MULTIPLES = (1, 2, 5, 10)

LINK = "x25519_csidh1024"
LINK_OPENSSL = f"""
openssl_conf = start
[start]
providers = providers
ssl_conf = tls
[providers]
default = default_provider
csidh = csidh_provider
[default_provider]
activate = 1
[csidh_provider]
module = {MODULES}/csidh.so
activate = 1
[tls]
system_default = every_connection
[every_connection]
MinProtocol = TLSv1.3
Groups = {LINK}
"""
LINK_HAPROXY = """
global
    nbthread 1
    maxconn 2000
    maxpipes 2000
    ssl-mode-async
listen link
    mode http
    option httpclose
    timeout connect 5s
    timeout client 60s
    timeout server 60s
"""


def handshakes(proxy: Proxy, group: str, seconds: float) -> list[object]:
    flags: list[object] = ["--connect", proxy.address, "--provider", MODULES / "csidh.so", "--group", group]
    return [*flags, "--reuse-share", "--duration", seconds, "--timeout-ms", 30_000]


def actions(daemon: Daemon) -> float:
    """Those that are done, but for the keys that the pool still holds."""
    return daemon.metric("csidhd_actions_total") - daemon.metric("csidhd_pool_keys")


def sweep(daemon: Daemon, proxy: Proxy, capacity: float, seconds: float, repeats: int) -> None:
    print(f"{QUICK} at multiples of {capacity:.0f} a second; the median of {repeats} interleaved runs")
    rates: dict[int, list[float]] = {multiple: [] for multiple in MULTIPLES}
    useful: dict[int, list[float]] = {multiple: [] for multiple in MULTIPLES}
    for multiple in MULTIPLES * repeats:
        before = actions(daemon)
        results = load(*handshakes(proxy, QUICK, seconds), "--rate", multiple * capacity, "--poisson")
        spent = actions(daemon) - before
        rates[multiple].append(results["per_second"])
        # csidh-load makes one more handshake before it begins to count.
        useful[multiple].append(2 * (results["completed"] + 1) / spent)
    peak = max(statistics.median(each) for each in rates.values())
    for multiple in MULTIPLES:
        rate, share = statistics.median(rates[multiple]), statistics.median(useful[multiple])
        figure = f"{rate:.1f} a second, {rate / peak:.0%} of the peak"
        show(f"{multiple}×: answered", figure, "above 85%", rate / peak > 0.85)
        show("    actions that ended in an answer", f"{share:.0%}", "at least 90%", share >= 0.9)


def two_groups(proxy: Proxy, capacities: dict[str, float], seconds: float) -> None:
    print("Both groups at once, each offered five times what the worker could do for it alone")
    with ExitStack() as stack:
        loads = {
            group: stack.enter_context(load_in_background(*handshakes(proxy, group, seconds), "--rate", 5 * capacity))
            for group, capacity in capacities.items()
        }
        for group, process in loads.items():
            rate = results_of(process)["per_second"]
            share = rate / (capacities[group] / 2)
            show(group, f"{rate:.2f} a second, {share:.0%} of its half", "at least 80%", share >= 0.8)


def calls(daemon: Daemon, suite: str, seconds: float) -> list[object]:
    return ["--connect", daemon.tcp_address, "--suite", suite, "--duration", seconds]


def long_beside_short(daemon: Daemon, slow_capacity: float, seconds: float) -> None:
    print("ctidh-2048 with deadlines, beside a busy caller of ctidh-512")
    batch_ms = 4000 / slow_capacity
    with load_in_background(*calls(daemon, "ctidh-512", seconds + 2 * batch_ms / 1000), "--concurrency", 32):
        offer = ["--rate", 4 * slow_capacity, "--poisson", "--timeout-ms", round(3 * batch_ms)]
        results = load(*calls(daemon, "ctidh-2048", seconds), *offer)
    errors: list[Any] = results["stages"][0]["errors"]
    late = sum(error["count"] for error in errors if error["kind"].startswith("DEADLINE_EXCEEDED"))
    show("answered, and admitted but late", f"{results['completed']}, {late}", "none late", late == 0)


@contextmanager
def bad_keys(daemon: Daemon) -> Iterator[None]:
    """From the unix socket, which is another client than TCP."""
    ordinary_curve = vectors("ctidh-512").refused_public_keys[-1].public_key
    requests = [{**derive_request("ctidh-512"), "peer_public_key": ordinary_curve}] * 256
    over = threading.Event()

    def flood() -> None:
        with daemon.native() as client:
            sent = client.send("DeriveBatch", requests=requests)
            while not over.is_set():
                sent, last = client.send("DeriveBatch", requests=requests), sent
                client.result(last)

    thread = threading.Thread(target=flood)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def beside_bad_keys(daemon: Daemon, seconds: float, repeats: int) -> None:
    print("32 calls in flight, beside another client's flood of invalid keys")
    honest = [*calls(daemon, "ctidh-512", seconds), "--concurrency", 32]
    shares = []
    for _ in range(repeats):
        alone = load(*honest)["per_second"]
        with bad_keys(daemon):
            shares.append(load(*honest)["per_second"] / (alone / 2))
    share = statistics.median(shares)
    show("its rate", f"{share:.0%} of its half", "at least 80%", share >= 0.8)


def pin_worker(daemon: Daemon, core: int) -> None:
    for thread in Path(f"/proc/{daemon.process.pid}/task").iterdir():
        if "worker" in (thread / "comm").read_text():
            os.sched_setaffinity(int(thread.name), [core])


@contextmanager
def end_of_link(site: Site, core: int, rules: str) -> Iterator[tuple[Daemon, Proxy]]:
    """A daemon with one worker, and an HAProxy with one thread, whose `rules` may name its {port}."""
    port = free_port()
    (site.folder / "openssl.cnf").write_text(LINK_OPENSSL)
    (site.folder / "link.cfg").write_text(LINK_HAPROXY + rules.format(port=port))
    with site.daemon("--workers", "1", "--metrics", "127.0.0.1:0") as daemon:
        pin_worker(daemon, core)
        settings = {"OPENSSL_CONF": "openssl.cnf", "CSIDH_SOCKET": daemon.address, "CSIDH_ON_FAILURE": "fail"}
        with running(site, port, ["haproxy", "-db", "-f", "link.cfg"], os.environ | settings) as proxy:
            yield daemon, proxy


async def pages_served(port: int, rate: float, seconds: float) -> int:
    """Of requests that are sent at random times, each on a new connection."""

    async def fetch(delay: float) -> bool:
        await asyncio.sleep(delay)
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            with closing(writer):
                writer.write(b"GET / HTTP/1.0\r\n\r\n")
                return b" 200 " in await reader.readline()
        except (ConnectionResetError, TimeoutError):  # The edge's backlog of connections overflowed.
            return False

    return sum(await asyncio.gather(*(fetch(random.uniform(0, seconds)) for _ in range(round(rate * seconds)))))


def both_ends(cores: list[int], seconds: float, repeats: int) -> None:
    print(f"An edge and its origin on {LINK}, offered seven times their capacity; the median of {repeats} runs")
    with ExitStack() as stack:
        far, near = (stack.enter_context(open_site()) for _ in range(2))
        rules = f"bind 127.0.0.1:{{port}} ssl crt {far.certificate}\nhttp-request return status 200\n"
        origin_daemon, origin = stack.enter_context(end_of_link(far, cores[-1], rules))
        rules = f"bind 127.0.0.1:{{port}}\nserver origin {origin.address} ssl verify required ca-file {far.authority}\n"
        edge_daemon, edge = stack.enter_context(end_of_link(near, cores[0], rules))
        capacity = load(*handshakes(origin, LINK, seconds / 3), "--concurrency", 16)["per_second"]
        rates, shares = [], []
        for _ in range(repeats):
            before, begun = actions(edge_daemon) + actions(origin_daemon), time.monotonic()
            served = asyncio.run(pages_served(edge.port, 7 * capacity, seconds))
            rates.append(served / (time.monotonic() - begun))
            wait_until(lambda: not any(each.metric("csidhd_queue_depth") for each in (edge_daemon, origin_daemon)))
            shares.append(4 * served / (actions(edge_daemon) + actions(origin_daemon) - before))
    share = statistics.median(shares)
    show("served a second, and the origin's capacity", f"{statistics.median(rates):.1f}, {capacity:.1f}")
    show("actions that ended in a served request", f"{share:.0%}", "at least 85%", share >= 0.85)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="scales the length of every run (default 6)")
    parser.add_argument("--repeats", type=int, default=3, help="of each short run (default 3)")
    parser.add_argument("--only-link", action="store_true", help="run only the case with both ends of a link")
    options = parser.parse_args()
    both_ends(sorted(os.sched_getaffinity(0)), 5 * options.seconds, options.repeats)
    if options.only_link:
        return
    *others, own_core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others or [own_core])
    with open_site() as site:
        daemon = site.daemon("--workers", "1", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0")
        with daemon, haproxy(site, HANDSHAKES_PER_SOURCE="1000000", CSIDH_ON_FAILURE="fail") as proxy:
            pin_worker(daemon, own_core)
            print(f"One {daemon.native().call('GetStatus').backend} worker, on a core of its own")
            capacities = {
                group: load(*handshakes(proxy, group, scale * options.seconds), "--concurrency", 8)["per_second"]
                for group, scale in ((QUICK, 1), (SLOW, 4))
            }
            sweep(daemon, proxy, capacities[QUICK], options.seconds, options.repeats)
            two_groups(proxy, capacities, 7 * options.seconds)
            long_beside_short(daemon, capacities[SLOW], 5 * options.seconds)
            beside_bad_keys(daemon, options.seconds / 2, options.repeats)


if __name__ == "__main__":
    main()
