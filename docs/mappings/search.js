/* paddlify docs wrote search.js; do not edit it. */
"use strict";

const MOST_RESULTS = 50;
const box = document.getElementById("search");
const results = document.getElementById("results");
const entries = Object.entries(FAMILIES).flatMap(([family, rows]) =>
  rows.map((row) => {
    const [name, outcome, ...also] = row.split(" ");
    return { family, name, outcome, spellings: [name, ...also].map((each) => each.toLowerCase()) };
  }),
);

// Lower is better: a whole ending, then the start of a part, then anywhere.
function rank(entry, word) {
  const ranks = entry.spellings.map((spelling) => {
    const dotted = `.${spelling}`;
    if (dotted.endsWith(`.${word}`)) return 0;
    if (dotted.includes(`.${word}`)) return 1;
    return dotted.includes(word) ? 2 : Infinity;
  });
  const isOutcome = word === entry.outcome || word === results.dataset[entry.outcome];
  return Math.min(ranks[0], ...ranks.slice(1).map((each) => each + 0.5), isOutcome ? 0 : Infinity);
}

function find(query) {
  const typed = query.trim().replace(/\(\)$/, "");
  const spelled = typed.replace(/^f\./i, "nn.functional.").replace(/^(rt|paddlify_rt)\./, "torch.");
  const words = spelled.toLowerCase().split(/\s+/);
  const miscased = (entry) => Number(!entry.name.includes(spelled));
  return entries
    .map((entry) => ({ entry, score: words.reduce((sum, word) => sum + rank(entry, word), 0) }))
    .filter(({ score }) => score < Infinity)
    .sort((a, b) => a.score - b.score || miscased(a.entry) - miscased(b.entry) || a.entry.name.length - b.entry.name.length)
    .map(({ entry }) => entry);
}

function made(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function show() {
  if (!box.value.trim()) return results.replaceChildren();
  const found = find(box.value);
  const items = found.slice(0, MOST_RESULTS).map(({ family, name, outcome }) => {
    const badge = made("b", { className: outcome }, results.dataset[outcome]);
    return made("li", {}, made("a", { href: `${family}${results.dataset.suffix}#${name}` }, name, " ", badge));
  });
  if (found.length > items.length) items.push(made("li", {}, `+${found.length - items.length}`));
  results.replaceChildren(...(items.length ? items : [made("li", {}, results.dataset.none)]));
}

box.addEventListener("input", show);
box.addEventListener("focus", show);
document.addEventListener("click", (event) => event.target === box || results.replaceChildren());
document.addEventListener("keydown", (event) => {
  const stops = [box, ...results.querySelectorAll("a")];
  const at = stops.indexOf(document.activeElement);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (event.key === "Escape") results.replaceChildren();
  if (event.key === "Enter" && at === 0) stops[1]?.click();
  if ((event.key === "/" && at !== 0) || (step && at >= 0)) {
    event.preventDefault();
    stops[step ? at + step : 0]?.focus();
  }
});
// The other language opens at the same entry.
document.getElementById("language").addEventListener("click", (event) => {
  event.currentTarget.hash = location.hash;
});
