//! Makes the final groups, with the fences, overlap checks and ending that the driver expects.

mod fences;
mod latency;
mod stores;
mod stream;

use super::allocate::Assignment;
use super::layout::{Item, Layout, deactivate_op};
use crate::error::{Error, Result};
use crate::ir::{Shader, Stage};
use crate::isa::{self, Alu, Bank, Condition, Field, Form, Group, Instr, Opcode, Phase, Reg};
use crate::mir::{Bundle, Fitter, Kind, Op, Operand, Packed};
use crate::pass::{Pass, Passes};
use stream::{Entry, Stream, TempSet};

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub groups: Vec<Group>,
    /// For each group, the input lines that it comes from.
    pub lines: Vec<Vec<u32>>,
}

struct Emitter<'a> {
    assignment: &'a Assignment,
    fitter: &'a Fitter,
    passes: Passes,
    stream: Stream,
}

pub fn emit(
    shader: &Shader,
    program: &Packed,
    layout: &Layout,
    assignment: &Assignment,
    fitter: &Fitter,
    passes: Passes,
) -> Result<Code> {
    let stream = Stream { entries: Vec::new(), labels: vec![0; layout.labels] };
    let mut emitter = Emitter { assignment, fitter, passes, stream };
    layout.items.iter().try_for_each(|&item| emitter.item(item, program))?;
    emitter.stream = fences::with_fences(emitter.stream, !passes.has(Pass::FewerFences));
    let can_merge = passes.has(Pass::MergeEnding)
        && matches!(layout.items.last(), Some(Item::Block(_, Condition::Enabled)));
    emitter.end(shader.stage, can_merge);

    let Stream { entries, labels } = emitter.stream;
    let mut groups: Vec<Group> = entries.iter().map(|entry| entry.group).collect();
    if shader.stage == Stage::Fragment && !shader.skips_overlap_checks {
        groups.iter_mut().for_each(|group| group.overlap_check = touches_pixels(group));
    }
    groups.iter_mut().for_each(|group| group.lengthen_for(fitter.forms));
    let offsets = isa::align_end(&mut groups)?;
    for (at, (group, entry)) in groups.iter_mut().zip(&entries).enumerate() {
        if let Some((branch, label)) = group.find(Opcode::Br).zip(entry.target) {
            let offset = offsets[labels[label]].wrapping_sub(offsets[at]);
            group.set(Phase::Control, branch.with(Field::Offset, offset as u32));
        }
    }
    Ok(Code { groups, lines: entries.into_iter().map(|entry| entry.lines).collect() })
}

fn touches_pixels(group: &Group) -> bool {
    let is_ordered = |instr: Instr| {
        matches!(instr.op, Opcode::StTiled | Opcode::Alpha | Opcode::Depthf) && !instr.has(Field::NoFeedback)
    };
    group.registers().any(Reg::needs_overlap_check) || group.op(Phase::Backend).is_some_and(is_ordered)
}

