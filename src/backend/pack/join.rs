//! Adds an op to a group, passing its result over a bus to the ops that read it there.

use crate::isa::{Phase, Unit};
use crate::mir::{Access, Kind, Op, Operand, VReg};

/// A group that is being filled. Whether it can be encoded is for `mir::Fitter` to say.
#[derive(Clone)]
pub struct Draft {
    pub ops: Vec<Op>,
}

impl Draft {
    pub fn of(seed: &Op) -> Self {
        Self { ops: vec![seed.clone()] }
    }

    /// A quick look at whether an unrelated op could join.
    pub fn may_suit(&self, op: &Op) -> bool {
        let writes = |op: &Op| op.results.iter().filter(|&&result| result != Operand::Unused).count();
        let is_whole = |op: &Op| matches!(op.kind, Kind::Whole(_));
        let carries = |host: &Op, guest: &Op| host.is_bitwise() && guest.kind == Kind::Copy;
        match &self.ops[..] {
            [first, ..] if first.condition != op.condition => false,
            [only] if is_whole(only) || is_whole(op) => carries(only, op) || carries(op, only),
            ops => {
                !is_whole(op)
                    && ops.iter().chain([op]).map(writes).sum::<usize>() <= Unit::Output.info().count as usize
            }
        }
    }

    /// A quick look at whether an op of phase 0 or 1 lacks a free phase, or a bus to its reader.
    pub fn has_no_room_for(&self, op: &Op) -> bool {
        let is_alu = |op: &&Op| matches!(op.kind, Kind::Alu(_));
        let mut alus = self.ops.iter().filter(is_alu);
        is_alu(&op)
            && (alus.clone().count() >= Unit::Arithmetic.info().count as usize
                || alus.any(|user| op.defs().any(|vreg| user.args.contains(&Operand::Virtual(vreg)))))
    }

    /// `ends_here` tells the registers that nothing reads after this group.
    pub fn with(&self, op: &Op, feeds: bool, ends_here: impl Fn(VReg) -> bool) -> Option<Self> {
        let (mut ops, mut op) = (Vec::with_capacity(self.ops.len() + 1), op.clone());
        ops.extend_from_slice(&self.ops);
        if !feeds {
            ops.push(op);
            return Some(Self { ops });
        }
        if ops[0].is_predicated() {
            // The op can take the predicate, if its result matters nowhere else.
            let is_kept = |vreg| ops.iter().flat_map(Op::defs).any(|written| written == vreg);
            let is_local = op.defs().all(|vreg| ends_here(vreg) && !is_kept(vreg));
            let is_plain = op.access == Access::None && !op.writes_p0() && !op.is_predicated();
            // A derivative needs its neighbours, whose p0 may differ.
            (is_local && is_plain && !op.is_derivative()).then_some(())?;
            op.condition = ops[0].condition;
        } else if op.is_predicated() {
            return None;
        }
        if let Some(group) = op.whole_group() {
            // It has no bus, but it can write where a copy would have taken its result.
            let [copy @ Op { kind: Kind::Copy, .. }] = &ops[..] else { return None };
            let is_moved = op.results[..] == copy.args[..] && op.defs().all(&ends_here);
            (is_moved && !group.atomic && group.op(Phase::Control).is_none()).then_some(())?;
            return Some(Self { ops: vec![Op { results: copy.results.clone(), access: copy.access, ..op }] });
        }
        for (number, result) in (0..).zip(&mut op.results) {
            let Some(vreg) = result.vreg() else { continue };
            let source = if op.kind == Kind::Copy {
                op.args[0]
            } else {
                Operand::Wire { op: ops.len() as u8, result: number }
            };
            ops.iter_mut()
                .flat_map(|user| &mut user.args)
                .filter(|arg| **arg == *result)
                .for_each(|arg| *arg = source);
            if ends_here(vreg) {
                *result = Operand::Unused;
            }
        }
        if op.kind != Kind::Copy || op.results[0] != Operand::Unused {
            ops.push(op);
        }
        Some(Self { ops })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::{Condition, Instr, Opcode};

    #[test]
    fn an_op_takes_its_users_predicate_unless_it_reads_other_lanes() {
        let [input, inner, result] = [0, 1, 2].map(|number| Operand::Virtual(VReg(number)));
        let draft = Draft::of(&Op::copy(result, inner).when(Condition::P0));
        let joined =
            |opcode| draft.with(&Op::new(Kind::Alu(Instr::new(opcode)), &[input], &[inner]), true, |_| true);
        assert_eq!(joined(Opcode::Mbyp).unwrap().ops[1].condition, Condition::P0);
        assert!(joined(Opcode::Fdsx).is_none());
    }
}
