//! Merges stores to neighbouring words of scratch memory, which no other lane can see.

use super::Addresses;
use super::lifetimes::Lifetimes;
use crate::ir::{Effect, Inst, Kind, Memory, Shader, Statement};
use crate::isa::{Field, Instr, Opcode};
use crate::mir::Extent;
use crate::pressure::{LiveWords, Pressure};

const MAX_WORDS: usize = 16;

pub fn merge_stores(shader: &mut Shader, limit: u32) {
    if !shader.body.has_inst(|inst| scratch_store(inst).is_some()) {
        return;
    }
    let (addresses, lifetimes) = (Addresses::new(shader), Lifetimes::new(shader));
    let mut pressure = lifetimes.pressure();
    shader.body.for_each_region_mut(&mut |region| {
        let mut kept = Vec::new();
        // The last store waits here, for as long as nothing could tell.
        let mut waiting: Option<Inst> = None;
        for statement in region.statements.drain(..) {
            match statement {
                Statement::Inst(inst) if inst.effect().is_none() => kept.push(Statement::Inst(inst)),
                Statement::Inst(inst) if scratch_store(&inst).is_some() => {
                    let merged = waiting.as_ref().and_then(|first| merged(first, &inst, &addresses));
                    match merged.filter(|merged| has_room(merged, &inst, &lifetimes, &mut pressure, limit)) {
                        Some(merged) => waiting = Some(merged),
                        None => kept.extend(waiting.replace(inst).map(Statement::Inst)),
                    }
                }
                other => {
                    kept.extend(waiting.take().map(Statement::Inst));
                    kept.push(other);
                }
            }
        }
        kept.extend(waiting.map(Statement::Inst));
        region.statements = kept;
    });
}

/// The op, with its count left out.
fn scratch_store(inst: &Inst) -> Option<Instr> {
    let Effect::Store(instr, Memory::Scratch) = inst.effect()? else { return None };
    (instr.op == Opcode::St).then(|| instr.with(Field::Count, 1_u32))
}

fn merged(first: &Inst, second: &Inst, addresses: &Addresses) -> Option<Inst> {
    let instr = scratch_store(first).filter(|&store| Some(store) == scratch_store(second))?;
    let extent = |store: &Inst| addresses.extent(store.args[0], store.args.len() - 1);
    let meet = |low: Extent, high: Extent| low.base == high.base && low.end == high.start;
    let (low, high) =
        [(first, second), (second, first)].into_iter().find(|(low, high)| meet(extent(low), extent(high)))?;
    let args = [&low.args[..], &high.args[1..]].concat();
    let instr =
        instr.try_with(Field::Count, args.len() as u32 - 1).filter(|_| args.len() <= 1 + MAX_WORDS)?;
    Some(Inst { kind: Kind::Effect(Effect::Store(instr, Memory::Scratch)), args, ..second.clone() })
}

/// Whether all the words can be in registers at once, where the last store stands.
fn has_room(merged: &Inst, last: &Inst, lifetimes: &Lifetimes, pressure: &mut Pressure, limit: u32) -> bool {
    let until = lifetimes.of[last.args[0].index()].end;
    let words = merged.args[1..].iter().map(|word| (lifetimes.of[word.index()].end.min(until - 1)..until, 1));
    let wanted: Vec<_> = words.collect();
    let fits = pressure.reserve(&wanted, limit);
    if fits {
        wanted.iter().for_each(|(range, _)| pressure.add(range, -LiveWords::one(false)));
    }
    fits
}
