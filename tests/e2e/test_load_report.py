"""csidh-load's report, in headless Chromium."""

import json
import math

import grpc
import pytest
from support.clients import pb
from support.command_line import load, output_of, run_tool
from support.daemon import Daemon
from support.mock_daemon import mock_daemon

MARKUP = '</script><img src=x onerror="document.title=1"><!-- {runs} é'


@pytest.fixture
def open_report(browser):
    """The page must fetch nothing but itself, and keep the console clean."""
    page, complaints, fetched = browser.new_page(), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: fetched.append(request.url))

    def show(path):
        page.goto(path.as_uri())
        return page

    yield show
    assert complaints == []
    assert fetched == [page.url]
    page.close()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A light and a heavy run with one label, as JSON and HTML files in a folder."""
    folder = tmp_path_factory.mktemp("runs")
    with Daemon("--suites", "ctidh-511", "--workers", "1") as daemon:
        common = ["--connect", daemon.address, "--suite", "ctidh-511", "--timeout-ms", 120_000, "--target-rate", 5000]
        for name, rate, seconds in (("light", 1, 0.5), ("heavy", 2000, 0.02)):
            files = ["--json", folder / f"{name}.json", "--report", folder / f"{name}.html"]
            output_of("csidh-load", *common, "--rate", rate, "--duration", seconds, *files)
    return folder


def lines(page, chart):
    datasets = page.evaluate("id => Chart.getChart(id).data.datasets.map(set => [set.label, set.data])", chart)
    return {label: [point["y"] for point in points] for label, points in datasets}


def rows(page, table):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"#{table} tr:has(td + td)").all()]


def texts(page, table):
    """Of the rows that span it."""
    return page.locator(f"#{table} .across").all_inner_texts()


def test_a_report_shows_its_results(runs, open_report):
    results = json.loads((runs / "heavy.json").read_text())
    stage = results["stages"][0]
    page = open_report(runs / "heavy.html")

    headline = dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))
    assert headline["Answers a second"] == f"{results['per_second']:,.1f}"
    slowest = results["latency_ms"]["max"]
    assert headline["Slowest"] == f"{slowest:,.{2 if slowest < 10 else 1}f} ms"
    assert "p99 latency" not in headline
    assert (headline["Completed"], headline["Checked"], headline["Wrong"]) == ("40", "40", "0")
    assert lines(page, "throughput")["answered"] == [part["per_second"] for part in stage["timeline"]]
    assert lines(page, "latency")["p99"] == [
        part["latency_ms"] and part["latency_ms"]["p99"] for part in stage["timeline"]
    ]
    assert lines(page, "lanes")["lanes filled"] == [part["lanes_filled"] for part in stage["daemon"]["timeline"]]
    settings = dict(rows(page, "settings"))
    assert settings["Work"] == "derive, ctidh-511"
    assert results["daemon"]["backend"] in settings["Daemon"]
    assert results["machine"]["host"] in settings["Generator"]

    per_core = stage["daemon"]["per_core_second"]
    assert rows(page, "cores")[0][1] == f"{math.ceil(5000 / (0.7 * per_core)):,}"
    page.fill("#target", "90000")
    assert rows(page, "cores")[0][1] == f"{math.ceil(90000 / (0.7 * per_core)):,}"

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def compared(folder, *runs):
    """A report of these results."""
    files = [folder / f"{number}.json" for number in range(len(runs))]
    for file, results in zip(files, runs, strict=True):
        file.write_text(json.dumps(results))
    output_of("csidh-load", "--compare", *files, "--report", folder / "compared.html")
    return folder / "compared.html"


def test_runs_keep_their_own_curves_colours_and_whole_labels(runs, open_report, tmp_path):
    light, heavy = (json.loads((runs / name).read_text()) for name in ("light.json", "heavy.json"))
    label = "a label that is far wider than any chart, " * 5 + "x" * 150
    page = open_report(compared(tmp_path, *({**run, "label": label} for run in [heavy, light] * 8)))
    assert [row[0] for row in rows(page, "stages")] == ["2,000.0/s", "1.0/s"] * 8
    curves = lines(page, "load")
    assert [curves[f"{n}. {label}: p50"] for n in (1, 2)] == [[run["latency_ms"]["p50"]] for run in (heavy, light)]
    assert len(set(page.evaluate("Chart.getChart('lanes').data.datasets.map(set => set.borderColor)"))) == 16
    entry = page.locator("#lanes-legend button").last
    assert entry.inner_text() == f"16. {label}: lanes filled"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    entry.click()
    assert not page.evaluate("Chart.getChart('lanes').isDatasetVisible(15)")

    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    for cell in (page.locator("#stages th", has_text="p99"), page.locator("#stages .across div").first):
        box = cell.bounding_box()
        assert box["x"] + box["width"] < 340
    assert page.locator("#cores .across div").nth(1).bounding_box()["width"] > 240


def test_a_sweep_is_sized_by_the_stages_that_passed(runs, open_report, tmp_path):
    light = json.loads((runs / "light.json").read_text())

    def sweep(bound, completed=100):
        def stage(rate, p99, per_core, batched):
            base = light["stages"][0]
            work = {**base["daemon"], "per_core_second": per_core, "batched_actions": batched}
            return {
                **base,
                "rate": rate,
                "per_second": rate,
                "completed": completed,
                "daemon": work,
                "latency_ms": {**base["latency_ms"], "p99": p99},
            }

        stages = [stage(5, 100, 9, 0), stage(10, 900, 30, 99), stage(6.5, 240, 11, 0)]
        return {**light, "settings": {**light["settings"], "p99_ms": bound}, "stages": stages}

    page = open_report(compared(tmp_path, sweep(250), sweep(50), {**sweep(250, completed=5), "highest_rate": 6.5}))
    page.fill("#target", "10")
    assert rows(page, "cores") == [["6.5", "2"], ["–", "–"], ["–", "–"]]
    held, slow, few = texts(page, "cores")[1::2]
    assert "may do more" not in held
    assert slow == "No stage passed within the bound on latency."
    assert few.startswith("The best stage had 5 requests")
    verdicts = ["passed", "too slow", "passed", *["too slow"] * 3, "too few to tell", "too slow", "too few to tell"]
    assert [row[5] for row in rows(page, "stages")] == verdicts
    assert rows(page, "stages")[-1][2:4] == ["–", "–"]
    assert rows(page, "settings")[6][-1] == "no rate shown with p99 ≤ 250 ms"
    assert lines(page, "load")["bound, 250 ms"] == [250, 250]
    assert page.evaluate("Chart.getChart('load').data.datasets[1].pointStyle") == ["circle", "circle", "crossRot"]
    assert "takes over by 10.0 a second" in page.inner_text("#load-note")

    for field, text, words in [
        ("target", "-1", "The rate"),
        ("target", "", "The rate"),
        ("utilisation", "101", "busy"),
    ]:
        page.fill(f"#{field}", text)
        assert words in page.inner_text("#cores-problem")
        assert rows(page, "cores")[0][1] == "–"


def test_a_sweeps_headline_is_of_one_stage(runs, open_report, tmp_path):
    light = json.loads((runs / "light.json").read_text())
    good = {**light["stages"][0], "rate": 20, "completed": 200}
    good["latency_ms"] = {**good["latency_ms"], "p99": 123.4}
    stages = [{**good, "rate": 40, "failed": 70}, good]
    sweep = {**light, "settings": {**light["settings"], "p99_ms": 9000}, "stages": stages, "main_stage": 1}
    page = open_report(compared(tmp_path, {**sweep, "highest_rate": 20, "completed": 400, "failed": 70}))
    headline = dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))
    assert (headline["Highest rate, p99 ≤ 9000 ms"], headline["Completed"], headline["Failed"]) == ("20.0", "200", "0")
    assert headline["p99 latency"] == "123.4 ms"
    assert "offered 20.0 a second" in page.inner_text("#headline-note")


def test_markup_stays_text(open_report, tmp_path):
    answers = iter([pb.ValidateResponse(valid=True)])
    with mock_daemon(
        GetStatus=lambda *_: pb.GetStatusResponse(backend=MARKUP),
        Validate=lambda _, context: next(answers, None) or context.abort(grpc.StatusCode.INTERNAL, MARKUP),
    ) as address:
        flags = ["--suite", "ctidh-511", "--op", "validate", "--rate", 50, "--duration", 0.1, "--label", MARKUP]
        assert load("--connect", address, *flags, "--report", tmp_path / "report.html")["label"] == MARKUP
    page = open_report(tmp_path / "report.html")
    assert page.inner_text("h1") == MARKUP
    assert rows(page, "errors") == [["INTERNAL", "4"]]
    assert texts(page, "errors") == [MARKUP]
    assert MARKUP in dict(rows(page, "settings"))["Daemon"]
    assert page.locator("img").count() == 0


def test_only_results_are_compared(runs, tmp_path):
    good = json.loads((runs / "light.json").read_text())
    for content, words in [
        ("", "breaks at byte"),
        ("[" * 100_000 + "]" * 100_000, "not results of csidh-load"),
        (json.dumps({**good, "version": 2}), "version 2"),
        (json.dumps({**good, "stages": []}), "stage is missing"),
        (json.dumps({**good, "label": 3}), "the field label must be text"),
        (json.dumps({**good, "version": "1"}), "the field version must be a count"),
        (json.dumps({**good, "failed": -1}), "the field failed must be a count"),
        (json.dumps({**good, "completed": 1.5}), "the field completed must be a count"),
        (json.dumps({**good, "per_second": True}), "the field per_second must be a number"),
        (json.dumps({**good, "machine": []}), "the field machine must be an object"),
        (json.dumps({**good, "warnings": [None]}), "the field warnings[0] must be text"),
        (json.dumps({**good, "daemon": {**good["daemon"], "workers": 1 << 32}}), "daemon.workers must be a count"),
        (
            json.dumps({**good, "stages": [{**good["stages"][0], "latency_ms": {}}]}),
            "stages[0].latency_ms.mean is missing",
        ),
    ]:
        (tmp_path / "bad.json").write_text(content)
        done = run_tool(
            "csidh-load", "--compare", runs / "light.json", tmp_path / "bad.json", "--report", tmp_path / "out"
        )
        assert done.returncode == 1
        assert "bad.json" in done.stderr.decode()
        assert words in done.stderr.decode()
    assert not (tmp_path / "out").exists()
    assert (
        b"overwrite" in run_tool("csidh-load", "--compare", runs / "light.json", "--report", runs / "light.json").stderr
    )


@pytest.mark.slow
def test_results_must_be_under_32_mib(runs, tmp_path):
    for size, code in [((32 << 20) - 1, 0), (32 << 20, 1)]:
        (tmp_path / "padded.json").write_bytes((runs / "light.json").read_bytes().ljust(size))
        done = run_tool("csidh-load", "--compare", tmp_path / "padded.json", "--report", tmp_path / "out")
        assert (done.returncode, b"too large" in done.stderr) == (code, bool(code))
