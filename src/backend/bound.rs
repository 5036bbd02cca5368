//! A lower bound on the cycles of the extracted ops, however they are ordered, packed and allocated.
//!
//! Ops that take a whole group add up, whatever their unit, and so do the waits and fences. The groups that
//! the other ops share are bounded by the units that those ops need, and by the chains before and after them.
//! Copies between temps count for nothing, since a perfect allocator might do without them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::control::{Item, Layout};
use super::order::{Link, Order};
use super::pack::{BATCH, can_feed, is_fenced};
use crate::isa::{Alu, Phase};
use crate::mir::{Kind, Op, Program, VReg};

/// The least that each part of the machine must do, in cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bound {
    pub main: u32,
    pub bitwise: u32,
    pub control: u32,
    /// The cycles of `main` that only dependences ask for.
    pub chains: u32,
}

impl Bound {
    pub fn cycles(self) -> u32 {
        self.main + self.bitwise + self.control
    }
}

/// The bound looks this many groups in from each end of a block, which keeps it linear.
const MARGIN: u32 = 12;

/// `program` is not packed yet.
pub fn bound(program: &Program, layout: &Layout) -> Bound {
    let flow = layout.items.iter().filter(|item| !matches!(item, Item::Block(..) | Item::Label(_)));
    let mut bound = Bound { control: flow.count() as u32, ..Bound::default() };
    for ops in program.blocks.iter().map(|block| &block.ops[..]) {
        let order = Order::of(ops);
        let of_unit = |alu| {
            ops.iter()
                .filter(|op| matches!(&op.kind, Kind::Whole(it) if it.alu == alu))
                .map(Op::cycles)
                .sum::<u32>()
        };
        let count = |wanted: fn(&Op) -> bool| ops.iter().filter(|op| wanted(op)).count() as u32;
        let waits = count(Op::is_request).div_ceil(BATCH as u32).max(rounds(ops, &order, Op::is_request));
        let fences = count(is_fenced) + count(is_fenced).div_ceil(BATCH as u32);
        let (by_units, with_chains) = shared_groups(ops, &order);
        bound.main += of_unit(Alu::Main) + fences + with_chains;
        bound.bitwise += of_unit(Alu::Bitwise);
        bound.control += of_unit(Alu::Control) + waits + 2 * fences;
        bound.chains += with_chains - by_units;
    }
    bound
}

/// The most such ops on one chain.
fn rounds(ops: &[Op], order: &Order, counts: fn(&Op) -> bool) -> u32 {
    let mut rounds: Vec<u32> = Vec::new();
    for (op, links) in ops.iter().zip(&order.before) {
        rounds.push(links.iter().map(|link| rounds[link.0]).max().unwrap_or(0) + u32::from(counts(op)));
    }
    rounds.into_iter().max().unwrap_or(0)
}

/// What an op asks of a group, in halves. A group has two phases and two outputs, and one of each other unit.
#[derive(Clone, Copy, Default)]
struct Demand([u32; 6]);

impl Demand {
    fn groups(demands: impl Iterator<Item = Self>) -> u32 {
        let sums = demands.fold([0; 6], |sums, it| std::array::from_fn(|unit| sums[unit] + it.0[unit]));
        sums.into_iter().max().unwrap_or(0).div_ceil(2)
    }
}