impl Emitter<'_> {
    fn push(&mut self, group: Group) {
        let temps = TempSet::of(group.registers());
        self.stream.entries.push(Entry { group, lines: Vec::new(), temps, target: None });
    }

    fn item(&mut self, item: Item, program: &Packed) -> Result<()> {
        match item {
            Item::Block(block, condition) => return self.block(program.blocks[block].steps(), condition),
            Item::Mask { instr, counter, starts } => self.mask(instr, counter, starts, None),
            Item::Deactivate { count: count @ ..32, counter, condition } => {
                self.mask(deactivate_op(condition), counter, false, isa::constant_register(count));
            }
            // No constant register holds the count, so the counter takes it first.
            Item::Deactivate { count, counter, condition } => {
                let mut load = Group::of(Instr::new(Opcode::BitsImmediate).with(Field::Immediate, count));
                (load.dests[0], load.condition) = (Some(self.assignment.counter(counter)), condition);
                self.push(load);
                self.mask(deactivate_op(condition), counter, false, load.dests[0]);
            }
            Item::Branch { kind, condition, label } => {
                self.stream.entries.push(Entry::branch(kind, condition, label));
            }
            Item::Label(label) => self.stream.labels[label] = self.stream.entries.len(),
        }
        Ok(())
    }

    fn mask(&mut self, instr: Instr, counter: usize, starts: bool, count: Option<Reg>) {
        let (mut group, counter) = (Group::of(instr), self.assignment.counter(counter));
        (group.sources[0], group.sources[2]) = (Some(if starts { Reg::ZERO } else { counter }), count);
        (group.dests[0], group.condition) = (Some(counter), Condition::All);
        self.push(group);
    }

    /// The step on real registers, unless that leaves it nothing to do.
    fn assigned(&self, step: &[Op]) -> Option<Bundle> {
        let mut ops = step.to_vec();
        for op in &mut ops {
            op.rename(|vreg| Operand::Fixed(self.assignment.of(vreg)));
            let in_lane = op
                .results
                .first()
                .and_then(|result| result.fixed())
                .is_some_and(|reg| matches!(reg.bank, Bank::Temp | Bank::VertexIn));
            if op.kind == Kind::Copy && op.args[..] == op.results[..] && in_lane {
                op.results[0] = Operand::Unused;
            }
        }
        let is_idle =
            |op: &Op| op.kind == Kind::Keep || op.kind == Kind::Copy && op.results[0] == Operand::Unused;
        (!ops.iter().all(is_idle)).then_some(Bundle(ops))
    }

    fn block<'a>(&mut self, steps: impl Iterator<Item = &'a [Op]>, condition: Condition) -> Result<()> {
        let mut steps: Vec<Bundle> = steps.filter_map(|step| self.assigned(step)).collect();
        if self.passes.has(Pass::HideLatency) {
            latency::space_complex_ops(&mut steps);
            if self.fitter.forms.contains(Form::WorkBeforeWait) {
                latency::sink_waits(&mut steps);
            }
        }
        let first = self.stream.entries.len();
        self.stream.entries.reserve(steps.len());
        for Bundle(ops) in steps {
            let unfit = || Error::new(format!("internal error: no group holds `{}`", ops[0]));
            let mut group = self.fitter.fit(&ops).ok_or_else(unfit)?;
            if condition != Condition::Enabled && ops[0].kind != Kind::Wait {
                group.condition = condition;
            }
            let entry = Entry::of(group, &ops);
            let before = self.stream.entries[first..].last_mut().filter(|_| self.passes.has(Pass::Pack));
            match before
                .and_then(|before| Some((stores::fused(&before.group, &group, self.fitter.forms)?, before)))
            {
                Some((both, before)) => before.absorb(entry, both),
                None => self.stream.entries.push(entry),
            }
        }
        Ok(())
    }

    /// `can_merge` says that every lane that is still there runs the last group.
    fn end(&mut self, stage: Stage, can_merge: bool) {
        let is_past_labels = self.stream.labels.iter().all(|&label| label < self.stream.entries.len());
        let last = self
            .stream
            .entries
            .last_mut()
            .map(|entry| &mut entry.group)
            .filter(|last| can_merge && is_past_labels && last.condition == Condition::Enabled);
        match (stage, last) {
            (Stage::Vertex, Some(last)) if last.repeat == 1 && last.find(Opcode::UvswWrite).is_some() => {
                let write = last.op(Phase::Backend).unwrap_or(Instr::new(Opcode::UvswWrite));
                let keep = |instr: Instr, field| instr.with(field, write.get(field));
                last.set(
                    Phase::Backend,
                    [Field::From, Field::Address].into_iter().fold(Instr::new(Opcode::UvswWriteEnd), keep),
                );
            }
            (Stage::Vertex, _) => {
                self.push(Group::of(Instr::new(Opcode::UvswEmitEnd)));
                if !self.passes.has(Pass::MergeEnding) {
                    self.push(Group::of(Instr::new(Opcode::Nop)));
                }
            }
            (_, Some(last)) if last.alu != Alu::Control => {}
            _ => self.push(Group::of(Instr::new(Opcode::Nop))),
        }
        if let Some(last) = self.stream.entries.last_mut() {
            last.group.end = true;
        }
    }
}
