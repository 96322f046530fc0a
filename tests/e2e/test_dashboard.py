"""The live dashboard, in headless Chromium."""

import math
import re
import signal

import pytest
from playwright.sync_api import expect
from support.command_line import load_in_background
from support.environment import PATIENCE, wait_until
from support.epochs import handshake
from support.sockets import free_port
from support.steady_load import overload, steady_load

SUITE = "ctidh-511"
FLAGS = ("--suites", SUITE, "--workers", "1", "--key-pool", "2")
MARKUP = "<img src=x onerror=\"document.title='broken'\">"
POSITIVE = r"[\d,.]*[1-9][\d,.]*"

expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        page.set_default_timeout(1000 * PATIENCE)
        page.complaints, page.fetched = [], []
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("request", lambda request: page.fetched.append(request.url))
        yield page


def lines_of(page, chart):
    script = "id => Chart.getChart(id).data.datasets.map(set => [set.label, set.data.map(at => at.y ?? at)])"
    return dict(page.evaluate(script, f"{chart}-chart"))


def durations(suite, buckets):
    total = max(buckets.values())
    series = {f'bucket{{suite="{suite}",le="{bound}"}}': count for bound, count in (buckets | {"+Inf": total}).items()}
    return {
        f"request_duration_seconds_{name}": n for name, n in (series | {f'count{{suite="{suite}"}}': total}).items()
    }


def colours_of(page, chart):
    script = "id => Chart.getChart(id).data.datasets.map(set => [set.label, set.borderColor])"
    return dict(page.evaluate(script, f"{chart}-chart"))


def contrast(element):
    """Of its text on the page's background, as WCAG defines it."""
    script = """element => {
        const channels = (text) => text.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255);
        let opacity = 1;
        for (let at = element; at; at = at.parentElement) opacity *= getComputedStyle(at).opacity;
        const page = channels(getComputedStyle(document.body).backgroundColor);
        return [page, channels(getComputedStyle(element).color).map((c, i) => opacity * c + (1 - opacity) * page[i])];
    }"""

    def luminance(colour):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    dark, light = sorted(map(luminance, element.evaluate(script)))
    return light / dark


def test_it_shows_a_real_load_and_then_the_daemons_own_totals(start_daemon, page):
    daemon = start_daemon(*FLAGS, metrics=True)
    client = daemon.native()
    status = client.call("GetStatus")
    page.goto(daemon.metrics_url)
    expect(page.locator("#state")).to_have_text("Ready")
    expect(page.locator("#facts dd")).to_contain_text([status.backend, status.io, "1", status.version])

    with steady_load(daemon, SUITE):
        for tile, text in {
            "rate": POSITIVE,
            "median": POSITIVE + " m?s",
            "queue": POSITIVE,
            "refusals": POSITIVE,
        }.items():
            expect(page.locator(f"#{tile}")).to_have_text(re.compile(f"^{text}$"))
        expect(page.locator("#busy")).to_have_text(re.compile(r"^([6-9]\d|100) %$"))
        if status.backend != "portable":
            expect(page.locator("#lanes")).to_have_text(re.compile(r"^[2-8](\.\d)? of 8$"))
        assert any(rate > 0 for rate in lines_of(page, "actions")[SUITE])
        assert list(lines_of(page, "latency")) == [SUITE]
        assert list(lines_of(page, "refusals")) == ["BASE_CURVE"]

    expect(page.locator("#suites td").last).to_have_text("2")
    expect(page.locator("#queue")).to_have_text("0")
    status = client.call("GetStatus")
    answers = int(daemon.metric("csidhd_requests_total", suite=SUITE, result="OK"))
    totals = [answers, status.batched_actions, status.single_actions, status.pool_hits, status.pool_misses, 2]
    expect(page.locator("#suites td")).to_have_text([SUITE, *(f"{total:,}" for total in totals)])
    for _ in range(3):
        handshake(client, client)
    expect(page.locator("#epochs tr", has_text="from memory").locator("td + td")).to_have_text(["4", "2"])
    expect(page.locator("#epochs tr", has_text="Waits").locator("td + td")).to_have_text(["2", "1"])
    assert lines_of(page, "epochs")["server, from memory"][-1] > 0
    assert page.complaints == []
    assert all(url.startswith(daemon.metrics_url) for url in page.fetched)


