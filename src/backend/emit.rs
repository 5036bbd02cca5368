//! Makes the final groups, with the fences, overlap checks and ending that the driver expects.

use super::assign::Assignment;
use super::control::{Item, Layout, sleep_op};
use super::pack::is_fenced;
use super::waits::overlap_requests;
use crate::error::{Error, Result};
use crate::ir::{Shader, Stage};
use crate::isa::{self, Alu, Bank, Condition, Field, Form, Forms, Group, Instr, Opcode, Phase, Reg, TestOp};
use crate::mir::{self, Kind, Op, Operand, Program};
use crate::numerics::TestType;

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub groups: Vec<Group>,
    /// For each group, the input lines that it comes from.
    pub lines: Vec<Vec<u32>>,
}

struct Emitter<'a> {
    assignment: &'a Assignment,
    forms: Forms,
    naive: bool,
    code: Code,
    /// By label, the group that it stands before.
    labels: Vec<usize>,
    /// The group of each branch, and its label.
    branches: Vec<(usize, usize)>,
}

pub fn emit(
    shader: &Shader,
    program: &Program,
    layout: &Layout,
    assignment: &Assignment,
    forms: Forms,
    naive: bool,
) -> Result<Code> {
    let (code, labels) = (Code::default(), vec![0; layout.labels]);
    let mut emitter = Emitter { assignment, forms, naive, code, labels, branches: Vec::new() };
    layout.items.iter().try_for_each(|&item| emitter.item(item, program))?;
    let can_merge = !naive && matches!(layout.items.last(), Some(Item::Block(_, Condition::Enabled)));
    emitter.end(shader.stage, can_merge);

    let Emitter { mut code, labels, branches, .. } = emitter;
    if shader.stage == Stage::Fragment && !shader.skips_overlap_checks {
        code.groups.iter_mut().for_each(|group| group.overlap_check = touches_pixels(group));
    }
    code.groups.iter_mut().for_each(|group| group.lengthen_for(forms));
    isa::align_end(&mut code.groups)?;
    let offsets = isa::offsets(&code.groups);
    for (at, target) in branches.into_iter().map(|(at, label)| (at, labels[label])) {
        let branch = code.groups[at].find(Opcode::Br).unwrap_or(Instr::new(Opcode::Br));
        code.groups[at].set(
            Phase::Control,
            branch.with(Field::Offset, offsets[target].wrapping_sub(offsets[at]) as u32),
        );
    }
    Ok(code)
}

fn touches_pixels(group: &Group) -> bool {
    let is_ordered = |it: Instr| {
        matches!(it.op, Opcode::StTiled | Opcode::Alpha | Opcode::Depthf) && !it.has(Field::NoFeedback)
    };
    group.registers().any(Reg::needs_overlap_check) || group.op(Phase::Backend).is_some_and(is_ordered)
}

