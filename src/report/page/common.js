"use strict";

const { comparison, objections, views } = JSON.parse(document.getElementById("data").textContent);
const shaders = comparison.shaders.map((shader, at) => ({ ...shader, view: views[at] }));
const METRICS = ["bytes", "groups", "cycles", "temps"];
const TITLES = { naive: "naive", mesa: "Mesa", optimized: "optimized" };

// Children that are strings become text nodes, so nothing from the input is ever parsed as markup.
function element(tag, properties, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

function fill(id, children) {
  document.getElementById(id).replaceChildren(element("div", { style: "display: contents" }, children));
}

function headings(titles) {
  return element("thead", {}, [element("tr", {}, titles.map((title) => element("th", {}, [title])))]);
}

function counted(count, what) {
  return `${count} ${what}${count === 1 ? "" : "s"}`;
}
