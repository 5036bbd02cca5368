"use strict";

const { comparison, listings } = JSON.parse(document.getElementById("data").textContent);
const shaders = comparison.shaders.map((shader, at) => ({ ...shader, listings: listings[at] }));
const METRICS = ["bytes", "groups", "cycles", "temps"];
const TITLES = { naive: "naive", mesa: "Mesa", optimized: "optimized" };
// Ratios are to Mesa wherever any log has its result.
const reference = shaders.some((shader) => shader.mesa) ? "mesa" : "naive";

// Each phase's column in a listing, and its unit.
const COLUMNS = ["p0", "p1", "pck", "tst", "mov", "be"];
const PHASES = {
  p0: [0, "main"], p1: [1, "main"], pck: [2, "main"], tst: [3, "main"], mov: [4, "main"], backend: [5, "main"],
  b0: [0, "bitwise"], b1: [1, "bitwise"], b2: [2, "bitwise"], ctrl: [0, "control"],
};

// Children that are strings become text nodes, so nothing from the input is ever parsed as markup.
function element(tag, properties, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

function fill(id, children) {
  document.getElementById(id).replaceChildren(element("div", { style: "display: contents" }, children));
}

function ratio(shader, metric) {
  const before = shader[reference]?.[metric];
  return before == null ? null : Math.max(shader.optimized[metric], 1) / Math.max(before, 1);
}

function chart({ metric, ratio: mean, helped, hurt }) {
  const known = shaders.filter((shader) => ratio(shader, metric) !== null);
  known.sort((a, b) => ratio(a, metric) - ratio(b, metric));
  const top = Math.max(1, ratio(known.at(-1), metric));
  const bar = (shader) => element("div", {
    className: ratio(shader, metric) > 1 ? "bar worse" : "bar",
    style: `height: ${100 * ratio(shader, metric) / top}%`,
    title: `${shader.name}: ${ratio(shader, metric).toFixed(2)}`,
    onclick: () => choose(shader),
  });
  const one = element("div", { className: "one faint", style: `bottom: ${100 / top}%` }, [`${TITLES[reference]} = 1`]);
  return element("section", {}, [
    element("strong", {}, [mean.toFixed(2)]),
    ` of ${TITLES[reference]} in ${metric}`,
    element("div", { className: "faint" }, [`geometric mean; ${helped} helped, ${hurt} hurt`]),
    element("div", { className: "plot" }, [...known.map(bar), one]),
  ]);
}

const columns = [
  { title: "shader", value: (shader) => shader.name },
  ...METRICS.flatMap((metric) => [
    ...Object.entries({ ...TITLES, optimized: "opt" }).map(([key, title]) => ({ title, value: (shader) => shader[key]?.[metric] })),
    { title: "ratio", value: (shader) => ratio(shader, metric), digits: 2, worseAbove: 1 },
  ]),
  { title: "bound", value: (shader) => shader.cycle_bound },
  { title: "reach %", value: (shader) => shader.reach?.percent, warning: (shader) => shader.reach?.warning },
  { title: "ms", value: (shader) => shader.compile_ms, digits: 1 },
];

function tableRow(shader) {
  const cell = ({ value, digits, worseAbove, warning }) => {
    const title = warning?.(shader) ?? "";
    const className = title || value(shader) > worseAbove ? "worse" : "";
    return element("td", { className, title }, [value(shader)?.toFixed(digits) ?? "–"]);
  };
  const name = element("td", {}, [element("button", {}, [shader.name])]);
  shader.row = element("tr", { onclick: () => choose(shader) }, [name, ...columns.slice(1).map(cell)]);
  return shader.row;
}

function table() {
  const body = element("tbody", {}, shaders.map(tableRow));
  const headings = columns.map(({ title, value }) => {
    const heading = element("th", {}, [element("button", {}, [title])]);
    heading.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      // Missing figures go last in either direction.
      const order = (a, b) => (a == null) - (b == null) || sign * ((a > b) - (a < b));
      for (const shader of shaders.toSorted((a, b) => order(value(a), value(b)))) body.append(shader.row);
    };
    return heading;
  });
  const metrics = METRICS.map((metric) => element("th", { colSpan: 4 }, [metric]));
  const above = element("tr", {}, [element("th"), ...metrics, element("th", { colSpan: 3 })]);
  return element("table", {}, [element("thead", {}, [above, element("tr", {}, headings)]), body]);
}

function listingRow([label, text, bytes, phases]) {
  const cells = COLUMNS.map(() => element("td", { className: "phase" }));
  for (const phase of phases.split(" ").filter(Boolean)) {
    const [column, unit] = PHASES[phase];
    Object.assign(cells[column], { className: `phase ${unit}`, title: `${unit}: ${phase}` });
  }
  const [ops, attributes = ""] = text.split(/(?=\{)/);
  const code = [label ? `${label}: ${ops}` : ops, element("span", { className: "faint" }, [attributes])];
  return element("tr", {}, [...cells, element("td", { className: "faint" }, [bytes]), element("td", {}, code)]);
}

function listing(key, figures, lines) {
  const units = ["main", "bitwise", "control"].flatMap((unit) =>
    [element("span", { style: `color: var(--${unit})` }, [" ■ "]), `${figures[`${unit}_groups`]} ${unit}`]);
  const { shortest_path: shortest, longest_path: longest } = figures;
  const path = shortest === longest ? "" : `; ${shortest} to ${longest} cycles on a path`;
  const heading = element("tr", {}, [...COLUMNS, "B", "group"].map((title) => element("th", {}, [title])));
  return element("section", {}, [
    element("h3", {}, [`${TITLES[key]}: ${figures.bytes} bytes, ${figures.groups} groups`]),
    element("div", { className: "faint" }, [...units, path]),
    element("table", {}, [heading, ...lines.map(listingRow)]),
  ]);
}

function verdict({ verification, reach }) {
  if (!reach) return verification;
  const reached = `reached ${reach.groups_reached} of ${reach.groups} groups and ${reach.effects_reached} of ${reach.effects} effects`;
  return `${verification}, ${reached}${reach.warning ? `; warning: ${reach.warning}` : ""}`;
}

function choose(chosen) {
  for (const shader of shaders) shader.row.classList.toggle("chosen", shader === chosen);
  fill("chosen", [`${chosen.name} (${chosen.stage} shader, verification ${verdict(chosen)})`]);
  const sides = [chosen.mesa ? "mesa" : "naive", "optimized"];
  fill("listings", sides.map((key, side) => (chosen[key] ? listing(key, chosen[key], chosen.listings[side]) : "")));
}

fill("settings", [Object.entries(comparison.settings).map((setting) => setting.join(": ")).join(" · ")]);
fill("charts", comparison.summary[`against_${reference}`].map(chart));
fill("failures", comparison.failures.map(({ name, error }) => element("li", {}, [`${name}: ${error}`])));
fill("table", [table()]);
if (shaders.length > 0) choose(shaders[0]);
