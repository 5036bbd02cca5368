// The causes of the saving as a bar chart, and the example of the one that is picked.

function exampleOf({ name, what, example, smallest_shader }) {
  const heading = [element("h3", {}, [name]), element("p", {}, [what])];
  if (!smallest_shader) return heading;
  if (!example) return [...heading, element("p", {}, ["No short piece shows it. The smallest shader that it changes is ", link(smallest_shader)])];
  const place = example.source ?? (example.lines.length > 0 ? `input line ${example.lines.join(", ")}` : "its end");
  const side = (title, groups) => [element("div", { className: "faint" }, [title]), element("pre", {}, [groups.join("\n")])];
  return [
    ...heading,
    element("p", {}, ["In ", link(example.shader), `, at ${place}:`]),
    ...side(example.mesa_is_estimate ? "Mesa, found by a diff" : "Mesa", example.mesa),
    ...(`${example.before}` === `${example.mesa}` ? [] : side("rogueopt, with only the causes before this one", example.before)),
    ...side("rogueopt", example.after),
  ];
}

function attributionSection({ shaders: count, whole, unnamed, causes }) {
  const rest = { ...unnamed, name: "unnamed", kind: "", what: "What is left of the difference between Mesa's code and rogueopt's." };
  const parts = [...causes.flatMap((cause) => [cause, ...cause.parts]), rest];
  const bar = (part, metric) => {
    const longest = Math.max(1, ...parts.map((other) => Math.abs(other[metric])));
    const share = whole[metric] === 0 ? "" : `${(100 * part[metric] / whole[metric]).toFixed(1)}%`;
    const style = `width: ${100 * Math.abs(part[metric]) / longest}%`;
    return [
      element("td", { className: "number" }, [part[metric]]),
      element("td", { className: "number faint" }, [share]),
      element("td", { className: "track" }, [element("div", { className: part[metric] < 0 ? "bar worse" : "bar", style })]),
    ];
  };
  const example = element("div", { id: "example" });
  const rows = parts.map((part) => {
    const onclick = () => {
      rows.forEach((other) => other.classList.toggle("chosen", other === row));
      example.replaceChildren(...exampleOf(part));
    };
    const names = [element("td", { className: part.kind }, [element("button", {}, [part.name])]), element("td", { className: "faint" }, [part.kind])];
    const row = element("tr", { onclick }, [...names, ...bar(part, "groups"), ...bar(part, "bytes")]);
    return row;
  });
  rows[0].click();
  const table = element("table", {}, [headings(["cause", "kind", "groups", "", "", "bytes", "", ""]), element("tbody", {}, rows)]);
  return [
    element("h2", {}, [`What saves ${whole.groups} groups and ${whole.bytes} bytes against Mesa, in ${counted(count, "shader")}`]),
    element("div", { className: "halves" }, [element("div", { className: "findings" }, [table]), example]),
  ];
}

if (comparison.attribution) fill("attribution", attributionSection(comparison.attribution));
