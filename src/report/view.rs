//! What the page shows of one shader: its source and two listings, where each group names its rows of the source.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use crate::compile::Compiled;
use crate::explain::{Code, Explanation};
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

/// Its label, its text, its bytes, the phases that it fills, and its places in [`View::rows`].
type GroupRow = (Option<String>, String, Option<usize>, String, Vec<usize>);

/// Sorts a row into its place: the section's number, and then the line or the driver's purpose.
type Place = (usize, Option<u32>, Option<String>);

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

        let mut rows = BTreeMap::<Place, (String, [u32; 2])>::new();
        if source.is_none() {
            let row = |line| Some(((0, Some(line), None), (input_line(line)?, [0; 2])));
            rows.extend(ir_lines(shader).filter_map(row));
        }
        for (file, text) in origins.files.values().enumerate() {
            let lines = (1..).zip(text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}').lines());
            rows.extend(lines.map(|(line, text)| ((file, Some(line), None), (text.to_owned(), [0; 2]))));
        }
        let codes = [first, Some(Code::ours(compiled))];
        let explanations =
            codes.each_ref().map(|code| Some(Explanation::new(shader, Some(origins), core, code.as_ref()?)));
        let places = explanations.each_ref().map(|explanation| {
            let costs = explanation.iter().flat_map(|explanation| &explanation.source_lines);
            let places = costs.map(|cost| {
                let file = cost.file.as_ref().and_then(|file| origins.files.get_index_of(file));
                let section = file.unwrap_or(origins.files.len() + usize::from(cost.driver.is_none()));
                ((section, cost.line, cost.driver.clone()), cost.cycles)
            });
            places.collect::<Vec<(Place, u32)>>()
        });
        for (side, places) in places.iter().enumerate() {
            for (place, cycles) in places {
                rows.entry(place.clone()).or_insert((place.2.clone().unwrap_or_default(), [0; 2])).1[side] =
                    *cycles;
            }
        }

        let order: Vec<&Place> = rows.keys().collect();
        let listings = [0, 1].map(|side| {
            let groups = codes[side].iter().flat_map(|code| &code.groups);
            let costs = explanations[side].iter().flat_map(|explanation| &explanation.listing);
            let row_of = |&at: &usize| order.binary_search(&&places[side][at].0).ok();
            let rows = groups.zip(costs).map(|(group, cost)| {
                let rows = cost.source_lines.iter().filter_map(row_of).collect();
                (cost.label.clone(), cost.text.clone(), group.size().ok(), phases(group), rows)
            });
            rows.collect()
        });
        let sections: Vec<&str> = origins.files.keys().map(String::as_str).chain(NO_FILE).collect();
        let row = |((section, line, _), (text, cycles)): (Place, _)| SourceRow {
            section: sections[section].to_owned(),
            line,
            text,
            cycles,
        };
        Self {
            is_ir: source.is_none(),
            rows: rows.into_iter().map(row).collect(),
            listings,
            first_is_estimate: codes[0].as_ref().is_some_and(|code| code.lines_are_estimated),
        }
    }
}

fn phases(group: &Group) -> String {
    group.ops().map(|(phase, _)| phase.to_string()).collect::<Vec<_>>().join(" ")
}
