// Polls the worker's figures and shows them. Its templates have escaped all that users wrote.

import { $, request } from "./request.js";
import { offerExample } from "./try.js";

const POLL_MS = 1500;
const shownParts = new Map();

function showStatus({ state, level }) {
  $("status").dataset.level = level;
  if ($("state").textContent !== state) $("state").textContent = state;
  document.title = `${state} · streambayes`;
}

// A part stays as it is while it has not changed, or while the reader has selected text in it.
function showParts(parts) {
  const selection = getSelection();
  for (const [id, html] of Object.entries(parts)) {
    const isSelected = !selection.isCollapsed && $(id).contains(selection.anchorNode);
    if (shownParts.get(id) === html || isSelected) continue;
    $(id).innerHTML = html;
    shownParts.set(id, html);
  }
}

async function showCharts(charts) {
  const boxes = document.querySelectorAll(".chart");
  for (const box of boxes) box.classList.toggle("wanted", box.id in charts);
  for (const box of boxes) {
    if (box.id in charts) await draw(box, charts[box.id]);
    else if (box.data) Plotly.purge(box);
  }
}

async function refresh() {
  const query = new URLSearchParams({ span: $("span").value, utc_offset: -60 * new Date().getTimezoneOffset() });
  let view;
  try {
    view = JSON.parse(await request(`view?${query}`));
  } catch (error) {
    document.body.classList.add("stale");
    showStatus({ state: error.state ?? "error", level: "bad" });
    $("detail").textContent = `${error.message} These figures are old.`;
    shownParts.delete("detail");
    return;
  }
  document.body.classList.remove("stale");
  showStatus(view.status);
  showParts(view.parts);
  offerExample(view.example);
  await showCharts(view.charts);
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
