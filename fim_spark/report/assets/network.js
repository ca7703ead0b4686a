// The strongest rules as a graph. Items sit on a grid of cells, so that their names never overlap.
"use strict";

const NETWORK = { items: 28, links: 32, linksOfItem: 4, aroundChosen: 15, cellWidth: 118, rows: 7, sweeps: 400 };

// One link for each pair of items, from the strongest rules. Those with one item a side come first.
function strongestLinks(rules, room, chosen) {
  const links = new Map();
  const items = new Set();
  const isCrowded = (item) =>
    item !== chosen && [...links.values()].filter(({ from, to }) => from === item || to === item).length >= NETWORK.linksOfItem;
  const isPair = (rule) => rule.items.length === 2;
  for (const rule of [...rules.filter(isPair), ...rules.filter((one) => !isPair(one))]) {
    if (links.size >= NETWORK.links) break;
    if (rule.lift <= 1 || rule.items.some(isCrowded)) continue;
    if (items.size + rule.items.filter((item) => !items.has(item)).length > room) continue;
    for (const [from, to] of rule.left.flatMap((left) => rule.right.map((right) => [left, right]))) {
      const key = [from, to].sort().join();
      if (!links.has(key)) links.set(key, { from, to, rule });
      items.add(from).add(to);
    }
    if (items.size >= room - 1) break;
  }
  return [[...items], [...links.values()]];
}

// Odd columns are lower, and rows bend a little, so that a link seldom runs through a third item.
function gridCells(columns) {
  return Array.from({ length: columns * NETWORK.rows }, (_, cell) => {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    return { x: column + 0.1 * (row % 2), y: row + 0.5 * (column % 2) };
  });
}

// Each item's cell, found by simulated annealing: short links, and a slight pull to the middle.
function placed(items, links, cells) {
  const neighbours = new Map(items.map((item) => [item, []]));
  for (const { from, to } of links) {
    neighbours.get(from).push(to);
    neighbours.get(to).push(from);
  }
  const middle = { x: cells.at(-1).x / 2, y: cells.at(-1).y / 2 };
  const tenants = cells.map((_, cell) => items[cell]);
  const places = new Map(items.map((item, cell) => [item, cells[cell]]));
  // A link straight down would cross the name below its dot.
  const apart = (one, other) => (one.x - other.x) ** 2 + 0.6 * (one.y - other.y) ** 2;
  const length = (one, other) => apart(one, other) + (Math.abs(one.x - other.x) < 0.5 ? 1.5 : 0);
  const cost = (item) =>
    item === undefined
      ? 0
      : neighbours.get(item).reduce(
          (sum, other) => sum + length(places.get(item), places.get(other)),
          0.01 * apart(places.get(item), middle),
        );
  const swap = (one, other) => {
    [tenants[one], tenants[other]] = [tenants[other], tenants[one]];
    for (const cell of [one, other]) places.set(tenants[cell], cells[cell]);
  };
  let state = 1; // Seeded, so that the page looks the same each time.
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const steps = NETWORK.sweeps * cells.length;
  for (let step = 0; step < steps; step++) {
    const [one, other] = [random(), random()].map((draw) => Math.floor(draw * cells.length));
    const before = cost(tenants[one]) + cost(tenants[other]);
    swap(one, other);
    const rise = cost(tenants[one]) + cost(tenants[other]) - before;
    if (random() >= Math.exp(-rise / (3 * (1 - step / steps) ** 2))) swap(one, other);
  }
  return places;
}

function drawNetwork(rules, chosen) {
  const columns = Math.max(3, Math.floor(byId("network").clientWidth / NETWORK.cellWidth));
  const room = Math.min(chosen === null ? NETWORK.items : NETWORK.aroundChosen, 4 * columns);
  const [items, links] = strongestLinks(rules, room, chosen);
  const places = placed(items, links, gridCells(columns));
  const most = Math.max(...items.map((item) => data.items[item].count));
  const size = (item) => 10 + 14 * Math.sqrt(data.items[item].count / most);
  const highest = Math.max(...links.map(({ rule }) => Math.log(rule.lift)));
  const arrows = links.map(({ from, to, rule }) => ({
    ...{ ax: places.get(from).x, ay: places.get(from).y, axref: "x", ayref: "y", ...places.get(to) },
    ...{ text: "", arrowhead: 2, arrowwidth: 1.5, standoff: size(to) / 2 + 2, startstandoff: size(from) / 2 },
    arrowcolor: `rgba(20, 99, 158, ${0.2 + (0.65 * Math.log(rule.lift)) / highest})`,
  }));
  const labels = items.map((item) => ({
    ...places.get(item),
    ...{ showarrow: false, yanchor: "top", yshift: -size(item) / 2, borderpad: 0, font: { size: 11 } },
    ...{ bgcolor: "rgba(255, 255, 255, 0.85)", captureevents: true, name: String(item) },
    text: chartText(nameOf(item), 16).split("<br>").slice(0, 4).join("<br>"),
  }));
  const dots = {
    x: items.map((item) => places.get(item).x),
    y: items.map((item) => places.get(item).y),
    mode: "markers",
    hovertext: items.map((item) => `${chartText(nameOf(item))}<br>In ${whole(data.items[item].count)} baskets`),
    hoverinfo: "text",
    customdata: items,
    marker: { size: items.map(size), color: items.map((item) => (item === chosen ? "#d9730d" : "#7db3dc")), opacity: 1 },
  };
  const middles = {
    x: links.map(({ from, to }) => (places.get(from).x + places.get(to).x) / 2),
    y: links.map(({ from, to }) => (places.get(from).y + places.get(to).y) / 2),
    mode: "markers",
    marker: { opacity: 0 },
    hovertext: links.map(({ rule }) => ruleText(rule)),
    hoverinfo: "text",
  };
  const nothing = { text: "No rule here has a lift above 1.", showarrow: false, xref: "paper", yref: "paper" };
  draw("network", [middles, dots], {
    annotations: links.length ? [...arrows, ...labels] : [nothing],
    xaxis: { visible: false, range: [-0.5, columns - 0.4] },
    yaxis: { visible: false, range: [NETWORK.rows + 0.2, -0.3] },
    margin: { l: 0, r: 0, t: 0, b: 0 },
  });
}
