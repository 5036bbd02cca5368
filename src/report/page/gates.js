// The baseline and the budget, and whether the command has failed.

function whose({ compiler }) {
  return compiler === "mesa" ? "Mesa's code" : "rogueopt's code";
}

function verdict() {
  if (objections.length === 0) return comparison.baseline || comparison.budget ? [element("p", {}, ["The gate passes."])] : [];
  const failures = comparison.failures.map(({ name, error }) => element("li", {}, [`${name}: ${error}`]));
  const sentence = element("p", {}, [element("strong", {}, ["The comparison fails. "]), objections.join("; ")]);
  return [element("div", { className: "failing" }, [sentence, element("ul", {}, failures)])];
}

function findings(titles, rows) {
  const row = ([isBad, ...cells]) =>
    element("tr", { className: isBad ? "worse" : "" }, cells.map((cell) => element("td", {}, [cell])));
  const table = element("table", {}, [headings(titles), element("tbody", {}, rows.map(row))]);
  return rows.length === 0 ? "" : element("div", { className: "findings" }, [table]);
}

function formerly(name, baselineName, matchedBy) {
  if (matchedBy === "guess") return ` (taken for an edit of ${baselineName})`;
  return name === baselineName ? "" : ` (was ${baselineName})`;
}

function baselineSection(baseline) {
  const { helped, hurt, added, removed, unchecked, other_settings, threshold_percent, mesa_regressions } = baseline;
  const change = (what) => ({ name, baseline_name, matched_by, metric, before, after, past_threshold }) => [
    past_threshold,
    past_threshold ? "past the threshold" : what,
    element("span", {}, [link(name), formerly(name, baseline_name, matched_by)]),
    metric,
    `${before} → ${after}`,
    before === 0 ? "" : `${after > before ? "+" : ""}${(100 * (after - before) / before).toFixed(1)}%`,
  ];
  const notes = [
    `Figures: ${hurt.length} hurt, ${helped.length} helped. Shaders: ${added.length} added, ${removed.length} removed.`,
    ` The threshold is ${threshold_percent}%.`,
    other_settings.length > 0 ? ` The baseline has other settings: ${other_settings.join(", ")}.` : "",
    baseline.compiler !== "mesa" && mesa_regressions > 0 ? ` In Mesa's code, which only --mesa judges, ${mesa_regressions} grew past it.` : "",
  ];
  return element("section", { id: "baseline" }, [
    element("h2", {}, [`Since the baseline, in ${whose(baseline)}`]),
    element("p", {}, notes),
    findings(["", "shader", "figure", "change", ""], [
      ...hurt.toSorted((a, b) => b.past_threshold - a.past_threshold).map(change("hurt")),
      ...helped.map(change("helped")),
      ...added.map((name) => [false, "added", link(name)]),
      ...removed.map((name) => [false, "removed", name]),
      ...unchecked.map((figure) => [false, "not checked", figure]),
    ]),
  ]);
}

function budgetSection(budget) {
  const excess = ({ name, metric, figure, limit }) => [true, link(name), metric, figure ?? "not in the log", limit];
  return element("section", { id: "budget" }, [
    element("h2", {}, [`The budget, for ${whose(budget)}`]),
    element("p", {}, [`${budget.limits.join(", ")}: ${counted(budget.over.length, "figure")} over it.`]),
    findings(["shader", "figure", "has", "limit"], budget.over.map(excess)),
  ]);
}

fill("verdict", verdict());
fill("gates", [
  comparison.baseline ? baselineSection(comparison.baseline) : "",
  comparison.budget ? budgetSection(comparison.budget) : "",
]);
