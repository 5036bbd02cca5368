//! What the page shows of one shader: its source and two listings, where each group names its rows of the source.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use crate::choice::Choice;
use crate::compile::Compiled;
use crate::explain::{Code, Explanation, GroupCost, LineCost};
use crate::ir::{Shader, Statement};
use crate::isa::{Core, Group};
use crate::read::{Entry, Origins};

#[derive(Clone, Debug, Serialize)]
pub struct View {
    /// Whether the rows are the input's IR, for want of a source.
    is_ir: bool,
    rows: Vec<SourceRow>,
    /// Mesa's, or else the naive one, and the optimized one.
    listings: [Vec<GroupRow>; 2],
    first_is_estimate: bool,
}

#[derive(Clone, Debug, Serialize)]
struct SourceRow {
    /// A file, or a heading for what is in none.
    section: String,
    line: Option<u32>,
    text: String,
    /// In each listing.
    cycles: [u32; 2],
}

#[derive(Clone, Debug, Serialize)]
struct GroupRow {
    label: Option<String>,
    text: String,
    bytes: Option<usize>,
    phases: Vec<&'static str>,
    /// In [`View::rows`].
    places: Vec<usize>,
}

/// Sorts a row into its place: the section's number, and then the line or the driver's purpose.
type Place = (usize, Option<u32>, Option<String>);

fn place(cost: &LineCost, origins: &Origins) -> Place {
    let file = cost.file.as_ref().and_then(|file| origins.files.get_index_of(file));
    (file.unwrap_or(origins.files.len() + usize::from(cost.driver.is_none())), cost.line, cost.driver.clone())
}

const NO_FILE: [&str; 2] = ["Added by the driver", "Without a line"];

/// The lines of the input that hold a shader's IR.
fn ir_lines(shader: &Shader) -> RangeInclusive<u32> {
    let mut lines = Vec::new();
    shader.body.for_each_region(&mut |region| {
        lines.extend(region.statements.iter().map(|statement| match statement {
            Statement::Inst(inst) => inst.line,
            Statement::If(branch) => branch.line,
            Statement::Loop(repeat) => repeat.line,
        }));
    });
    let known = lines.iter().copied().filter(|&line| line > 0);
    known.clone().min().unwrap_or(1)..=known.max().unwrap_or(0)
}

impl View {
    /// `input_line` gives a line of the input by its number.
    pub fn new(
        entry: &Entry,
        shader: &Shader,
        core: Core,
        naive: Option<&Compiled>,
        compiled: &Compiled,
        input_line: impl Fn(u32) -> Option<String>,
    ) -> Self {
        let mesa = Code::of_mesa(entry.mesa.as_ref(), entry.origins.as_ref()).ok();
        let first = match (mesa, naive) {
            (Some(mesa), Some(naive)) => Some(mesa.aligned_with(naive)),
            (mesa, naive) => mesa.or(naive.map(Code::ours)),
        };
        let source = entry.origins.as_ref().filter(|origins| !origins.files.is_empty());
        let of_input = Origins::of_input("Input", ir_lines(shader));
        let origins = source.unwrap_or(&of_input);

        let codes = [first, Some(Code::ours(compiled))];
        let explanations =
            codes.each_ref().map(|code| Some(Explanation::new(shader, Some(origins), core, code.as_ref()?)));
        let ir =
            ir_lines(shader).filter(|_| source.is_none()).filter_map(|line| Some((line, input_line(line)?)));
        let rows = source_rows(origins, ir, &explanations);
        let order: Vec<&Place> = rows.keys().collect();
        let listings = [0, 1].map(|side| match (&codes[side], &explanations[side]) {
            (Some(code), Some(explanation)) => {
                listing(&code.groups, explanation, |cost| order.binary_search(&&place(cost, origins)).ok())
            }
            _ => Vec::new(),
        });
        Self {
            is_ir: source.is_none(),
            rows: rows.into_values().collect(),
            listings,
            first_is_estimate: codes[0].as_ref().is_some_and(|code| code.lines_are_estimated),
        }
    }
}

/// A row for each line of the IR and of the source files, and for all else that has a cost.
fn source_rows(
    origins: &Origins,
    ir: impl Iterator<Item = (u32, String)>,
    explanations: &[Option<Explanation>; 2],
) -> BTreeMap<Place, SourceRow> {
    let sections: Vec<&str> = origins.files.keys().map(String::as_str).chain(NO_FILE).collect();
    let row = |section: usize, line, text| SourceRow {
        section: sections[section].to_owned(),
        line,
        text,
        cycles: [0; 2],
    };
    let files = origins.files.values().enumerate().flat_map(|(file, text)| {
        let lines = text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}').lines();
        (1..).zip(lines).map(move |(line, text)| (file, line, text.to_owned()))
    });
    let lines = ir.map(|(line, text)| (0, line, text)).chain(files);
    let mut rows: BTreeMap<Place, SourceRow> =
        lines.map(|(file, line, text)| ((file, Some(line), None), row(file, Some(line), text))).collect();
    for (side, explanation) in explanations.iter().enumerate() {
        for cost in explanation.iter().flat_map(|explanation| &explanation.source_lines) {
            let new =
                |(section, line, driver): &Place| row(*section, *line, driver.clone().unwrap_or_default());
            rows.entry(place(cost, origins)).or_insert_with_key(new).cycles[side] = cost.cycles;
        }
    }
    rows
}

fn listing(
    groups: &[Group],
    explanation: &Explanation,
    row_of: impl Fn(&LineCost) -> Option<usize>,
) -> Vec<GroupRow> {
    let row = |(group, cost): (&Group, &GroupCost)| GroupRow {
        label: cost.label.clone(),
        text: cost.text.clone(),
        bytes: group.size().ok(),
        phases: group.ops().map(|(phase, _)| phase.name()).collect(),
        places: cost.source_lines.iter().filter_map(|&at| row_of(&explanation.source_lines[at])).collect(),
    };
    groups.iter().zip(&explanation.listing).map(row).collect()
}