impl Emitter<'_> {
    fn push(&mut self, group: Group, ops: &[Op]) {
        let mut lines: Vec<u32> = ops.iter().map(|op| op.line).filter(|&line| line > 0).collect();
        lines.sort_unstable();
        lines.dedup();
        self.code.groups.push(group);
        self.code.lines.push(lines);
    }

    fn item(&mut self, item: Item, program: &Program) -> Result<()> {
        match item {
            Item::Block(block, condition) => return self.block(program.blocks[block].steps(), condition),
            Item::Mask { instr, counter, starts } => self.mask(instr, counter, starts, None),
            Item::Sleep { count: count @ ..32, counter, condition } => {
                self.mask(sleep_op(condition), counter, false, isa::constant_register(count));
            }
            // No constant register holds the count, so the counter takes it first.
            Item::Sleep { count, counter, condition } => {
                let mut load = Group::of(Instr::new(Opcode::BitsImmediate).with(Field::Immediate, count));
                (load.dests[0], load.condition) = (Some(self.assignment.counter(counter)), condition);
                self.push(load, &[]);
                self.mask(sleep_op(condition), counter, false, load.dests[0]);
            }
            Item::Branch { kind, condition, label } => {
                self.branches.push((self.code.groups.len(), label));
                self.control(Instr::new(Opcode::Br).with(Field::Branch, kind), condition, &[]);
            }
            Item::Label(label) => self.labels[label] = self.code.groups.len(),
        }
        Ok(())
    }

    fn control(&mut self, instr: Instr, condition: Condition, ops: &[Op]) {
        let mut group = Group::of(instr);
        group.condition = condition;
        self.push(group, ops);
    }

    fn mask(&mut self, instr: Instr, counter: usize, starts: bool, count: Option<Reg>) {
        let (mut group, counter) = (Group::of(instr), self.assignment.counter(counter));
        (group.sources[0], group.sources[2]) = (Some(if starts { Reg::ZERO } else { counter }), count);
        (group.dests[0], group.condition) = (Some(counter), Condition::All);
        self.push(group, &[]);
    }

    /// The step on real registers, unless that leaves it nothing to do.
    fn assigned(&self, step: &[Op]) -> Option<Vec<Op>> {
        let mut ops = step.to_vec();
        for op in &mut ops {
            op.rename(|vreg| Operand::Fixed(self.assignment.of(vreg)));
            let in_lane = op
                .results
                .first()
                .and_then(|it| it.fixed())
                .is_some_and(|reg| matches!(reg.bank, Bank::Temp | Bank::VertexIn));
            if op.kind == Kind::Copy && op.args[..] == op.results[..] && in_lane {
                op.results[0] = Operand::Unused;
            }
        }
        let is_idle =
            |op: &Op| op.kind == Kind::Keep || op.kind == Kind::Copy && op.results[0] == Operand::Unused;
        (!ops.iter().all(is_idle)).then_some(ops)
    }

    fn block<'a>(&mut self, steps: impl Iterator<Item = &'a [Op]>, condition: Condition) -> Result<()> {
        let mut steps: Vec<Vec<Op>> = steps.filter_map(|step| self.assigned(step)).collect();
        if !self.naive && self.forms.contains(Form::WorkBeforeWait) {
            overlap_requests(&mut steps);
        }
        let mut fenced = false;
        for step in steps {
            let unfit = || Error::new(format!("internal error: no group holds `{}`", step[0]));
            let mut group = mir::fit(&step, self.forms).ok_or_else(unfit)?;
            if condition != Condition::Enabled && step[0].kind != Kind::Wait {
                group.condition = condition;
            }
            if is_fenced(&step[0]) && !fenced {
                self.fence(&step);
            }
            self.push(group, &step);
            fenced = is_fenced(&step[0]);
            if fenced {
                self.fence(&step);
            }
        }
        Ok(())
    }

    /// Rewrites p0 with its own value, through the carry, and then branches to the next group either way.
    fn fence(&mut self, ops: &[Op]) {
        let mut rewrite = Group::of(Instr::new(Opcode::Imadd32).with(Field::CarryIn, true));
        let test =
            Instr::new(Opcode::Tst).with(Field::Test, TestOp::AboveZero).with(Field::Type, TestType::U32);
        rewrite.set(Phase::Test, test.with(Field::WritesP0, true).with(Field::EndsPhase2, true));
        rewrite.sources[..3].fill(Some(Reg::ZERO));
        self.push(rewrite, ops);
        for condition in [Condition::P0, Condition::NotP0] {
            self.branches.push((self.code.groups.len(), self.labels.len()));
            self.control(Instr::new(Opcode::Br), condition, ops);
            self.labels.push(self.code.groups.len());
        }
    }

    /// `can_merge` says that every lane that is still there runs the last group.
    fn end(&mut self, stage: Stage, can_merge: bool) {
        let is_past_labels = self.labels.iter().all(|&label| label < self.code.groups.len());
        let last = self
            .code
            .groups
            .last_mut()
            .filter(|it| can_merge && is_past_labels && it.condition == Condition::Enabled);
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
                self.control(Instr::new(Opcode::UvswEmitEnd), Condition::Enabled, &[]);
                if self.naive {
                    self.control(Instr::new(Opcode::Nop), Condition::Enabled, &[]);
                }
            }
            (_, Some(last)) if last.alu != Alu::Control => {}
            _ => self.control(Instr::new(Opcode::Nop), Condition::Enabled, &[]),
        }
        if let Some(last) = self.code.groups.last_mut() {
            last.end = true;
        }
    }
}