fn demands(ops: &[Op]) -> Vec<Demand> {
    // A value needs an output if any op reads it that cannot take it from a bus.
    let (mut origins, mut sent) = (FxHashMap::<VReg, (usize, VReg)>::default(), FxHashSet::default());
    let mut outputs = vec![0; ops.len()];
    for (at, op) in ops.iter().enumerate() {
        if let Some((to, from)) = op.as_virtual_copy() {
            _ = origins.get(&from).copied().map_or(origins.remove(&to), |origin| origins.insert(to, origin));
            continue;
        }
        for &(maker, vreg) in op.args.iter().filter_map(|arg| origins.get(&arg.vreg()?)) {
            let leaves = matches!(op.kind, Kind::Output(_)) || op.kind == Kind::Copy && !op.is_predicated();
            let needs_register = matches!(op.kind, Kind::Whole(_)) && (op.is_request() || op.is_repeated());
            let needs_output = if ops[maker].kind == Kind::Copy {
                needs_register
            } else {
                leaves || !can_feed(&ops[maker], op)
            };
            outputs[maker] += u32::from(needs_output && sent.insert((maker, vreg)));
        }
        origins.extend(op.defs().map(|vreg| (vreg, (at, vreg))));
    }
    let mut tests = FxHashSet::default();
    let demand = |(op, outputs): (&Op, u32)| {
        let (mut phases, mut first_phase, mut pack, mut backend, mut test) = (0, false, false, false, None);
        match op.kind {
            Kind::Alu(instr) => (phases, first_phase) = (1, !instr.op.info().phases.contains(&Phase::One)),
            Kind::Pack(_) => pack = true,
            Kind::Output(_) => backend = true,
            Kind::Test(compare, [left, right]) | Kind::Select(compare, [left, right, ..]) => {
                test = Some((compare, left, right, op.args[0], op.args[1]));
            }
            Kind::Copy | Kind::Bytes(_) => {}
            _ => return Demand::default(),
        }
        let is_new_test = test.is_some_and(|test| tests.insert(test));
        let [first_phase, pack, backend, test] =
            [first_phase, pack, backend, is_new_test].map(|it| 2 * u32::from(it));
        Demand([phases, outputs, first_phase, pack, backend, test])
    };
    ops.iter().zip(outputs).map(demand).collect()
}

/// The groups for the ops that can share one: by their units alone, and with their dependences.
fn shared_groups(ops: &[Op], order: &Order) -> (u32, u32) {
    let is_shared = |op: &Op| !matches!(op.kind, Kind::Whole(_) | Kind::Keep | Kind::Copy);
    // For each op, the shared groups that must come before its own, and after it.
    let (mut heads, mut tails) = (vec![0; ops.len()], vec![0; ops.len()]);
    let is_apart = |first: &Op, link, second: &Op| {
        link == Link::Follows || link == Link::Reads && !can_feed(first, second)
    };
    let mut reach = vec![0; ops.len()];
    for (at, links) in order.before.iter().enumerate() {
        for &(earlier, link) in links {
            let is_apart = is_apart(&ops[earlier], link, &ops[at]);
            // `reach` counts the op's own group, which a copy may share with the op that feeds it.
            heads[at] = heads[at].max(
                if is_apart || ops[earlier].kind == Kind::Copy && !can_feed_through(&ops[at]) {
                    reach[earlier]
                } else {
                    heads[earlier]
                },
            );
            reach[at] = reach[at].max(reach[earlier]);
        }
        reach[at] = reach[at].max(heads[at] + u32::from(is_shared(&ops[at])));
    }
    reach.fill(0);
    for (at, links) in order.before.iter().enumerate().rev() {
        reach[at] = reach[at].max(tails[at] + u32::from(is_shared(&ops[at])));
        for &(earlier, link) in links {
            tails[earlier] = tails[earlier].max(if is_apart(&ops[earlier], link, &ops[at]) {
                reach[at]
            } else {
                tails[at]
            });
            reach[earlier] = reach[earlier].max(reach[at]);
        }
    }

    let demands = demands(ops);
    let shared: Vec<usize> = (0..ops.len()).filter(|&at| is_shared(&ops[at])).collect();
    let between = |(head, tail): (u32, u32)| {
        let mut inner = shared.iter().filter(|&&at| heads[at] >= head && tails[at] >= tail).peekable();
        inner.peek()?;
        Some(head + tail + Demand::groups(inner.map(|&at| demands[at])).max(1))
    };
    let margins = (0..MARGIN).flat_map(|head| (0..MARGIN).map(move |tail| (head, tail)));
    let longest_chain = shared.iter().map(|&at| heads[at] + 1 + tails[at]);
    let by_units = Demand::groups(demands.iter().copied());
    (by_units, margins.filter_map(between).chain(longest_chain).fold(by_units, u32::max))
}

/// Whether the op can take, from a bus, a value that a copy passes on.
fn can_feed_through(user: &Op) -> bool {
    !matches!(user.kind, Kind::Alu(_) | Kind::Whole(_))
}
