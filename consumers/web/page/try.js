// The box that sends an event to POST /predict and shows the reasons for the answer.

import { $, bar, element, name, number, percent, table } from "./elements.js";

const SHOWN_REASONS = 20;
let example = null;

export function offerExample(event) {
  const first = !example && event && !$("event").value;
  example = event;
  $("recent").disabled = !example;
  if (first) takeExample();
}

function takeExample() {
  $("event").value = JSON.stringify(example, null, 2);
}

// How far each attribute favours the best class over the runner-up, the strongest first.
function reasons(explanation, best, second) {
  const against = new Map(Object.entries(explanation[second] ?? {}));
  const leads = Object.entries(explanation[best] ?? {})
    .map(([attribute, score]) => [attribute, score - (against.get(attribute) ?? 0)])
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
    .slice(0, SHOWN_REASONS);
  const largest = Math.abs(leads[0]?.[1]) || 1;
  return table(["reason", "log odds, for or against"], leads.map(([attribute, lead]) => [
    name(attribute),
    bar(Math.abs(lead) / largest, `${lead < 0 ? "−" : "+"}${Math.abs(lead).toFixed(2)}`, lead < 0 && "bad"),
  ]));
}

function describe({ prediction, probabilities, decision, risks, explanation }) {
  if (prediction === null) return [element("p", "", "No answer yet: the model has seen no label.")];
  const [best, second] = Object.entries(probabilities).sort((a, b) => b[1] - a[1]);
  const parts = [element("p", "", element("strong", "", String(prediction)), ` ${percent(best[1])}`,
    second ? `, ahead of ${second[0]} at ${percent(second[1])}` : "")];
  if (decision != null) {
    const risk = number(Math.min(...Object.values(risks)));
    parts.push(element("p", "", `Decision: ${decision}, at an expected cost of ${risk}`));
  }
  return second ? [...parts, reasons(explanation, best[0], second[0])] : parts;
}

async function ask() {
  const address = new URL("predict?explain=true", location.origin + location.pathname);
  const response = await fetch(address, { method: "POST", body: $("event").value });
  const reply = await response.json();
  if (response.ok) return [reply].flat().flatMap(describe);
  throw new Error(Array.isArray(reply.detail) ? reply.detail.map((fault) => fault.msg).join("; ") : reply.detail);
}

$("recent").addEventListener("click", takeExample);
$("try").addEventListener("submit", async (submit) => {
  submit.preventDefault();
  $("answer").replaceChildren(...await ask().catch((error) => [element("p", "error", error.message)]));
});
