//! Puts the part of a register's number that no operand can hold into its index.

use super::Inserter;
use crate::ir::{Effect, Inst, Kind, Shader};
use crate::isa::Reg;
use crate::numerics::Op;

pub fn reach_far_registers(shader: &mut Shader) {
    Inserter::rewrite(shader, |mut inst, out| {
        reach(&mut inst, out);
        out.push(inst);
    });
}

fn reach(inst: &mut Inst, out: &mut Inserter) {
    if let Kind::Input(reg @ Reg { number: Reg::DIRECT_LIMIT.., .. }) = inst.kind {
        inst.kind = Kind::Effect(Effect::Read(reg));
    }
    let Kind::Effect(
        Effect::Read(reg) | Effect::Write(reg) | Effect::SharedAtomic(_, reg) | Effect::Transfer(_, reg),
    ) = &mut inst.kind
    else {
        return;
    };
    if reg.number >= if reg.index.is_some() { Reg::OFFSET_LIMIT } else { Reg::DIRECT_LIMIT } {
        // Neighbours get the same index.
        let near = reg.number % Reg::OFFSET_LIMIT;
        let far = out.constant((reg.number - near).into());
        let index =
            reg.index.and_then(|_| inst.args.pop()).map_or(far, |index| out.pure(Op::IAdd, &[index, far]));
        inst.args.push(index);
        *reg = Reg::new(reg.bank, near).indexed(0);
    }
}
