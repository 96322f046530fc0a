// Draws the results that the page holds. Their text reaches the page only as text nodes and canvas labels.
"use strict";

const byId = (id) => document.getElementById(id);
const runs = JSON.parse(byId("runs").textContent);
const comparing = runs.length > 1;
const COLOURS = ["#2f7ed8", "#e8862d", "#2aa876", "#a35bd1", "#c9a400", "#17a2b8", "#d6569b", "#7d8794"];
const FAILURE_COLOUR = "#e04b4b";
const DASHED = [6, 4];
/** Past the list, hues go on by the golden angle, so that none comes twice. */
const colour = (index) => COLOURS[index] ?? `hsl(${(index * 137.5) % 360}, 60%, ${index % 2 ? 38 : 68}%)`;

function figure(value, decimals = 1) {
  if (value === null || value === undefined) return "–";
  return value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}
const count = (value) => figure(value, 0);
const milliseconds = (value) => figure(value, value < 10 ? 2 : 1);

/** The requests that a percentile needs. Among fewer it is only the slowest. */
const LEAST_REQUESTS = { p90: 10, p99: 100 };
const carries = (stage, name) => stage.latency_ms.max > 0 && stage.completed >= (LEAST_REQUESTS[name] ?? 0);
const percentile = (stage, name) => (carries(stage, name) ? stage.latency_ms[name] : null);

/** Labels may repeat, so compared runs are numbered. */
const nameOf = (run) => (comparing ? `${runs.indexOf(run) + 1}. ${run.label}` : run.label);
const prefixOf = (run) => (comparing ? `${nameOf(run)}: ` : "");

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const marked = (text, bad) => Object.assign(element("span", text), { className: bad ? "bad" : "" });
const alarming = (value) => marked(count(value), value > 0);

/** A row that is a text, not a list of cells, spans the table, so that no long text squeezes or hides a figure. */
function fillTable(id, headings, rows, whenEmpty = "") {
  const across = (text) => Object.assign(element("td", element("div", text)), { colSpan: headings.length, className: "across" });
  const row = (tag, cells) => element("tr", ...(Array.isArray(cells) ? cells.map((cell) => element(tag, cell)) : [across(cells)]));
  const body = rows.map((cells) => row("td", cells));
  byId(id).replaceChildren(...(rows.length > 0 ? [row("th", headings), ...body] : [row("td", whenEmpty)]));
}

/** The rows of each run, under its name if there are several. */
const rowsByRun = (rowsOf) => runs.flatMap((run) => [...(comparing ? [element("b", nameOf(run))] : []), ...rowsOf(run)]);

// Charts

function line(label, data, lineColour, style = {}) {
  return { label, data, borderColor: lineColour, backgroundColor: lineColour, borderWidth: 2, pointRadius: 1.5, ...style };
}

/** A run's stages end to end. `slicesOf` picks a stage's timeline, and `valueOf` a slice's value. */
function overTime(run, slicesOf, valueOf) {
  let start = 0;
  return run.stages.flatMap((stage) => {
    const offset = start;
    start += Math.max(stage.seconds, stage.timeline.at(-1)?.seconds ?? 0);
    return slicesOf(stage).map((slice) => ({ x: offset + slice.seconds, y: valueOf(slice, stage) ?? null }));
  });
}
const timeline = (run, valueOf) => overTime(run, (stage) => stage.timeline, valueOf);

/** A vertical line at each of options.at: [{x, colour}]. */
const batchingMarks = {
  id: "batchingMarks",
  afterDatasetsDraw({ ctx, chartArea, scales }, _event, options) {
    options.at.forEach((mark, index) => {
      const x = scales.x.getPixelForValue(mark.x);
      const onTheLeft = x > (chartArea.left + chartArea.right) / 2;
      ctx.save();
      ctx.strokeStyle = ctx.fillStyle = mark.colour;
      ctx.setLineDash([2, 3]);
      ctx.stroke(new Path2D(`M${x} ${chartArea.top}V${chartArea.bottom}`));
      ctx.textAlign = onTheLeft ? "right" : "left";
      ctx.fillText("batching takes over", x + (onTheLeft ? -5 : 5), chartArea.top + 14 * (index + 1));
      ctx.restore();
    });
  },
};

/** In the page, since on the canvas a long label is cut. A click hides or shows a line. */
function drawLegend(chart) {
  const entries = chart.data.datasets.map((dataset, index) => {
    const swatch = element("i");
    swatch.style.borderTop = `2px ${dataset.borderDash ? "dashed" : "solid"} ${dataset.borderColor}`;
    const button = element("button", swatch, element("span", dataset.label));
    button.setAttribute("aria-pressed", true);
    button.addEventListener("click", () => {
      chart.setDatasetVisibility(index, !chart.isDatasetVisible(index));
      button.setAttribute("aria-pressed", chart.isDatasetVisible(index));
      chart.update();
    });
    return button;
  });
  byId(`${chart.canvas.id}-legend`).replaceChildren(...entries);
}

