// Builders for the page. Strings only ever become text nodes, never markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// A long name gives way in the middle, since names often differ only at their end.
export function name(text) {
  const letters = [...String(text)];
  const parts = [letters.slice(0, -7), letters.slice(-7)].map((part) => element("span", "", part.join("")));
  return Object.assign(element("span", "name", ...parts), { title: text });
}

export function tag(text, level) {
  const node = element("span", "tag", text);
  node.dataset.level = level;
  return node;
}

export function bar(share, text, level) {
  const node = element("i", "bar");
  node.style.setProperty("--share", `${100 * (share ?? 0)}%`);
  if (level) node.dataset.level = level;
  return element("span", "", node, text);
}

export function table(headings, rows) {
  if (!rows.length) return "";
  const row = (kind, cells) => element("tr", "", ...cells.map((cell) => element(kind, "", cell)));
  return element("table", "", row("th", headings), ...rows.map((cells) => row("td", cells)));
}

function format(options) {
  const formatter = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : formatter.format(value));
}

export const whole = format({ maximumFractionDigits: 0 });
export const number = format({ maximumSignificantDigits: 3, notation: "compact" });
export const share = format({ style: "percent" });
export const percent = format({ style: "percent", minimumFractionDigits: 1 });

export function duration(seconds) {
  if (seconds == null) return "–";
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [0.001, "ms"];
  return `${number(seconds / size)} ${unit}`;
}
