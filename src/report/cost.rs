//! An explanation as text: the summary, and the source with the cost of each line.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::inert;
use crate::explain::{Compiler, Explanation, GroupCost, LineCost};
use crate::read::Origins;

/// How many lines without cost are shown on each side of one with cost.
const CONTEXT: u32 = 4;

type Figure = fn(&Explanation) -> Option<String>;

fn number(value: u32) -> Option<String> {
    Some(value.to_string())
}

const FIGURES: [(&str, Figure); 13] = [
    ("cycles", |code| number(code.statistics.cycles)),
    ("  on the shortest path", |code| number(code.statistics.shortest_path)),
    ("  on the longest path", |code| number(code.statistics.longest_path)),
    // Without input lines, it cannot be told which of Mesa's groups those are.
    ("  of uniform work", |code| {
        number(code.uniform_cycles).filter(|_| {
            code.compiler != Compiler::Mesa
                || code.source_lines.iter().any(|line| line.line.is_some() || line.driver.is_some())
        })
    }),
    ("limiting unit", |code| Some(code.limiting_unit.title().to_owned())),
    ("bytes", |code| number(code.statistics.bytes)),
    ("temps", |code| number(code.temps?)),
    ("resident tasks", |code| number(code.resident_tasks?)),
    ("loads", |code| number(code.loads)),
    ("stores and atomics", |code| number(code.stores)),
    ("samples", |code| number(code.samples)),
    ("varyings", |code| number(code.varyings)),
    ("spilled bytes", |code| number(code.spill_bytes)),
];

fn place(file: Option<&str>, line: Option<u32>) -> Option<String> {
    Some(format!("{}:{}", inert(file?), line?))
}

/// A column for each explanation, and the loops of the first.
pub fn summary(columns: &[&Explanation]) -> String {
    let mut text = String::new();
    let compiler: Figure =
        |code| Some(if code.compiler == Compiler::Mesa { "Mesa" } else { "rogueopt" }.to_owned());
    for (title, figure) in [("", compiler)].into_iter().chain(FIGURES) {
        let cells =
            columns.iter().map(|column| format!("{:>14}", figure(column).unwrap_or_else(|| "-".to_owned())));
        _ = writeln!(text, "  {title:22}{}", cells.collect::<String>());
    }
    for (number, cost) in (1..).zip(columns.iter().take(1).flat_map(|first| &first.loops)) {
        let name = place(cost.file.as_deref(), cost.line)
            .map_or(format!("Loop {number}"), |at| format!("The loop at {at}"));
        let counted = |count: u32, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
        let [cycles, loads, samples] =
            [counted(cost.cycles, "cycle"), counted(cost.loads, "load"), counted(cost.samples, "sample")];
        _ = writeln!(text, "  {name} takes {cycles} a pass, with {loads} and {samples}.");
    }
    text + "  Cycles are estimates with no latency, and count each loop once. No output has run on a GPU.\n"
}

const COLUMNS: &str = "  cycles  uniform  live";

fn cells(cost: Option<&LineCost>) -> String {
    let Some(cost) = cost else { return " ".repeat(COLUMNS.len()) };
    let uniform = Some(cost.uniform_cycles).filter(|&cycles| cycles > 0).and_then(number).unwrap_or_default();
    format!("{:8}{uniform:>9}{:6}", cost.cycles, cost.live_registers)
}

/// The headings and texts of a section for each source file, and of one for all else.
pub fn source(explanation: &Explanation, origins: &Origins) -> Vec<(String, String)> {
    let mut sections = Vec::new();
    for (name, text) in &origins.files {
        let of_file = explanation.source_lines.iter().filter(|cost| cost.file.as_ref() == Some(name));
        let costs: BTreeMap<u32, &LineCost> = of_file.filter_map(|cost| Some((cost.line?, cost))).collect();
        if !costs.is_empty() {
            sections.push((
                format!("Source of {}", inert(name)),
                annotated(text.as_deref().unwrap_or_default(), &costs),
            ));
        }
    }
    let mut apart = |heading: &str, costs: Vec<&LineCost>| {
        let row = |cost: &&LineCost| {
            format!("{}  {}\n", cells(Some(cost)), inert(cost.driver.as_deref().unwrap_or("no line")))
        };
        sections.extend((!costs.is_empty()).then(|| {
            (heading.to_owned(), format!("{COLUMNS}\n") + &costs.iter().map(row).collect::<String>())
        }));
    };
    let (added, lost) = explanation
        .source_lines
        .iter()
        .filter(|cost| cost.line.is_none())
        .partition(|cost| cost.driver.is_some());
    apart("Added by the driver", added);
    apart("Without a source line", lost);
    sections
}

fn annotated(text: &str, costs: &BTreeMap<u32, &LineCost>) -> String {
    let mut lines: BTreeMap<u32, &str> = costs.keys().map(|&line| (line, "")).collect();
    let is_near_cost = |&(line, _): &(u32, &str)| {
        costs.range(line.saturating_sub(CONTEXT)..=line + CONTEXT).next().is_some()
    };
    lines.extend((1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(is_near_cost));
    let (mut shown, mut previous) = (format!("{COLUMNS}   line\n"), None);
    for (line, code) in lines {
        if previous.replace(line).is_some_and(|previous| previous + 1 < line) && !text.is_empty() {
            _ = writeln!(shown, "{}{:>7}", cells(None), "...");
        }
        let row =
            format!("{}{line:7}  {}", cells(costs.get(&line).copied()), inert(&code.replace('\t', "    ")));
        _ = writeln!(shown, "{}", row.trim_end());
    }
    shown
}

/// Where in the source a group comes from. A line of the main file is a number alone.
pub fn origin_note(explanation: &Explanation, origins: &Origins, group: &GroupCost) -> String {
    let name = |cost: &LineCost| match (&cost.file, cost.line) {
        (Some(file), Some(line)) if origins.files.get_index_of(file) == Some(0) => {
            Some(format!("line {line}"))
        }
        (file, line) => place(file.as_deref(), line).or(cost.driver.as_deref().map(inert)),
    };
    let names: Vec<String> =
        group.source_lines.iter().filter_map(|&at| name(&explanation.source_lines[at])).collect();
    names.join(", ")
}
