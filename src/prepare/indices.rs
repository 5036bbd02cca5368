//! Divides the number of an indexed register between the operand and the index.

use rustc_hash::{FxHashMap, FxHashSet};

use super::drop_dead_code;
use super::words::{Sum, Words};
use crate::egraph::Facts;
use crate::ir::{Effect, Inserter, Inst, Kind, Shader, SharedWords, Stage, Value};
use crate::isa::{Bank, Reg};
use crate::numerics::Op;

/// In a compute shader the driver puts the lane's number in its workgroup here.
const INVOCATION: Reg = Reg::new(Bank::VertexIn, 0);

/// Moves the constant part of each index into the operand, so that neighbouring accesses share an index.
pub fn fold_index_constants(shader: &mut Shader) {
    // The words of a sample's state must keep their common index.
    let (mut indices, mut states) = (Vec::new(), FxHashSet::<Value>::default());
    shader.body.for_each_inst(&mut |inst| {
        indices.extend(array_index(inst));
        states.extend(inst.states().flatten());
    });
    if indices.is_empty() {
        return;
    }
    let lanes = shader.workgroup_size.filter(|_| shader.stage == Stage::Compute);
    let words = Words::new(shader, indices.iter().copied(), |reg| match lanes {
        Some(lanes) if reg == INVOCATION => Facts::bounded(lanes.into(), 0),
        _ => Facts::default(),
    });
    let sums: FxHashMap<Value, _> =
        indices.iter().filter_map(|&index| Some((index, shifted_sum(index, &words)?))).collect();
    shader.rewrite_insts(|mut inst, out| {
        if let Some(&(sum, shift)) = array_index(&inst).and_then(|index| sums.get(&index))
            && !inst.results.iter().any(|result| states.contains(result))
        {
            fold(&mut inst, sum, shift, out);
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

fn array_index(inst: &Inst) -> Option<Value> {
    let reg = inst.effect()?.register()?;
    inst.args
        .last()
        .copied()
        .filter(|_| reg.index.is_some() && matches!(reg.bank, Bank::Shared | Bank::Coeff))
}

/// Mesa computes an offset in bytes, and shifts it.
fn shifted_sum(index: Value, words: &Words) -> Option<(Sum, u32)> {
    Some(match words.definitions.operands(Op::Shr, index) {
        Some(&[offset, count]) => (words.split(offset), words.facts(count).value()? % 32),
        _ => (words.split(index), 0),
    })
}

fn fold(inst: &mut Inst, Sum { word, inside, outside }: Sum, shift: u32, out: &mut Inserter) -> Option<()> {
    let (reg, index) = (named_register(&mut inst.kind)?, inst.args.last_mut()?);
    let registers = u16::try_from(outside >> shift).ok().filter(|&count| count > 0)?;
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
    let may_need_index = |inst: &Inst| {
        let reg = if let Kind::Input(reg) = inst.kind {
            Some(reg)
        } else {
            inst.effect().and_then(Effect::register)
        };
        reg.is_some_and(|reg| reg.index.is_some() || reg.is_far(4))
    };
    if !shader.body.has_inst(may_need_index) {
        return;
    }
    let (shared, mut far_inputs) = (SharedWords::of(shader), FxHashMap::default());
    shader.body.for_each_inst(&mut |inst| match inst.kind {
        Kind::Input(reg) if reg.is_far(1) => drop(far_inputs.insert(inst.results[0], reg)),
        _ => {}
    });
    shader.rewrite_insts(|mut inst, out| {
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