function draw(id, datasets, { x = "seconds", y, yScale = {}, marks = [] }) {
  Chart.getChart(id)?.destroy();
  const axis = (text) => ({ type: "linear", min: 0, title: { display: true, text } });
  const label = (item) => `${item.dataset.label}: ${item.formattedValue}`.match(/.{1,40}/gsu);
  const chart = new Chart(id, {
    type: "line",
    data: { datasets },
    plugins: [batchingMarks],
    options: {
      animation: false,
      locale: "en-US",
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false },
      scales: { x: axis(x), y: { ...axis(y), ...yScale } },
      plugins: { legend: { display: false }, tooltip: { callbacks: { label } }, batchingMarks: { at: marks } },
    },
  });
  drawLegend(chart);
}

function drawThroughput() {
  const lines = runs.flatMap((run, index) => {
    const begins = (slice, { timeline: slices }) => slices[slices.indexOf(slice) - 1]?.seconds ?? 0;
    const offered = (slice, stage) => (begins(slice, stage) < run.settings.duration_seconds * 0.999 ? stage.rate : null);
    const faint = { borderDash: DASHED, borderWidth: 1, pointRadius: 0, stepped: "after" };
    const failed = timeline(run, (slice) => slice.failed_per_second);
    return [
      line(`${prefixOf(run)}answered`, timeline(run, (slice) => slice.per_second), colour(index)),
      !comparing && run.stages[0].rate !== null && line("offered", timeline(run, offered), Chart.defaults.color, faint),
      run.failed > 0 && line(`${prefixOf(run)}failed`, failed, comparing ? colour(index) : FAILURE_COLOUR, { borderDash: [2, 2] }),
    ].filter(Boolean);
  });
  draw("throughput", lines, { y: "requests a second" });
}

function drawLatency() {
  // With few requests in a slice the percentiles coincide, and p99 is the one to see.
  const onTop = (name) => (name === "p50" || name === "p99" ? {} : { order: 1, borderWidth: 1, pointRadius: 1 });
  const points = (run, name) => timeline(run, (slice) => slice.latency_ms?.[name]);
  const lines = comparing
    ? runs.flatMap((run, index) => [
        line(`${prefixOf(run)}p50`, points(run, "p50"), colour(index), { borderDash: DASHED }),
        line(`${prefixOf(run)}p99`, points(run, "p99"), colour(index)),
      ])
    : ["p50", "p90", "p99", "max"].map((name, index) => line(name, points(runs[0], name), colour(index), onTop(name)));
  draw("latency", lines, { y: "ms" });
}

/** A closed loop offers what it gets. */
const loadOf = (stage) => stage.rate ?? stage.per_second;
const mostlyBatched = ({ daemon }) => daemon !== null && daemon.batched_actions > daemon.single_actions;

/** Each run has its own, whatever its label: two runs may have met different servers. */
function curveOf(run, index) {
  const stages = run.stages.filter((stage) => stage.latency_ms.max > 0).sort((a, b) => loadOf(a) - loadOf(b));
  return { run, stages, takeover: stages.find(mostlyBatched), colour: colour(index) };
}

function takeoverNote({ stages, takeover }) {
  if (stages.length === 0) return "No latency was measured.";
  if (!stages.some((stage) => stage.daemon !== null)) return "The daemon's counts are not known.";
  if (!takeover) return "Batching did not take over at any of these loads.";
  const where = `${figure(loadOf(takeover))} a second`;
  if (takeover === stages[0]) return `Most actions were batched already at ${where}.`;
  return `Batching takes over by ${where}, where most actions ran in batches.`;
}

