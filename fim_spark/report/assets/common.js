// The data, and how it is spelled. A name reaches the page only as a text node, or a chart through `chartText`.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const nameOf = (item) => data.items[item].name;
const namesOf = (items) => items.map(nameOf).join(" + ");

const whole = (value) => value.toLocaleString("en");
const digits = (value, count) => value.toLocaleString("en", { maximumSignificantDigits: count });
const fixed = (value, count) => value.toLocaleString("en", { minimumFractionDigits: count, maximumFractionDigits: count });
const times = (lift) => `${fixed(lift, lift < 10 ? 1 : 0)}×`;

function percent(share) {
  if (share > 0.99 && share < 1) return `${Math.floor(1000 * share) / 10}%`; // 100% means always.
  return `${digits(100 * share, share < 1 ? 2 : 3)}%`;
}

function asRule([left, right, both, leftCount, rightCount], order) {
  const byName = (one, other) => nameOf(one).localeCompare(nameOf(other));
  const items = [...left.sort(byName), ...right.sort(byName)];
  return {
    order: order + 1,
    left,
    right,
    items,
    both,
    leftCount,
    leftText: namesOf(left),
    rightText: namesOf(right),
    searchText: folded(items.map((item) => `${nameOf(item)} ${data.items[item].code}`).join(" ")),
    support: both / data.baskets,
    confidence: both / leftCount,
    usual: rightCount / data.baskets,
    lift: (both * data.baskets) / (leftCount * rightCount),
  };
}

function folded(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Plotly reads tags and entities in its labels. Lines are broken near `width` characters.
function chartText(text, width = 50) {
  const lines = text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{${width}}`, "gsu")) ?? [];
  return lines.map((line) => line.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)).join("<br>");
}

function ruleText(rule) {
  return [
    chartText(`${rule.leftText} → ${rule.rightText}`),
    `Confidence ${percent(rule.confidence)}, lift ${times(rule.lift)}, ${whole(rule.both)} baskets`,
  ].join("<br>");
}

// Draws into the element `id`. A click chooses the item in a point's `customdata` or a label's `name`.
function draw(id, traces, layout) {
  const chart = byId(id);
  const isNew = !chart.data;
  const common = { font: { family: "system-ui, sans-serif", size: 12, color: "#1c2733" }, showlegend: false };
  const hover = { hovermode: "closest", hoverlabel: { bgcolor: "white", align: "left" }, dragmode: false };
  Plotly.react(chart, traces, { ...common, ...hover, ...layout }, { displayModeBar: false, responsive: true });
  if (isNew) {
    chart.on("plotly_click", ({ points: [{ customdata }] }) => customdata === undefined || choose(customdata));
    chart.on("plotly_clickannotation", ({ annotation }) => choose(Number(annotation.name)));
  }
}
