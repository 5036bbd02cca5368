//! Divides the number of an indexed register between the operand and the index.

use rustc_hash::{FxHashMap, FxHashSet};

use super::words::{Sum, Words};
use super::{Inserter, drop_dead_code};
use crate::egraph::Facts;
use crate::ir::{Effect, Inst, Kind, Shader, SharedWords, Stage, Value};
use crate::isa::{Bank, Reg};
use crate::numerics::Op;

/// In a compute shader the driver puts the lane's number in its workgroup here.
const INVOCATION: Reg = Reg::new(Bank::VertexIn, 0);

/// Moves the constant part of each index into the operand, so that neighbouring accesses share an index.
pub fn fold_index_constants(shader: &mut Shader) {
    if !shader
        .body
        .has_inst(|inst| inst.effect().and_then(Effect::register).is_some_and(|reg| reg.index.is_some()))
    {
        return;
    }
    let lanes = shader.workgroup_size.filter(|_| shader.stage == Stage::Compute);
    let words = Words::new(shader, |reg| match lanes {
        Some(lanes) if reg == INVOCATION => Facts::bounded(lanes.into(), 0),
        _ => Facts::default(),
    });
    // The words of a sample's state must keep their common index.
    let mut states = FxHashSet::<Value>::default();
    shader.body.for_each_inst(&mut |inst| states.extend(inst.states().flatten()));
    Inserter::rewrite(shader, |mut inst, out| {
        if !inst.results.iter().any(|result| states.contains(result)) {
            fold(&mut inst, &words, out);
        }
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

/// Puts the part of each register's number that is past 255 into an index.
///
/// A far input becomes a read before each instruction that uses it, so that it holds no temp in between.
pub fn reach_far_registers(shader: &mut Shader) {
    let (shared, mut far_inputs) = (SharedWords::of(shader), FxHashMap::default());
    shader.body.for_each_inst(&mut |inst| match inst.kind {
        Kind::Input(reg) if reg.is_far(1) => drop(far_inputs.insert(inst.results[0], reg)),
        _ => {}
    });
    Inserter::rewrite(shader, |mut inst, out| {
        let states: Vec<_> = inst.states().map(|state| shared.run(state)).collect();
        for arg in &mut inst.args {
            if let Some(&reg) = far_inputs.get(arg) {
                *arg = read(reg, None, 1, out)[0];
            }
        }
        // A sample names its state where it is, so all four words need one index.
        for (words, state) in inst.args.chunks_mut(4).zip(states) {
            if let Some((first, index)) = state.filter(|&(first, index)| index.is_some() || first.is_far(4)) {
                words.copy_from_slice(&read(first, index, 4, out));
            }
        }
        reach(&mut inst, out);
        out.push(inst);
    });
    if !far_inputs.is_empty() {
        drop_dead_code(shader);
    }
}

/// The index and the register through which `count` registers from `first` are reached.
fn split(first: Reg, index: Option<Value>, count: usize, out: &mut Inserter) -> (Value, Reg) {
    let (far, near) = first.split(count);
    let index = index.filter(|_| far == 0).unwrap_or_else(|| {
        let far = out.constant(far.into());
        index.map_or(far, |index| out.pure(Op::IAdd, &[index, far]))
    });
    (index, near.indexed(0))
}

fn read(first: Reg, index: Option<Value>, count: usize, out: &mut Inserter) -> Vec<Value> {
    let (index, near) = split(first, index, count, out);
    (0..count).map(|at| out.define(Kind::Effect(Effect::Read(near.plus(at))), &[index])).collect()
}

fn reach(inst: &mut Inst, out: &mut Inserter) {
    if let Kind::Input(reg) = inst.kind
        && reg.is_far(1)
    {
        inst.kind = Kind::Effect(Effect::Read(reg));
    }
    if let Some(reg) = named_register(&mut inst.kind).filter(|reg| reg.is_far(1)) {
        let (index, near) = split(*reg, reg.index.and_then(|_| inst.args.pop()), 1, out);
        inst.args.push(index);
        *reg = near;
    }
}