def test_its_arithmetic_and_that_markup_stays_text(daemon, page):
    label = MARKUP.replace('"', '\\"')
    seconds = iter(range(1, 10_000))

    def metrics(route):
        now = next(seconds)
        samples = {
            f'info{{backend="{label}",io="{label}",version="{label}"}}': 1,
            "ready": 0,
            "uptime_seconds": now,
            "workers": 4,
            'worker_busy_seconds_total{work="requests"}': 3 * now,
            **durations("quick", {"0.001": 0, "0.1": 100 * now, "0.2": 200 * now, "4": 200 * now, "5": 200 * now}),
            **durations("slow", {"0.001": 0, "0.1": 0, "0.2": 0, "4": 0, "5": now}),
            'pool_keys{suite="quick"}': 0,
            'pool_keys{suite="slow"}': 0,
            f'actions_total{{suite="{label}",path="batched"}}': 250 * now,
            "batch_lanes_count": 20 * now,
            "batch_lanes_sum": 150 * now,
            'batch_lanes_bucket{le="7"}': 10 * now,
            'batch_lanes_bucket{le="8"}': 20 * now,
            'batch_lanes_bucket{le="+Inf"}': 20 * now,
            "queue_depth": 1234,
            f'refusals_total{{reason="{label}"}}': 5 * now,
            f'pool_keys{{suite="{label}"}}': 3,
        }
        route.fulfill(body="".join(f"csidhd_{name} {value}\n" for name, value in samples.items()))

    page.route("**/metrics", metrics)
    page.goto(daemon.metrics_url)
    expect(page.locator("#tiles dt + dd")).to_have_text(["201", "4.5 s", "7.5 of 8", "75 %", "1,234", "5"])
    expect(page.locator("#median-note")).to_have_text("slow")
    each_suite = ["quick", "200", "100 ms", "198 ms", "200 ms", "slow", "1", "4.5 s", "–", "≥ 5 s"]
    expect(page.locator("#latencies td")).to_have_text(each_suite)
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.locator(".scrolls:has(#latencies)").evaluate("(box) => box.scrollWidth == box.clientWidth")
    assert {suite: line[-1] for suite, line in lines_of(page, "latency").items()} == {"quick": 100, "slow": 4500}
    expect(page.locator("#lanes-note")).to_have_text("60 % of actions batched")
    expect(page.locator("#state")).to_have_text("Shutting down")
    seven, eight = lines_of(page, "lanes")["batches"]
    assert seven == eight > 0

    expect(page.locator("#backend")).to_have_text(MARKUP)
    expect(page.locator("#suites tr").last.locator("td").first).to_have_text(MARKUP)
    assert lines_of(page, "refusals")[MARKUP][-1] == 5
    assert page.locator("img").count() == 0
    assert page.complaints == []


def test_it_says_when_the_daemon_is_unreachable_and_recovers(start_daemon, page):
    daemon = start_daemon(*FLAGS, "--metrics", f"127.0.0.1:{free_port()}")
    page.goto(daemon.metrics_url)
    for how in ("hung", "gone"):
        expect(page.locator("#state")).to_have_text("Ready")
        expect(page.get_by_role("alert")).to_be_hidden()
        daemon.process.send_signal(signal.SIGSTOP) if how == "hung" else daemon.stop()
        expect(page.get_by_role("alert")).to_contain_text("The daemon is unreachable. The figures below are from")
        page.emulate_media(color_scheme="dark" if how == "hung" else "light")
        assert min(contrast(page.locator(name)) for name in ("#rate", "#rate-note", "#uptime")) >= 4.5
        daemon.process.send_signal(signal.SIGCONT) if how == "hung" else daemon.start()
    expect(page.locator("#state")).to_have_text("Ready")
    expect(page.locator("#rate")).to_have_text("0")
    assert all(text.startswith("Failed to load resource") for text in page.complaints)


