//! The shortest piece of a real shader that shows what a cause does.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::cause::Cause;
use super::saving::Saving;
use super::surplus::Surplus;
use crate::explain::Code;
use crate::ir::{Shader, Statement};
use crate::isa::{self, Group, Instr, Opcode};
use crate::pass::Pass;
use crate::read::{Origin, Origins};

/// No excerpt has more input lines.
const MOST_LINES: usize = 64;

/// A shader, and Mesa's code for it.
pub struct Subject<'a> {
    pub name: &'a str,
    pub shader: &'a Shader,
    pub origins: Option<&'a Origins>,
    pub mesa: Code,
}

/// The groups that some input lines become, as assembly text. They need not be neighbours.
#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub shader: String,
    pub lines: Vec<u32>,
    /// The last of them that is in the source, as `FILE:LINE`.
    pub source: Option<String>,
    pub mesa: Vec<String>,
    /// Whether the log does not say which of Mesa's groups those are.
    pub mesa_is_estimate: bool,
    /// With the causes before this one. For one that is credited by counting, that is Mesa's code.
    pub before: Vec<String>,
    /// With this one too.
    pub after: Vec<String>,
    /// Some other part of the shader grew, so the work may only have moved.
    #[serde(skip)]
    is_doubtful: bool,
    /// Mesa's groups lack some of the work, as they do where its lines were estimated wrongly.
    #[serde(skip)]
    is_partial: bool,
}

/// Code, with its groups by input line. Those that have none, such as the ending, are on line 0.
struct Listing<'a> {
    groups: &'a [Group],
    lines: Vec<Vec<u32>>,
    by_line: FxHashMap<u32, Vec<usize>>,
}

/// The places of some groups in a listing.
type Excerpt = BTreeSet<usize>;

fn request(group: &Group) -> Option<Opcode> {
    group.ops().map(|(_, instr)| instr.op).find(|op| op.is_request())
}

