// One shader: its source beside two listings. Picking a row of any of them marks what belongs to it in the others.

// Each phase's column in a listing, and its unit.
const COLUMNS = ["p0", "p1", "pck", "tst", "mov", "be"];
const PHASES = {
  p0: [0, "main"], p1: [1, "main"], pck: [2, "main"], tst: [3, "main"], mov: [4, "main"], backend: [5, "main"],
  b0: [0, "bitwise"], b1: [1, "bitwise"], b2: [2, "bitwise"], ctrl: [0, "control"],
};

// `places` are the rows of the source that a row stands for.
function pickable(places, cells) {
  const row = element("tr", { places, tabIndex: 0, onclick: () => pick(places, row) }, cells);
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

function pick(places, origin) {
  const counts = [...document.querySelectorAll("#panes .pane")].map((pane) => {
    const rows = [...pane.querySelectorAll("tr")];
    const marked = rows.filter((row) => row.classList.toggle("marked", !!row.places?.some((at) => places.includes(at))));
    if (marked.length > 0 && !pane.contains(origin)) pane.scrollTop = marked[0].offsetTop - pane.clientHeight / 3;
    return `${counted(marked.length, pane.id === "source" ? "line" : "group")} of ${pane.ariaLabel}`;
  });
  fill("picked", [`Marked: ${counts.join(", ")}.`]);
}

function pane(id, ariaLabel, title, note, titles, rows) {
  const table = element("table", {}, [headings(titles), element("tbody", {}, rows)]);
  return element("section", {}, [
    element("h3", {}, [title]),
    element("div", { className: "faint" }, note),
    element("div", { id, ariaLabel, className: "pane" }, [table]),
  ]);
}

function sourcePane({ is_ir, rows }, firstTitle) {
  const number = (className) => (value) => element("td", { className: `number ${className}` }, [value || ""]);
  const lines = rows.flatMap(({ section, line, text, cycles }, at) => {
    const heading = element("tr", { className: "section" }, [element("th", { colSpan: 4 }, [section])]);
    const row = pickable([at], [...cycles.map(number("cycles")), number("faint")(line), element("td", { className: "text" }, [text])]);
    return section === rows[at - 1]?.section ? [row] : [heading, row];
  });
  const title = is_ir ? "IR, since the input has no source" : "Source";
  return pane("source", is_ir ? "the IR" : "the source", title, ["with each line's cycles"], [firstTitle, "opt", "line", ""], lines);
}

function groupRow({ label, text, bytes, phases, places }) {
  const cells = COLUMNS.map(() => element("td", { className: "phase" }));
  for (const phase of phases) {
    const [column, unit] = PHASES[phase];
    Object.assign(cells[column], { className: `phase ${unit}`, title: `${unit}: ${phase}` });
  }
  const [ops, attributes = ""] = text.split(/(?=\{)/);
  const code = [label ? `${label}: ${ops}` : ops, element("span", { className: "faint" }, [attributes])];
  return pickable(places, [...cells, element("td", { className: "number faint" }, [bytes]), element("td", {}, code)]);
}

function listingPane(key, figures, groups, isEstimate) {
  const units = ["main", "bitwise", "control"].flatMap((unit) =>
    [element("span", { style: `color: var(--${unit})` }, [" ■ "]), `${figures[`${unit}_groups`]} ${unit}`]);
  const { shortest_path: shortest, longest_path: longest } = figures;
  const path = shortest === longest ? "" : `; ${shortest} to ${longest} cycles on a path`;
  const title = `${TITLES[key]}: ${figures.bytes} bytes, ${figures.groups} groups`;
  const note = [...units, path, isEstimate ? "; the log does not give their lines, so those are estimated" : ""];
  return pane(key, `the ${TITLES[key]} code`, title, note, [...COLUMNS, "B", "group"], groups.map(groupRow));
}

function verification({ verification, reach }) {
  if (!reach) return verification;
  const reached = `reached ${reach.groups_reached} of ${reach.groups} groups and ${reach.effects_reached} of ${reach.effects} effects`;
  return `${verification}, ${reached}${reach.warning ? `; warning: ${reach.warning}` : ""}`;
}

function choose(chosen) {
  for (const shader of shaders) shader.row.classList.toggle("chosen", shader === chosen);
  fill("chosen", [`${chosen.name} (${chosen.stage} shader, verification ${verification(chosen)})`]);
  fill("picked", ["Pick a line or a group, to mark what belongs to it."]);
  const { view } = chosen;
  const sides = [chosen.mesa ? "mesa" : "naive", "optimized"];
  const listing = (key, side) =>
    chosen[key] ? listingPane(key, chosen[key], view.listings[side], side === 0 && view.first_is_estimate) : "";
  fill("panes", [sourcePane(view, TITLES[sides[0]]), ...sides.map(listing)]);
}

// A shader's name, which leads to its listings.
function link(name) {
  const shader = shaders.find((shader) => shader.name === name);
  const onclick = () => {
    choose(shader);
    document.getElementById("chosen").scrollIntoView();
  };
  return shader ? element("button", { className: "link", onclick }, [name]) : name;
}
