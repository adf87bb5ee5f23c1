// Polls the worker's figures and draws them.

import { $, bar, duration, element, name, number, percent, share, table, tag, whole } from "./elements.js";
import { offerExample } from "./try.js";

const POLL_MS = 1500;
const SHIFT_LEVELS = { steady: "neutral", new: "neutral", shifted: "warning", missing: "bad" };
const sum = (pairs) => pairs.reduce((total, [, count]) => total + count, 0);
const listed = (pairs) => pairs.map(([what, count]) => `${whole(count)} ${what}`).join(" · ");

function showStatus({ state, level, detail }) {
  $("status").dataset.level = level;
  $("state").textContent = state;
  $("detail").textContent = detail;
  document.title = `${state} · streambayes`;
}

function showScope({ model, group, worker, partitions, totals }) {
  const owned = partitions.length > 12 ? `${partitions.length} partitions`
    : partitions.length ? `partition${partitions.length > 1 ? "s" : ""} ${partitions.join(", ")}`
    : "no partition";
  $("whose").textContent = `${model} · group ${group} · figures of worker ${worker} (${owned})`;
  $("totals").textContent = `All workers, since the group began: ${whole(totals.events)} events, `
    + `${whole(totals.labels)} labels` + (totals.answered ? `, ${percent(totals.accuracy)} right.` : ".");
}

function showTiles({ numbers: n, reasons, dropped }) {
  const tiles = [
    ["Accuracy", percent(n.accuracy), `majority ${percent(n.majority)}`],
    ["Log loss", number(n.log_loss), `kappa ${number(n.kappa)}`],
    n.cost != null && ["Realised cost", number(n.cost), `${percent(n.rejected / n.answered)} rejected`],
    ["Throughput", whole(n.throughput), "events a second"],
    ["Latency, p99", duration(n.latency[1]), `median ${duration(n.latency[0])}`],
    ["Consumer lag", whole(n.lag), "messages"],
    ["Label delay", duration(n.label_delay), n.label_delay == null ? "no late labels" : "median"],
    ["Pending labels", whole(n.pending), `${whole(sum(dropped))} dropped`],
    ["Dead letters", whole(sum(reasons)), "in all"],
  ];
  $("tiles").replaceChildren(...tiles.filter(Boolean).map(([title, value, note]) =>
    element("div", "", element("dt", "", title), element("dd", "", value, element("small", "", note)))));
}

function shiftRow(shift) {
  const level = SHIFT_LEVELS[shift.state];
  const change = shift.state === "missing" || shift.state === "new"
    ? `in ${share(shift.present_before)} → ${share(shift.present_now)}`
    : shift.median_now == null ? "" : `${number(shift.median_before)} → ${number(shift.median_now)}`;
  return [name(shift.name), bar(shift.distance, tag(shift.state, level), level), change];
}

// What deserves a look, whatever the status.
function showFlags({ attributes, numbers: n, letters }) {
  const flags = ["missing", "shifted", "new"].filter((state) => attributes[state]).map((state) =>
    tag(`${attributes[state]} attribute${attributes[state] > 1 ? "s" : ""} ${state}`, SHIFT_LEVELS[state]));
  if (n.answered >= 200 && n.accuracy < n.majority - 0.02) flags.push(tag("below the majority baseline", "bad"));
  if (letters.length && Date.now() / 1000 - letters[0].time < 600) flags.push(tag("recent dead letters", "bad"));
  $("flags").replaceChildren(...flags);
}

function showTables({ shifts, attributes, classes, letters, reasons, dropped }) {
  $("attributes").textContent = shifts.length
    ? `now against the past hour, of ${whole(sum(Object.entries(attributes)))}` : "";
  $("shifts").replaceChildren(table(["attribute", "change", "median, or presence"], shifts.map(shiftRow)));
  $("classes").replaceChildren(table(["class", "labels", "precision", "recall"], classes.map((row) => [
    name(row.label), whole(row.support),
    bar(row.precision, share(row.precision)), bar(row.recall, share(row.recall)),
  ])));
  $("reasons").textContent = listed([...reasons, ...dropped.map(([why, n]) => [`dropped (${why})`, n])]);
  $("letters").replaceChildren(table(["time", "reason", "source", "detail"], letters.map((letter) => [
    new Date(letter.time * 1000).toLocaleString("sv"), tag(letter.reason, "bad"), letter.source,
    element("span", "wrap", letter.detail),
  ])));
}

async function showCharts({ charts, classes, confusion }) {
  $("confusion").innerHTML = confusion; // escaped by its template
  document.body.classList.toggle("many-classes", classes.length > 12);
  $("cost-panel").hidden = !charts.cost;
  for (const node of document.querySelectorAll(".chart")) {
    if (charts[node.id]) await Plotly.react(node, fitted(charts[node.id], node));
    else if (node.data) Plotly.purge(node);
  }
}

// The figure at its box's size, with no more ticks than there is room for.
function fitted(figure, { clientWidth: width, clientHeight: height }) {
  const { xaxis, yaxis } = Object.assign(figure.layout, { width, height });
  if (xaxis.type === "date") xaxis.nticks = Math.max(3, Math.floor(width / 110));
  for (const [axis, room] of [[xaxis, width], [yaxis, height]].filter(([axis]) => axis.tickvals)) {
    const step = Math.ceil((12 * axis.tickvals.length) / Math.max(room - 150, 100));
    for (const key of ["tickvals", "ticktext"]) axis[key] = axis[key].filter((_, i) => i % step === 0);
  }
  return figure;
}

async function load() {
  const query = new URLSearchParams({ span: $("span").value, utc_offset: -60 * new Date().getTimezoneOffset() });
  // A page opened as user:token@host may not fetch relative addresses.
  const address = new URL(`view?${query}`, location.origin + location.pathname);
  const response = await fetch(address, { signal: AbortSignal.timeout(15000) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

async function refresh() {
  const view = await load().catch(() => null);
  document.body.classList.toggle("stale", !view);
  if (!view) {
    showStatus({ state: "unreachable", level: "bad", detail: "The worker does not answer. These figures are old." });
    return;
  }
  showStatus(view.status);
  offerExample(view.example);
  for (const show of [showScope, showFlags, showTiles, showTables, showCharts]) await show(view);
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

$("span").addEventListener("change", refresh);
poll();