impl<'a> Listing<'a> {
    fn new(code: &'a Code) -> Self {
        let (mut lines, mut by_line, mut pending) =
            (code.lines_with_control(), FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (at, (lines, group)) in lines.iter_mut().zip(&code.groups).enumerate() {
            // A wait belongs to all its requests.
            if request(group).is_some() {
                pending.extend(&*lines);
            } else if group.find(Opcode::Wdf).is_some() {
                lines.append(&mut pending);
            }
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

    /// The line nearest to this one that has such a request.
    fn nearest_request(&self, line: u32, op: Opcode) -> Option<u32> {
        let alike = self.groups.iter().zip(&self.lines).filter(|(group, _)| request(group) == Some(op));
        alike.map(|(_, lines)| lines[0]).min_by_key(|other| other.abs_diff(line))
    }

    fn excerpt(&self, lines: &BTreeSet<u32>) -> Excerpt {
        lines.iter().flat_map(|&line| self.of_line(line)).copied().collect()
    }

    /// The padding at the end of the code is left out.
    fn size<'e>(&self, places: impl IntoIterator<Item = &'e usize>) -> Saving {
        let mut groups: Vec<Group> = places.into_iter().map(|&at| self.groups[at]).collect();
        groups.iter_mut().for_each(|group| group.encoding.padding = 0);
        Saving::of(&groups)
    }

    fn requests(&self, excerpt: &Excerpt) -> impl Iterator<Item = Opcode> {
        excerpt.iter().filter_map(|&at| request(&self.groups[at]))
    }

    /// The ops that compute or request something. A test has many spellings, so only its opcode counts.
    fn work(&self, excerpt: &Excerpt) -> Vec<Instr> {
        let kept = |instr: Instr| match instr.op {
            Opcode::Mbyp | Opcode::Movc | Opcode::Pck | Opcode::Wdf => None,
            Opcode::Fadd | Opcode::Fmul | Opcode::Fmad => Some(instr),
            op => Some(Instr::new(op)),
        };
        excerpt.iter().flat_map(|&at| self.groups[at].ops()).filter_map(|(_, instr)| kept(instr)).collect()
    }

    fn text(&self, excerpt: &Excerpt) -> Vec<String> {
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

/// The lines that belong with one, unless they are too many: those that share a group with it on either side, those of
/// operands whose work went into its groups, and that of the request into which its own has merged.
fn closure(
    seed: u32,
    [before, after]: [&Listing<'_>; 2],
    operands: &FxHashMap<u32, Vec<u32>>,
) -> Option<BTreeSet<u32>> {
    let is_gone = |line: u32| after.of_line(line).is_empty();
    let (mut lines, mut pending) = (BTreeSet::from([seed]), vec![seed]);
    while let Some(line) = pending.pop() {
        let absorbed = operands.get(&line).into_iter().flatten().copied().filter(|&operand| is_gone(operand));
        let lost_requests = before
            .of_line(line)
            .iter()
            .filter(|_| is_gone(line))
            .filter_map(|&at| request(&before.groups[at]));
        let merged = lost_requests.filter_map(|op| after.nearest_request(line, op));
        let related = before.partners(line).chain(after.partners(line)).chain(absorbed).chain(merged);
        pending.extend(related.filter(|&line| lines.insert(line)));
        if lines.len() > MOST_LINES {
            return None;
        }
    }
    Some(lines)
}

impl Subject<'_> {
    /// `codes` are those without the cause and with it.
    pub(super) fn shortest_example(
        &self,
        cause: &Cause,
        surplus: Option<Surplus>,
        codes: [&Code; 2],
    ) -> Option<Example> {
        let [mesa, before, after] = [&self.mesa, codes[0], codes[1]].map(Listing::new);
        let (operands, forms) = (operand_lines(self.shader), isa::forms_by_group(after.groups));
        let seeds: BTreeSet<u32> = after.by_line.keys().copied().collect();
        let closures = seeds.into_iter().filter_map(|seed| closure(seed, [&before, &after], &operands));
        let pieces: Vec<_> = closures
            .map(|lines| ([&mesa, &before, &after].map(|side| side.excerpt(&lines)), lines))
            .collect();

        let kinds = surplus.map(|_| codes.map(|code| Surplus::of_each(&code.groups)));
        // Before and after, in the groups by which the cause is credited.
        let sizes = |[_, old, new]: &[Excerpt; 3]| {
            let counts =
                |side: usize, at: usize| kinds.as_ref().is_none_or(|kinds| kinds[side][at] == surplus);
            (
                before.size(old.iter().filter(|&&at| counts(0, at))),
                after.size(new.iter().filter(|&&at| counts(1, at))),
            )
        };
        let shows_cause = |sides @ [of_mesa, old, new]: &[Excerpt; 3]| {
            let (old_size, new_size) = sizes(sides);
            new_size < old_size
                && after.size(new) < mesa.size(of_mesa)
                && (*cause == Cause::Hoist
                    || FxHashSet::from_iter(after.requests(new)) == mesa.requests(of_mesa).collect())
                && match cause {
                    Cause::Form(form) => new.iter().any(|&at| forms[at].contains(*form)),
                    Cause::Pass(Pass::MergeLoads | Pass::MergeStores) => {
                        after.requests(new).count() < before.requests(old).count()
                    }
                    _ => true,
                }
        };
        let showing = pieces.iter().filter(|(sides, _)| shows_cause(sides));
        let is_partial = |[of_mesa, old, new]: &[Excerpt; 3]| {
            let ours = if surplus.is_some() { after.work(new) } else { before.work(old) };
            let (mesas, count) = (mesa.work(of_mesa), |ops: &[Instr], op: Instr| {
                ops.iter().filter(|&&other| other == op).count()
            });
            ours.iter().any(|&op| count(&ours, op) > count(&mesas, op))
        };
        let (sides @ [of_mesa, old, new], lines) =
            showing.min_by_key(|(sides, _)| (is_partial(sides), rank(sides.each_ref().map(Excerpt::len))))?;
        let grew = pieces.iter().map(|(sides, _)| sizes(sides)).any(|(old, new)| new.groups > old.groups);
        Some(Example {
            shader: self.name.to_owned(),
            lines: lines.iter().copied().filter(|&line| line > 0).collect(),
            source: lines.iter().rev().find_map(|&line| self.source_of(line)),
            mesa: mesa.text(of_mesa),
            mesa_is_estimate: self.mesa.lines_are_estimated,
            before: before.text(old),
            after: after.text(new),
            is_doubtful: grew && !matches!(cause, Cause::Form(_)),
            is_partial: is_partial(sides),
        })
    }

    fn source_of(&self, input_line: u32) -> Option<String> {
        let &Origin::Source { file, line } = self.origins?.of(input_line) else { return None };
        Some(format!("{}:{line}", self.origins?.files.get_index(file)?.0))
    }
}

impl Example {
    /// Lower is better.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        (self.is_doubtful, self.is_partial, rank([&self.mesa, &self.before, &self.after].map(Vec::len)))
    }
}

/// An example with fewer groups than both others comes first, and then the shorter one.
fn rank([mesa, before, after]: [usize; 3]) -> (bool, usize) {
    (after >= before.min(mesa), mesa + before + after)
}
