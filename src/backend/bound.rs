//! A lower bound on the cycles of the extracted ops, however they are ordered, packed and allocated.
//!
//! The three units never share a group, so their needs add up. A block also needs its longest chain. Copies
//! between temps count for nothing, since a perfect allocator might do without them.

use super::control::{Item, Layout};
use super::order::Order;
use super::pack::{BATCH, depths, is_fenced};
use crate::isa::{Alu, Bank, Phase};
use crate::mir::{Kind, Op, Program};

/// The least that each part of the machine must do, in cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bound {
    pub main: u32,
    pub bitwise: u32,
    pub control: u32,
    /// Each block's longest chain, summed.
    pub chains: u32,
    pub cycles: u32,
}

const FENCE: u32 = 3;

/// `program` is not packed yet.
pub fn bound(program: &Program, layout: &Layout) -> Bound {
    let flow =
        layout.items.iter().filter(|item| !matches!(item, Item::Block(..) | Item::Label(_))).count() as u32;
    let mut sum = Bound { control: flow, chains: flow, cycles: flow, ..Bound::default() };
    for block in program.blocks.iter().map(|block| of_block(&block.ops)) {
        sum = Bound {
            main: sum.main + block.main,
            bitwise: sum.bitwise + block.bitwise,
            control: sum.control + block.control,
            chains: sum.chains + block.chains,
            cycles: sum.cycles + block.cycles,
        };
    }
    sum
}

fn of_block(ops: &[Op]) -> Bound {
    let order = Order::of(ops);
    let of_unit = |alu| {
        ops.iter()
            .filter(|op| matches!(&op.kind, Kind::Whole(group) if group.alu == alu))
            .map(Op::cycles)
            .sum::<u32>()
    };
    let (waits, fences) = waits_and_fences(ops, &order);
    let (main, bitwise) = (of_unit(Alu::Main) + shared_groups(ops) + fences, of_unit(Alu::Bitwise));
    let control = of_unit(Alu::Control) + waits + (FENCE - 1) * fences;
    let ends = depths(ops, &order).into_iter().zip(ops).filter(|(_, op)| op.kind != Kind::Copy);
    let chains = ends.map(|(depth, op)| depth + op.cycles() + u32::from(op.is_request())).max().unwrap_or(0);
    Bound { main, bitwise, control, chains, cycles: chains.max(main + bitwise + control) }
}

fn waits_and_fences(ops: &[Op], order: &Order) -> (u32, u32) {
    // For each op, the most requests that must end one after another, up to and with it.
    let mut rounds: Vec<u32> = Vec::new();
    for (op, links) in ops.iter().zip(&order.before) {
        rounds.push(links.iter().map(|link| rounds[link.0]).max().unwrap_or(0) + u32::from(op.is_request()));
    }
    let count = |wanted: fn(&Op) -> bool| ops.iter().filter(|op| wanted(op)).count() as u32;
    let waits = count(Op::is_request).div_ceil(BATCH as u32).max(rounds.into_iter().max().unwrap_or(0));
    (waits, count(is_fenced) + count(is_fenced).div_ceil(BATCH as u32))
}

/// The groups for the ops that can share one. A group has two phases, two outputs and one of each other unit.
fn shared_groups(ops: &[Op]) -> u32 {
    let mut kept: Vec<_> =
        ops.iter().filter(|op| matches!(op.kind, Kind::Alu(_) | Kind::Whole(_))).flat_map(Op::uses).collect();
    kept.sort_unstable();
    let (mut phases, mut first_phases, mut outputs, mut packs, mut backend, mut tests) =
        (0_u32, 0, 0_u32, 0, 0, Vec::new());
    for op in ops {
        match op.kind {
            Kind::Alu(instr) => {
                phases += 1;
                first_phases += u32::from(!instr.op.info().phases.contains(&Phase::One));
            }
            Kind::Pack(_) => packs += 1,
            Kind::Test(compare, signs) => {
                tests.push((compare, [signs[0], signs[1]], [op.args[0], op.args[1]]))
            }
            Kind::Select(compare, signs) => {
                tests.push((compare, [signs[0], signs[1]], [op.args[0], op.args[1]]))
            }
            Kind::Output(_) => backend += 1,
            // The result of a whole group can go straight to a fixed register, or be a copy's source in place.
            Kind::Copy => {
                let is_constant = op.args[0].fixed().is_some_and(|reg| reg.bank == Bank::Const);
                outputs += u32::from(is_constant && op.results[0].fixed().is_some());
                continue;
            }
            _ => continue,
        }
        outputs += op.defs().filter(|vreg| kept.binary_search(vreg).is_ok()).count() as u32;
    }
    let tests: rustc_hash::FxHashSet<_> = tests.into_iter().collect();
    [phases.div_ceil(2), first_phases, outputs.div_ceil(2), packs, backend, tests.len() as u32]
        .into_iter()
        .max()
        .unwrap_or(0)
}
