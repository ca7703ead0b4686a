// The lists and the table, and the search and chosen item that filter the whole page.
"use strict";

const PAGE_ROWS = 20;
const SHORTLIST_ROWS = 10;
const TYPING_PAUSE_MS = 150;
const rules = data.rules.map(asRule);
const shortlist = data.shortlist.map(({ rule, adjustedLift }, place) => ({ ...asRule(rule, place), adjustedLift }));
const view = { item: null, matching: rules, key: "order", direction: 1, page: 0 };

function itemButton(item) {
  const { name, code } = data.items[item];
  const className = item === view.item ? "item chosen" : "item";
  return element("button", { className, title: code === name ? "" : `Code ${code}`, onclick: () => choose(item) }, name);
}

function side(items) {
  return items.flatMap((item, place) => (place ? [" + ", itemButton(item)] : [itemButton(item)]));
}

// Under a filter that leaves few of the shortlist, the strongest matching rules fill it up.
function withStrongest(picks) {
  const itemset = (rule) => [...rule.items].sort().join();
  const listed = new Map(picks.map((rule) => [itemset(rule), rule]));
  for (const rule of view.matching) {
    if (listed.size < SHORTLIST_ROWS && rule.lift > 1 && !listed.has(itemset(rule))) listed.set(itemset(rule), rule);
  }
  return [...listed.values()];
}

function showShortlist(picks) {
  const entries = picks.map((rule) => {
    const figures =
      `${whole(rule.both)} of ${whole(rule.leftCount)} baskets. That is ${times(rule.lift)} the usual ` +
      percent(rule.usual) +
      (rule.adjustedLift ? `, or ${times(rule.adjustedLift)} like for like.` : ".");
    const words = [`${percent(rule.confidence)} of baskets with `, ...side(rule.left), " also have ", ...side(rule.right)];
    return element("li", {}, ...words, element("div", { className: "note" }, figures));
  });
  const nothing = element("li", { className: "empty" }, "No rule stands out.");
  byId("shortlist").replaceChildren(...(entries.length ? entries : [nothing]));
}

function showTopItems() {
  const rows = data.topItems.map((item) => {
    const { count } = data.items[item];
    const bar = element("div", { className: "bar", title: `${whole(count)} baskets` });
    bar.style.width = `${(100 * count) / data.items[data.topItems[0]].count}%`;
    return element("div", { className: "row" }, itemButton(item), bar, element("span", {}, percent(count / data.baskets)));
  });
  byId("top-items").replaceChildren(...rows);
}

function showTable() {
  const { key, direction, page, matching } = view;
  const compare = key.endsWith("Text") ? new Intl.Collator("en", { numeric: true }).compare : (one, other) => one - other;
  const sorted = [...matching].sort((one, other) => direction * compare(one[key], other[key]));
  const rows = sorted.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS).map((rule) => {
    const figures = [percent(rule.confidence), times(rule.lift), whole(rule.both), percent(rule.support)];
    const cells = [[whole(rule.order)], side(rule.left), side(rule.right), ...figures.map((figure) => [figure])];
    return element("tr", {}, ...cells.map((content) => element("td", {}, ...content)));
  });
  byId("rules").tBodies[0].replaceChildren(...rows);
  for (const heading of byId("rules").querySelectorAll("th")) {
    heading.ariaSort = heading.dataset.key !== key ? null : direction > 0 ? "ascending" : "descending";
  }
  const pages = Math.ceil(sorted.length / PAGE_ROWS);
  byId("page").textContent = pages ? `Page ${whole(page + 1)} of ${whole(pages)}` : "No rule matches";
  byId("previous").disabled = page === 0;
  byId("next").disabled = page + 1 >= pages;
}

function showAll() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  const matches = (rule) =>
    (view.item === null || rule.items.includes(view.item)) && words.every((word) => rule.searchText.includes(word));
  Object.assign(view, { matching: rules.filter(matches), page: 0 });
  const amount = `${whole(rules.length)} ${rules.length < data.allRules ? "strongest " : ""}rules`;
  const isFiltered = words.length || view.item !== null;
  byId("matching").textContent = isFiltered ? `${whole(view.matching.length)} of the ${amount}` : `Showing the ${amount}`;
  byId("clear").hidden = view.item === null;
  byId("clear").textContent = view.item === null ? "" : `Only ${nameOf(view.item)} ✕`;
  const picks = shortlist.filter(matches);
  showShortlist(isFiltered ? withStrongest(picks) : picks);
  showTopItems();
  showTable();
  drawNetwork([...picks, ...view.matching], view.item);
  drawScatter(view.matching);
}

// Choosing the chosen item again, or null, ends the filter.
function choose(item) {
  view.item = item === view.item ? null : item;
  byId("search").value = "";
  showAll();
}

for (const heading of byId("rules").querySelectorAll("th")) {
  heading.onclick = () => {
    const { key } = heading.dataset;
    const firstDirection = heading.className === "text" ? 1 : -1;
    Object.assign(view, { key, direction: key === view.key ? -view.direction : firstDirection, page: 0 });
    showTable();
  };
}
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).onclick = () => {
    view.page += step;
    showTable();
  };
}
let typing;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(showAll, TYPING_PAUSE_MS);
};
byId("clear").onclick = () => choose(null);
showAll();
drawProgress();
