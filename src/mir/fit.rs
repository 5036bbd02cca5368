//! Whether some ops can issue together, and as which group.

use smallvec::SmallVec;

use super::demand::Demand;
use super::route::Goal;
use super::{Kind, Op, Operand, VReg};
use crate::isa::{Alu, Condition, CountOp, Field, Forms, Group, Instr, Opcode, Phase, Reg, Shift1};

/// Stands a low temporary in for each virtual register, so that a group can be tried before allocation.
#[derive(Default)]
pub struct StandIns(SmallVec<[VReg; 12]>);

impl StandIns {
    pub fn register(&mut self, operand: Operand) -> Option<Reg> {
        match operand {
            Operand::Fixed(reg) => Some(reg),
            Operand::Virtual(vreg) => {
                let known = self.0.iter().position(|&it| it == vreg);
                self.0.extend(known.is_none().then_some(vreg));
                Some(Reg::temp(known.unwrap_or(self.0.len() - 1) as u16))
            }
            Operand::Wire { .. } | Operand::Unused => None,
        }
    }
}

/// The shortest group that runs all the ops. Virtual registers count as low temporaries.
pub fn fit(ops: &[Op], forms: Forms) -> Option<Group> {
    place(ops, forms, Goal::Shortest)
}

/// Whether [`fit`] would find a group.
pub fn fits(ops: &[Op], forms: Forms) -> bool {
    place(ops, forms, Goal::Any).is_some()
}

fn place(ops: &[Op], forms: Forms, goal: Goal) -> Option<Group> {
    let condition = ops.first()?.condition;
    if ops.iter().any(|op| op.condition != condition) {
        return None;
    }
    match ops.iter().position(|op| matches!(op.kind, Kind::Whole(_) | Kind::Wait | Kind::Keep)) {
        None => Demand::of(ops)?.route(condition, forms, goal),
        Some(at) => {
            let mut stand_ins = StandIns::default();
            let mut group = fill(&ops[at], condition, &mut stand_ins)?;
            match ops.len() {
                1 => {}
                2 => carry_copy(&mut group, &ops[1 - at], &mut stand_ins)?,
                _ => return None,
            }
            keep_to(forms, group)
        }
    }
}

/// The group in an encoding that is allowed, if its other forms are allowed too.
pub(super) fn keep_to(allowed: Forms, mut group: Group) -> Option<Group> {
    // No group is ever built in a form that is known to be wrong, so the default has nothing to refuse.
    if allowed == Forms::documented() {
        return Some(group);
    }
    group.lengthen_for(allowed);
    (group.forms() - allowed).is_empty().then_some(group)
}

fn fill(op: &Op, condition: Condition, stand_ins: &mut StandIns) -> Option<Group> {
    let mut group = match &op.kind {
        Kind::Whole(template) if !op.args.iter().any(|arg| matches!(arg, Operand::Wire { .. })) => **template,
        Kind::Wait => return Some(Group::of(Instr::new(Opcode::Wdf))),
        _ => return None,
    };
    group.condition = condition;
    for place in group.sources.iter_mut().chain(&mut group.dests) {
        *place = place.and_then(|reg| stand_ins.register(op.operand(reg)));
    }
    if let Some(ditr) = group.find(Opcode::Ditr) {
        group.set(Phase::Control, ditr.with(Field::Dest, stand_ins.register(op.results[0])?.number));
    }
    let readable = |(slot, reg): (usize, &Option<Reg>)| reg.is_none_or(|reg| reg.fits_slot(slot));
    group.sources.iter().enumerate().all(readable).then_some(group)
}

/// A bitwise group that leaves s2 alone can pass it through the count unit to w1.
fn carry_copy(group: &mut Group, copy: &Op, stand_ins: &mut StandIns) -> Option<()> {
    if copy.kind == Kind::Copy && copy.results[0] == Operand::Unused {
        return Some(());
    }
    let bits = group.op(Phase::Mask)?;
    let idle = group.alu == Alu::Bitwise
        && group.op(Phase::Logic).is_none()
        && group.sources[2].is_none()
        && group.dests[1].is_none()
        && !group.atomic
        && bits.is(Field::Shift1, Shift1::Bypass)
        && bits.is(Field::CountOp, CountOp::Bypass);
    (idle && copy.kind == Kind::Copy).then_some(())?;
    group.sources[2] = Some(stand_ins.register(copy.args[0])?);
    group.dests[1] = Some(stand_ins.register(copy.results[0])?);
    Some(())
}