def test_a_page_opened_late_shows_an_overload_and_its_reasons(start_daemon, page):
    daemon = start_daemon(*FLAGS, metrics=True)
    with overload(daemon, SUITE):
        page.goto(daemon.metrics_url)
        expect(page.locator("#state")).to_have_text("Overloaded")
        expect(page.locator("#state")).to_have_css("color", "rgb(185, 35, 35)")
        expect(page.get_by_role("alert")).to_contain_text("by their deadlines (WOULD_MISS_DEADLINE)")
    expect(page.locator("#state")).to_have_text("Ready")
    page.reload()
    refused = int(daemon.metric("csidhd_refusals_total", reason="WOULD_MISS_DEADLINE"))
    expect(page.locator("#reasons tr").first.locator("td")).to_contain_text(["WOULD_MISS_DEADLINE", f"{refused:,}"])
    assert page.complaints == []


def test_it_says_why_calls_fail_that_no_daemon_could_answer_in_time(start_daemon, page):
    daemon = start_daemon(*FLAGS, metrics=True)
    page.goto(daemon.metrics_url)
    flags = ["--suite", SUITE, "--rate", 4, "--timeout-ms", 2, "--duration", 1000]
    with load_in_background("--connect", daemon.address, *flags):
        expect(page.locator("#state")).to_have_text("Calls fail")
        expect(page.get_by_role("alert")).to_contain_text(f"Most calls for {SUITE} fail")
        expect(page.get_by_role("alert")).to_contain_text("DEADLINE_PASSED: their deadlines are shorter")


def test_percentiles_are_within_a_fifth_at_any_latency(daemon, page):
    """The page's own arithmetic on the daemon's own buckets, with every call taking the same time."""
    page.goto(daemon.metrics_url)
    script = """async () => {
        const { Samples } = await import("./samples.js");
        const live = Samples.parse(await (await fetch("metrics")).text());
        const bounds = live.select("queue_wait_seconds_bucket").map(({ labels }) => labels.le);
        const ratios = [];
        for (let time = 0.00101; time < 300; time *= 1.02) {
            const lines = bounds.map((le) => `csidhd_t_bucket{le="${le}"} ${Number(le) < time ? 0 : 100}`);
            const samples = Samples.parse([...lines, "csidhd_t_count 100"].join("\\n"));
            ratios.push(...[0.5, 0.99].map((share) => samples.quantile("t", share) / time));
        }
        return [bounds, Math.min(...ratios), Math.max(...ratios)];
    }"""
    bounds, least, most = page.evaluate(script)
    assert 0.8 < least < most < 1.2
    first_release = "0.001 0.0025 0.005 0.01 0.015 0.02 0.03 0.05 0.075 0.1 0.15 0.2 0.3 0.5 0.75 1 1.5 2 3 5 10 30 60"
    assert set(map(float, first_release.split())) <= set(map(float, bounds))


def test_time_asleep_is_a_gap_and_every_suite_has_its_colour(daemon, page):
    clock = {"now": 0}

    def metrics(route):
        clock["now"] += 1
        # The last suite is the first to have actions.
        lines = [f'actions_total{{suite="{n}"}} {clock["now"] * (n == 15 or clock["now"] > 40)}' for n in range(16)]
        lines += [f'pool_keys{{suite="{n}"}} 1' for n in range(16)]
        lines += [f"{name} {clock['now']}" for name in ("uptime_seconds", "ready", "queue_depth")]
        route.fulfill(body="".join(f"csidhd_{line}\n" for line in ['info{backend="b"} 1', *lines]))

    page.route("**/metrics", metrics)
    page.goto(daemon.metrics_url)
    wait_until(lambda: lines_of(page, "actions"))
    clock["now"] += 40
    depths = wait_until(lambda: (line := lines_of(page, "queue")["jobs"])[-1] > 41 and line)
    rates = lines_of(page, "actions")["15"]
    assert [math.isnan(depth) for depth in depths].count(True) == 1
    assert {rate for rate in rates if not math.isnan(rate)} == {1}
    assert colours_of(page, "actions")["15"] == colours_of(page, "pool")["15"]
    assert len(set(colours_of(page, "pool").values())) == 16
    page.set_viewport_size({"width": 320, "height": 640})
    expect(page.locator("html")).to_have_js_property("scrollWidth", 320)
    expect(page.locator("section:has(#pool-chart) .legend span")).to_have_count(16)


def test_it_fits_a_narrow_screen_and_follows_dark_mode(daemon, page):
    page.goto(daemon.metrics_url)
    expect(page.locator("#state")).to_have_text("Ready")
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 25)")
    expect(page.locator("html")).to_have_js_property("scrollWidth", 320)
    assert page.complaints == []
