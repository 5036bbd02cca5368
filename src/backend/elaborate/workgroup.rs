//! Atomics on workgroup memory: one group that reads, computes and writes, and that lanes run in turn.

use super::Elaborator;
use crate::ir::{SharedOp, Value};
use crate::isa::{AtomicOp, Bank, Bus, CountOp, Field, Instr, LogicOp, Opcode, Phase, Reg, TestOp};
use crate::mir::{Operand, Whole};
use crate::numerics::TestType;

impl Elaborator<'_> {
    pub(super) fn workgroup_atomic(
        &mut self,
        op: SharedOp,
        reg: Reg,
        args: &[Value],
        old: Option<Operand>,
    ) -> Whole {
        let memory = [self.register(reg, args)];
        let mut whole = match op {
            SharedOp::Update(AtomicOp::And) => self.logical(LogicOp::And, memory, args[0], old),
            SharedOp::Update(AtomicOp::Or) => self.logical(LogicOp::Or, memory, args[0], old),
            SharedOp::Update(AtomicOp::Xor) => self.logical(LogicOp::Xor, memory, args[0], old),
            _ => self.arithmetic(op, memory, args, old),
        };
        whole.group.atomic = true;
        whole
    }

    fn logical(
        &mut self,
        logic: LogicOp,
        memory: [Operand; 1],
        operand: Value,
        old: Option<Operand>,
    ) -> Whole {
        let mut whole = Whole::of(Instr::new(Opcode::Bits).with(Field::CountOp, CountOp::Bypass));
        whole.group.set(Phase::Logic, Instr::new(Opcode::Logical).with(Field::Logic, logic));
        whole = whole.reading(2, &memory).reading(3, &self.for_slot(3, operand));
        whole.writing(0, &memory).writing(1, &[old.unwrap_or(Operand::Unused)])
    }

    /// No attested group reads a shared register in one phase and a coefficient in the other.
    fn beside_memory(&mut self, slot: usize, value: Value) -> [Operand; 1] {
        match self.for_slot(slot, value) {
            [shared @ Operand::Fixed(Reg { bank: Bank::Shared, .. })] => [self.gather(&[shared])[0]],
            other => other,
        }
    }

    /// Phase 0 has the new word or the operand, and phase 1 the old word.
    fn arithmetic(
        &mut self,
        op: SharedOp,
        memory: [Operand; 1],
        args: &[Value],
        old: Option<Operand>,
    ) -> Whole {
        let bypass = Instr::new(Opcode::Mbyp);
        let mut whole = if let SharedOp::Update(op @ (AtomicOp::Add | AtomicOp::Sub)) = op {
            let sum = Whole::of(Instr::new(Opcode::Imadd32).with(Field::NegC, op == AtomicOp::Sub));
            sum.reading(0, &memory)
                .reading(1, &[Operand::constant(1)])
                .reading(2, &self.beside_memory(2, args[0]))
        } else {
            Whole::of(bypass).reading(0, &self.beside_memory(0, args[0]))
        };
        whole.group.route.outputs = [Bus::Ft1, Bus::Ft0];
        let replaces_if = match op {
            SharedOp::CompareExchange => Some((TestOp::Eq, TestType::U32, Bus::Fte)),
            SharedOp::Update(AtomicOp::UMin) => Some((TestOp::Lt, TestType::U32, Bus::Ft0)),
            SharedOp::Update(AtomicOp::SMin) => Some((TestOp::Lt, TestType::S32, Bus::Ft0)),
            SharedOp::Update(AtomicOp::UMax) => Some((TestOp::Gt, TestType::U32, Bus::Ft0)),
            SharedOp::Update(AtomicOp::SMax) => Some((TestOp::Gt, TestType::S32, Bus::Ft0)),
            SharedOp::Update(_) => None,
        };
        if let Some((test, ty, new)) = replaces_if {
            let test = Instr::new(Opcode::Tst).with(Field::Test, test).with(Field::Type, ty);
            whole.group.set(Phase::Test, test.with(Field::EndsPhase2, true));
            whole.group.set(
                Phase::Move,
                Instr::new(Opcode::Movc).with(Field::MoveW0, Bus::Ft1).with(Field::MoveW1, new),
            );
            whole.group.route.outputs = [Bus::Ft1; 2];
        }
        if op == SharedOp::CompareExchange {
            whole = whole.reading(2, &self.beside_memory(2, args[1]));
            whole.group.route.free_slot = 2;
        }
        if old.is_some() || replaces_if.is_some() {
            whole.group.set(Phase::One, bypass);
            whole = whole.reading(3, &memory);
        }
        whole.writing(0, &[old.unwrap_or(Operand::Unused)]).writing(1, &memory)
    }
}
