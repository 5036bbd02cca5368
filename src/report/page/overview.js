// All the shaders: a chart for each figure, and a table that sorts and filters.

// Ratios are to Mesa wherever any log has its result.
const reference = shaders.some((shader) => shader.mesa) ? "mesa" : "naive";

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
    element("div", { className: "faint" }, [`geometric mean; ${helped} below ${TITLES[reference]}, ${hurt} above`]),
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
  const name = element("td", {}, [element("button", {}, [shader.name]), shader.duplicates.length > 0 ? ` × ${shader.duplicates.length + 1}` : ""]);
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

const hasName = (list) => {
  const names = new Set(list.map(({ name }) => name));
  return (shader) => names.has(shader.name);
};
const subsets = Object.entries({
  "all shaders": () => true,
  [`those with a figure above ${TITLES[reference]}`]: (shader) => METRICS.some((metric) => ratio(shader, metric) > 1),
  "those hurt since the baseline": comparison.baseline && hasName(comparison.baseline.hurt),
  "those helped since the baseline": comparison.baseline && hasName(comparison.baseline.helped),
  "those over the budget": comparison.budget && hasName(comparison.budget.over),
}).filter(([, contains]) => contains);
const [filter, subset] = ["filter", "subset"].map((id) => document.getElementById(id));

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const [, contains] = subsets[subset.selectedIndex];
  for (const shader of shaders) {
    const text = [shader.name, shader.stage, ...shader.duplicates].join(" ").toLowerCase();
    shader.row.hidden = !contains(shader) || !words.every((word) => text.includes(word));
  }
  fill("shown", [`${shaders.filter((shader) => !shader.row.hidden).length} of ${counted(shaders.length, "shader")}`]);
}

fill("settings", [Object.entries(comparison.settings).map((setting) => setting.join(": ")).join(" · ")]);
fill("charts", comparison.summary[`against_${reference}`].map(chart));
fill("table", [table()]);
subset.append(...subsets.map(([title]) => element("option", {}, [title])));
filter.oninput = subset.onchange = applyFilter;
applyFilter();
if (shaders.length > 0) choose(shaders[0]);