function drawLoad() {
  const curves = runs.map(curveOf);
  const lines = curves.flatMap(({ run, stages, colour: own }) => {
    const points = (name) => stages.map((stage) => ({ x: loadOf(stage), y: percentile(stage, name) }));
    const style = (passed, failed) => stages.map((stage) => (stage.passed ? passed : failed));
    const verdicts = { pointStyle: style("circle", "crossRot"), pointRadius: style(3.5, 6), pointBorderWidth: 2 };
    return [
      line(`${prefixOf(run)}p50`, points("p50"), own, { ...verdicts, borderDash: DASHED, borderWidth: 1, pointRadius: style(2, 4) }),
      line(`${prefixOf(run)}p99`, points("p99"), own, verdicts),
    ];
  });
  const highestLoad = Math.max(...runs.flatMap((run) => run.stages.map(loadOf)));
  for (const bound of new Set(runs.map((run) => run.settings.p99_ms).filter((bound) => bound !== null))) {
    const ends = [0, highestLoad].map((x) => ({ x, y: bound }));
    lines.push(line(`bound, ${bound} ms`, ends, FAILURE_COLOUR, { borderWidth: 1, pointRadius: 0 }));
  }
  const crossing = curves.filter((curve) => curve.takeover && curve.takeover !== curve.stages[0]);
  const marks = crossing.map((curve) => ({ x: loadOf(curve.takeover), colour: curve.colour }));
  // An overloaded stage can be a hundred times slower than the bound, which would then lie on the axis.
  const ticks = { callback: (value) => (/^[0.]*[125]0*$/.test(String(value)) ? value.toLocaleString("en-US") : null) };
  draw("load", lines, { x: "requests offered a second", y: "ms", yScale: { type: "logarithmic", min: undefined, ticks }, marks });
  const notes = curves.map((curve) => prefixOf(curve.run) + takeoverNote(curve));
  if (curves.some((curve) => curve.stages.some((stage) => !carries(stage, "p99")))) notes.push("A stage of under 100 answers has no p99.");
  if (curves.every((curve) => curve.stages.length < 2)) notes.push("Use --sweep for a curve.");
  byId("load-note").textContent = ["A cross is a stage that did not pass.", ...notes].join(" ");
}

function drawLanes() {
  const lines = runs.map((run, index) => {
    const points = overTime(run, (stage) => stage.daemon?.timeline ?? [], (slice) => slice.lanes_filled);
    return line(`${prefixOf(run)}lanes filled`, points, colour(index), { pointRadius: 2.5, clip: 4 });
  });
  draw("lanes", lines, { y: "lanes", yScale: { max: 8 } });
  byId("lanes-note").textContent = runs.some((run) => run.daemon !== null)
    ? "The mean number of jobs in the daemon's batches, of eight. A gap is a time with no batch."
    : "The daemon's counts are not known. For TLS handshakes, give --daemon.";
}

function drawCharts() {
  const theme = getComputedStyle(document.documentElement);
  Chart.defaults.color = theme.getPropertyValue("--muted").trim();
  Chart.defaults.borderColor = theme.getPropertyValue("--line").trim();
  drawThroughput();
  drawLatency();
  drawLoad();
  drawLanes();
}

// Text

/** Every figure is of one stage. */
function showHeadline(run) {
  const stage = run.stages[run.main_stage];
  const latency = (name) => (carries(stage, name) ? `${milliseconds(stage.latency_ms[name])} ms` : "–");
  const facts = [
    ["Answers a second", figure(stage.per_second)],
    ["p50 latency", latency("p50")],
    carries(stage, "p99") ? ["p99 latency", latency("p99")] : ["Slowest", latency("max")],
    ["Completed", count(stage.completed)],
    ["Failed", alarming(stage.failed)],
    ["Checked", count(stage.checked)],
    ["Wrong", alarming(stage.wrong)],
  ];
  if (run.stages.length > 1) {
    byId("headline-note").textContent = `The stage that offered ${figure(stage.rate)} a second. All ${run.stages.length} stages are listed below.`;
  }
  const bound = run.settings.p99_ms;
  if (bound !== null) facts.unshift([`Highest rate, p99 ≤ ${bound} ms`, figure(run.highest_rate)]);
  byId("headline").append(...facts.map(([name, value]) => element("div", element("dt", name), element("dd", value))));
}

function showWarnings(run) {
  const notes = [...run.warnings];
  if (run.wrong > 0) notes.unshift(`${count(run.wrong)} of ${count(run.checked)} checked answers were wrong.`);
  if (run.settings.reuse_share) {
    notes.push("The client reused a key share, counted the server's completed flight, and finished and checked one handshake in sixteen.");
  }
  byId("warnings").append(...notes.map((note) => element("li", prefixOf(run) + note)));
}

