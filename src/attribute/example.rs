//! The shortest piece of a real shader that shows what a cause does.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Cause;
use crate::compile::Compiled;
use crate::explain::Code;
use crate::ir::{Shader, Statement};
use crate::isa::{self, Group};

/// No excerpt has more input lines.
const MOST_LINES: usize = 24;

/// The groups that some input lines become, as assembly text. They need not be neighbours.
#[derive(Debug, Serialize)]
pub struct Example {
    pub shader: String,
    pub lines: Vec<u32>,
    pub mesa: Vec<String>,
    /// Whether the log does not say which of Mesa's groups those are.
    pub mesa_is_estimate: bool,
    /// Ours, with the causes before this one.
    pub before: Vec<String>,
    /// Ours, with this one too.
    pub after: Vec<String>,
    /// Some other part of the shader grew, so the work may only have moved.
    #[serde(skip)]
    is_doubtful: bool,
}

/// Code, with its groups by input line. Those that have none, such as the ending, are on line 0.
struct Listing<'a> {
    groups: &'a [Group],
    lines: Vec<Vec<u32>>,
    by_line: FxHashMap<u32, Vec<usize>>,
}

impl<'a> Listing<'a> {
    fn new(code: &'a Code) -> Self {
        let (mut lines, mut by_line) = (code.lines_with_control(), FxHashMap::<_, Vec<_>>::default());
        for (at, lines) in lines.iter_mut().enumerate() {
            lines.extend(lines.is_empty().then_some(0));
            lines.iter().for_each(|&line| by_line.entry(line).or_default().push(at));
        }
        Self { groups: &code.groups, lines, by_line }
    }

    fn of_line(&self, line: u32) -> &[usize] {
        self.by_line.get(&line).map_or(&[], |groups| groups)
    }

    /// The lines that share a group with this one.
    fn partners(&self, line: u32) -> impl Iterator<Item = u32> {
        self.of_line(line).iter().flat_map(|&at| &self.lines[at]).copied()
    }

    fn excerpt(&self, lines: &BTreeSet<u32>) -> BTreeSet<usize> {
        lines.iter().flat_map(|&line| self.of_line(line)).copied().collect()
    }

    /// Groups, and then bytes. The padding at the end of the code is no part of an example.
    fn size(&self, excerpt: &BTreeSet<usize>) -> (usize, usize) {
        let bytes = |&at: &usize| {
            let mut group = self.groups[at];
            group.encoding.padding = 0;
            group.size().unwrap_or(0)
        };
        (excerpt.len(), excerpt.iter().map(bytes).sum())
    }

    fn text(&self, excerpt: &BTreeSet<usize>) -> Vec<String> {
        let listing = isa::listing_lines(self.groups);
        excerpt.iter().map(|&at| listing[at].text.clone()).collect()
    }
}

/// For each input line, those that compute its operands.
fn operand_lines(shader: &Shader) -> FxHashMap<u32, Vec<u32>> {
    let mut definitions = vec![None; shader.widths.len()];
    shader
        .body
        .for_each_definition(&mut |value, inst| definitions[value.index()] = inst.map(|inst| inst.line));
    let mut operands = FxHashMap::<_, Vec<_>>::default();
    shader.body.for_each_region(&mut |region| {
        for statement in &region.statements {
            let (line, values) = match statement {
                Statement::Inst(inst) => (inst.line, &inst.args[..]),
                Statement::If(branch) => (branch.line, std::slice::from_ref(&branch.condition)),
                Statement::Loop(_) => continue,
            };
            operands
                .entry(line)
                .or_default()
                .extend(values.iter().filter_map(|value| definitions[value.index()]));
        }
    });
    operands
}

/// The lines that belong with one, unless they are too many: those that share a group with it on either side, and
/// those of operands that have no group of their own any more, since their work went into its groups.
fn closure(
    seed: u32,
    [before, after]: [&Listing<'_>; 2],
    operands: &FxHashMap<u32, Vec<u32>>,
) -> Option<BTreeSet<u32>> {
    let (mut lines, mut pending) = (BTreeSet::from([seed]), vec![seed]);
    while let Some(line) = pending.pop() {
        let absorbed =
            operands.get(&line).into_iter().flatten().copied().filter(|&line| after.of_line(line).is_empty());
        let related = before.partners(line).chain(after.partners(line)).chain(absorbed);
        pending.extend(related.filter(|&line| lines.insert(line)));
        if lines.len() > MOST_LINES {
            return None;
        }
    }
    Some(lines)
}

impl Example {
    /// `ours` is the code without the cause and with it.
    pub(super) fn shortest(
        name: &str,
        shader: &Shader,
        cause: &Cause,
        mesa: &Code,
        ours: [&Compiled; 2],
    ) -> Option<Self> {
        let ours = ours.map(Code::ours);
        let [mesas, before, after] = [mesa, &ours[0], &ours[1]].map(Listing::new);
        let (operands, forms) = (operand_lines(shader), isa::forms_by_group(after.groups));
        let seeds: BTreeSet<u32> = after.by_line.keys().copied().collect();
        let closures = seeds.into_iter().filter_map(|seed| closure(seed, [&before, &after], &operands));
        let pieces: Vec<_> = closures
            .map(|lines| ([&mesas, &before, &after].map(|side| side.excerpt(&lines)), lines))
            .collect();

        let shows_cause = |[of_mesa, old, new]: &[BTreeSet<usize>; 3]| {
            let has_form = |form| new.iter().any(|&at| forms[at].contains(form));
            after.size(new) < before.size(old).min(mesas.size(of_mesa))
                && if let Cause::Form(form) = cause { has_form(*form) } else { true }
        };
        let ([of_mesa, old, new], lines) = pieces
            .iter()
            .filter(|(sides, _)| shows_cause(sides))
            .min_by_key(|([of_mesa, old, new], _)| rank([of_mesa, old, new].map(BTreeSet::len)))?;
        let grew = pieces.iter().any(|([_, old, new], _)| new.len() > old.len());
        Some(Self {
            shader: name.to_owned(),
            lines: lines.iter().copied().filter(|&line| line > 0).collect(),
            mesa: mesas.text(of_mesa),
            mesa_is_estimate: mesa.lines_are_estimated,
            before: before.text(old),
            after: after.text(new),
            is_doubtful: grew && !matches!(cause, Cause::Form(_)),
        })
    }

    /// Lower is better.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        (self.is_doubtful, rank([&self.mesa, &self.before, &self.after].map(Vec::len)))
    }
}

/// An example in which a group goes comes first, and then the shorter one.
fn rank([mesa, before, after]: [usize; 3]) -> (bool, usize) {
    (after == before, mesa + before + after)
}
