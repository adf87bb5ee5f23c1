// The box that sends an event to the worker, and shows its answer with the reasons.

import { $, request } from "./request.js";

let example = null;

export function offerExample(event) {
  const isFirst = !example && event && !$("event").value;
  example = event;
  $("recent").disabled = !example;
  if (isFirst) takeExample();
}

function takeExample() {
  $("event").value = example;
}

$("recent").addEventListener("click", takeExample);
$("try").addEventListener("submit", async (submit) => {
  submit.preventDefault();
  try {
    $("answer").innerHTML = await request("try", { method: "POST", body: $("event").value });
  } catch (error) {
    const sentence = Object.assign(document.createElement("p"), { className: "error", textContent: error.message });
    $("answer").replaceChildren(sentence);
  }
});
