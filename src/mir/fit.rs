//! Whether some ops can issue together, and as which group.

use super::demand::Demand;
use super::op::{Kind, Op, Operand};
use super::route::if_allowed;
use super::stand_ins::StandIns;
use crate::isa::{Alu, Condition, CountOp, Field, Forms, Group, Instr, Opcode, Phase, Reg, Shift1};

/// The shortest group that runs all the ops. Virtual registers count as low temporaries.
pub fn fit(ops: &[Op], forms: Forms) -> Option<Group> {
    let condition = ops.first()?.condition;
    if ops.iter().any(|op| op.condition != condition) {
        return None;
    }
    match ops.iter().position(|op| op.kind.unit().is_none()) {
        None => Demand::of(ops)?.route(condition, forms),
        Some(at) => {
            let mut stand_ins = StandIns::default();
            let mut group = fill(&ops[at], condition, &mut stand_ins)?;
            match ops.len() {
                1 => {}
                2 => carry_copy(&mut group, &ops[1 - at], &mut stand_ins)?,
                _ => return None,
            }
            if_allowed(forms, group)
        }
    }
}

fn fill(op: &Op, condition: Condition, stand_ins: &mut StandIns) -> Option<Group> {
    let template = match &op.kind {
        Kind::Whole(template) if !op.args.iter().any(|arg| matches!(arg, Operand::Wire { .. })) => template,
        Kind::Wait => return Some(Group::of(Instr::new(Opcode::Wdf))),
        _ => return None,
    };
    let mut group = template.group;
    group.condition = condition;
    let places = group.sources.iter_mut().chain(&mut group.dests);
    for (place, binding) in places.zip(template.sources.iter().chain(&template.dests)) {
        *place = binding.and_then(|binding| stand_ins.register(op.operand(binding)));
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
