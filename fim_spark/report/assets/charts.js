// Support against confidence, and the search's progress.
"use strict";

// Round values for a logarithmic scale. Over a short span, any evenly spaced ones will do.
function logTicks(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const steps = high / low > 300 ? [1] : high / low > 6 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const all = Array.from({ length: 20 }, (_, power) => steps.map((step) => step * 10 ** (power - 10))).flat();
  const ticks = all.filter((tick) => tick >= low && tick <= high);
  return ticks.length > 1 || !values.length ? ticks : [...new Set([low, high])];
}

function drawScatter(rules) {
  const dots = [...rules].sort((one, other) => one.lift - other.lift); // The highest lifts are drawn on top.
  const [lifts, supports] = ["lift", "support"].map((key) => dots.map((rule) => rule[key]));
  const trace = {
    x: supports,
    y: dots.map((rule) => rule.confidence),
    mode: "markers",
    hovertext: dots.map(ruleText),
    hoverinfo: "text",
    marker: {
      size: dots.length > 500 ? 5 : 8,
      color: lifts.map(Math.log),
      colorscale: [[0, "#f3d98b"], [0.35, "#5fb7a5"], [0.7, "#1f6fa8"], [1, "#1b1f5c"]],
      colorbar: {
        title: { text: "Lift" },
        thickness: 12,
        outlinewidth: 0,
        tickvals: logTicks(lifts).map(Math.log),
        ticktext: logTicks(lifts).map((lift) => `${digits(lift, 3)}×`),
      },
    },
  };
  draw("scatter", [trace], {
    xaxis: {
      title: { text: "Support: the share of all baskets" },
      type: "log",
      tickvals: logTicks(supports),
      ticktext: logTicks(supports).map(percent),
    },
    yaxis: { title: { text: "Confidence: how often it comes true" }, tickformat: ".0%", range: [0, 1.03] },
    margin: { l: 60, r: 0, t: 10, b: 50 },
  });
}

function drawProgress() {
  const { passes, iterations } = data;
  if (iterations?.length) {
    let found = 0;
    const trace = { x: iterations.map((one) => one.iteration), y: iterations.map((one) => (found += one.itemsets_found)) };
    draw("progress", [{ ...trace, mode: "lines+markers", line: { color: "#14639e" } }], {
      xaxis: { title: { text: "Round" }, dtick: Math.ceil(iterations.length / 15) },
      yaxis: { title: { text: "Combinations found" }, rangemode: "tozero" },
      height: 260,
      margin: { l: 70, r: 10, t: 10, b: 45 },
    });
    return;
  }
  const bars = {
    type: "bar",
    orientation: "h",
    y: passes.map((one) => `${one.pass}. ${one.name} `),
    x: passes.map((one) => one.seconds),
    text: passes.map((one) => (one.candidates ? `${whole(one.candidates)} counted` : "")),
    hoverinfo: "x",
    marker: { color: "#7db3dc" },
  };
  draw("progress", [bars], {
    xaxis: { title: { text: "Seconds" } },
    yaxis: { autorange: "reversed", automargin: true },
    height: 70 + 28 * passes.length,
    margin: { r: 10, t: 10, b: 45 },
  });
}