/** csidh-load has chosen the stage. Only the formula of Sizing in results.h is repeated here, for the two inputs. */
function showCores() {
  const target = byId("target").valueAsNumber;
  const share = byId("utilisation").valueAsNumber / 100;
  const problems = [
    !(target >= 0.001 && target <= 1e9) && "The rate must be a number from 0.001 to 1,000,000,000.",
    !(share >= 0.01 && share <= 1) && "How busy the workers are must be a number from 1 to 100.",
  ].filter(Boolean);
  byId("cores-problem").textContent = problems.join(" ");
  const rows = rowsByRun((run) => {
    const { stage, per_core_second: whenBusy, held_per_worker: held, note } = run.sizing;
    if (stage === null) return [["–", "–"], note];
    const perCore = Math.min(whenBusy * share, held ?? Infinity);
    const source = held === null ? "" : ` A worker held ${figure(held)} with p99 within ${run.settings.p99_ms} ms.`;
    const figures = problems.length > 0 ? ["–", "–"] : [figure(perCore), element("strong", count(Math.ceil(target / perCore)))];
    return [figures, `A busy core answered ${figure(whenBusy)} a second.${source} ${note}`];
  });
  fillTable("cores", ["A second per core", "Cores"], rows);
}

function showErrors() {
  const rows = runs.flatMap((run) => {
    const kinds = new Map();
    for (const error of run.stages.flatMap((stage) => stage.errors)) {
      kinds.set(error.kind, { ...error, count: error.count + (kinds.get(error.kind)?.count ?? 0) });
    }
    return [...kinds.values()].flatMap((error) => [[prefixOf(run) + error.kind, count(error.count)], error.example]);
  });
  fillTable("errors", ["Kind, and an example", "Count"], rows, "No request failed.");
}

function verdictOf(stage, { settings }) {
  if (stage.passed) return settings.p99_ms === null || carries(stage, "p99") ? "passed" : "too few to tell";
  if (stage.wrong > 0) return "wrong answers";
  if (stage.failed > 0) return "requests failed";
  if (stage.completed === 0) return "no answers";
  return settings.p99_ms !== null && stage.latency_ms.p99 > settings.p99_ms ? "too slow" : "cut short";
}

function showStages() {
  const rows = rowsByRun((run) =>
    run.stages.map((stage) => [
      stage.rate === null ? `${count(stage.concurrency)} in flight` : `${figure(stage.rate)}/s`,
      ...["p50", "p90", "p99", "max"].map((name) => milliseconds(percentile(stage, name))),
      marked(verdictOf(stage, run), !stage.passed),
      figure(stage.per_second),
      count(stage.completed),
      alarming(stage.failed),
      alarming(stage.wrong),
      figure(stage.daemon?.lanes_filled),
    ]),
  );
  const headings = ["Offered", "p50 ms", "p90 ms", "p99 ms", "max ms", "Verdict", "Answers/s", "Completed", "Failed", "Wrong", "Lanes"];
  fillTable("stages", headings, rows);
}

function showSettings() {
  const facts = {
    Started: (run) => run.started_at,
    Address: (run) => run.settings.address,
    Protocol: ({ settings }) => settings.protocol + (settings.mutual_tls ? ", mutual TLS" : ""),
    Work: ({ settings }) => (settings.group ? `handshakes, ${settings.group}` : `${settings.op}, ${settings.suite}`),
    Arrivals: ({ settings }) => ({ closed: "closed loop", poisson: "open loop, Poisson" })[settings.arrivals] ?? "open loop, evenly spaced",
    "Each stage": ({ settings }) => `${settings.duration_seconds} s`,
    Sweep: ({ settings, highest_rate: rate }) =>
      settings.p99_ms === null ? "no" : `${rate === null ? "no rate shown" : `${figure(rate)} a second`} with p99 ≤ ${settings.p99_ms} ms`,
    Deadline: ({ settings }) => `${count(settings.timeout_ms)} ms`,
    Connections: ({ settings }) => (settings.group ? "one for each handshake" : count(settings.connections)),
    Daemon: ({ daemon }) => (daemon ? `csidhd ${daemon.version}, backend ${daemon.backend}, ${daemon.io}` : "not known"),
    Workers: ({ daemon }) => count(daemon?.workers),
    Generator: (run) => `csidh-load ${run.tool_version} on ${run.machine.host}, ${run.machine.system}`,
    "Generator's processor": ({ machine }) => `${machine.processor || "not known"}; usable cores: ${machine.cores}`,
  };
  const rows = Object.entries(facts).map(([name, read]) => [name, ...runs.map(read)]);
  fillTable("settings", ["", ...runs.map(nameOf)], rows);
}

const title = comparing ? `${runs.length} runs compared` : runs[0].label;
document.title = `${title} · csidh-load`;
byId("title").textContent = title;
byId("subtitle").textContent = comparing ? "csidh-load" : `csidh-load against ${runs[0].settings.address}, ${runs[0].started_at}`;
if (!comparing) showHeadline(runs[0]);
runs.forEach(showWarnings);
showCores();
showErrors();
showStages();
showSettings();
drawCharts();
for (const id of ["target", "utilisation"]) byId(id).addEventListener("input", showCores);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
