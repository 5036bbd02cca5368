//! Divides the number of an indexed register between the operand and the index.

use super::Inserter;
use super::words::{Sum, Words};
use crate::egraph::Facts;
use crate::ir::{Effect, Inst, Kind, Shader, Stage};
use crate::isa::{Bank, Reg};
use crate::numerics::Op;

/// In a compute shader the driver puts the lane's number in its workgroup here.
const INVOCATION: Reg = Reg::new(Bank::VertexIn, 0);

/// Moves the constant part of each index into the operand, so that neighbouring accesses share an index.
pub fn fold_index_constants(shader: &mut Shader) {
    let lanes = shader.workgroup_size.filter(|_| shader.stage == Stage::Compute);
    let words = Words::new(shader, |reg| match lanes {
        Some(lanes) if reg == INVOCATION => Facts::bounded(lanes.into(), 0),
        _ => Facts::default(),
    });
    Inserter::rewrite(shader, |mut inst, out| {
        fold(&mut inst, &words, out);
        out.push(inst);
    });
}

fn named_register(kind: &mut Kind) -> Option<&mut Reg> {
    match kind {
        Kind::Effect(
            Effect::Read(reg) | Effect::Write(reg) | Effect::SharedAtomic(_, reg) | Effect::Transfer(_, reg),
        ) => Some(reg),
        _ => None,
    }
}

fn fold(inst: &mut Inst, words: &Words, out: &mut Inserter) -> Option<()> {
    let is_array = |reg: &&mut Reg| reg.index.is_some() && matches!(reg.bank, Bank::Shared | Bank::Coeff);
    let (reg, index) = (named_register(&mut inst.kind).filter(is_array)?, inst.args.last_mut()?);
    // Mesa computes an offset in bytes, and shifts it.
    let (offset, shift) = match words.operands(Op::Shr, *index) {
        Some(&[offset, count]) => (offset, words.facts(count).value()? % 32),
        _ => (*index, 0),
    };
    let Sum { word, inside, outside } = words.split(offset);
    let registers = u16::try_from(outside >> shift).ok().filter(|&it| it > 0)?;
    reg.number = reg.number.checked_add(registers)?;
    let (rest, count) = (out.constant(inside + outside % (1 << shift)), out.constant(shift));
    let sum = out.pure(Op::IAdd, &[word, rest]);
    *index = out.pure(Op::Shr, &[sum, count]);
    Some(())
}

/// Puts the part of a register's number that no operand can hold into its index.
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
    let Some(reg) = named_register(&mut inst.kind) else { return };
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
