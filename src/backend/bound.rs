//! A lower bound on the cycles of a result's own machine ops, however they are ordered, packed and given registers.
//!
//! It takes as given the result's control flow, its repeated outputs, and the sequence of its effects and of its uses
//! of p0 and the index registers. Other ops for the same shader may take fewer cycles.
//!
//! Ops that take a whole group add up, whatever their unit, and so do the waits and fences. The groups that the other
//! ops share are bounded by the units that those ops need, and by the chains before and after them. Three `fmul`s
//! need two groups, since a group has two phases. If all three read one `fadd`, that comes before them: three groups.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::layout::{Item, Layout};
use super::pack::BATCH;
use crate::isa::{Alu, Bank, Opcode, Unit};
use crate::mir::{Access, Dependences, Kind, Link, Op, Operand, Program, VReg};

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
const MARGIN: usize = 12;

/// `program` has the ops that were packed, one after another.
pub fn bound(program: &Program, layout: &Layout) -> Bound {
    let flow = layout.items.iter().filter(|item| !matches!(item, Item::Block(..) | Item::Label(_)));
    let mut bound = Bound { control: flow.count() as u32, ..Bound::default() };
    for block in &program.blocks {
        let ops = &without_allocation(&block.code, program.vreg_count)[..];
        let order = Dependences::of(ops);
        let of_unit = |alu| {
            ops.iter()
                .filter(|op| op.whole_group().is_some_and(|group| group.alu == alu))
                .map(Op::cycles)
                .sum::<u32>()
        };
        let count = |wanted: fn(&Op) -> bool| ops.iter().filter(|op| wanted(op)).count() as u32;
        let waits = count(Op::is_request).div_ceil(BATCH as u32).max(rounds(ops, &order, Op::is_request));
        let fences = count(Op::is_fenced);
        let (by_units, with_chains) = shared_groups(ops, &order);
        // Each store may take in one of the shared groups.
        let stores = count(|op| op.has_instr(|instr| instr.op == Opcode::St));
        let (by_units, with_chains) = (by_units.saturating_sub(stores), with_chains.saturating_sub(stores));
        bound.main += of_unit(Alu::Main) + fences + with_chains;
        bound.bitwise += of_unit(Alu::Bitwise);
        bound.control += of_unit(Alu::Control) + waits + 2 * fences;
        bound.chains += with_chains - by_units;
    }
    bound
}

/// Removes the copies and false dependences that another register allocation might avoid. Each result gets a register
/// of its own, numbered from `first_free`. Accesses to a lane's own memory lose their order too, since
/// [`Dependences`] keeps more of it than it must.
fn without_allocation(ops: &[Op], first_free: usize) -> Vec<Op> {
    let (mut renamed, mut free) = (Vec::with_capacity(ops.len()), first_free as u32..);
    let mut names = FxHashMap::with_capacity_and_hasher(ops.len(), FxBuildHasher);
    for mut op in ops.iter().flat_map(without_repeated_copy) {
        if op.is_predicated() {
            // It reads the old values of its results.
            op.args.extend(op.results.iter().copied().filter(|result| result.vreg().is_some()));
        }
        op.args.iter_mut().for_each(|arg| *arg = *names.get(arg).unwrap_or(arg));
        let is_in_lane =
            |arg: Operand| arg.fixed().is_none_or(|reg| reg.bank == Bank::VertexIn && reg.index.is_none());
        if is_plain_copy(&op) && op.results[0].vreg().is_some() && is_in_lane(op.args[0]) {
            names.insert(op.results[0], op.args[0]);
            continue;
        }
        for (result, number) in op.results.iter_mut().filter(|result| result.vreg().is_some()).zip(&mut free)
        {
            let new = Operand::Virtual(VReg(number));
            names.insert(std::mem::replace(result, new), new);
        }
        if let Access::Private { .. } = op.access {
            op.access = Access::Observe;
        }
        renamed.push(op);
    }
    renamed
}

/// The single copies of a repeated one, or else the op itself.
fn without_repeated_copy(op: &Op) -> impl Iterator<Item = Op> {
    let is_copy = op.is_repeated()
        && op.has_instr(|instr| instr.op == Opcode::Mbyp)
        && op.args.len() == op.results.len();
    let copy = |at: usize| Op::copy(op.results[at], op.args[at]).with_access(op.access);
    (0..if is_copy { op.args.len() } else { 1 }).map(move |at| if is_copy { copy(at) } else { op.clone() })
}

fn is_plain_copy(op: &Op) -> bool {
    op.kind == Kind::Copy && !op.is_predicated()
}

/// The most ops for which `counts` holds on any one chain of dependences.
fn rounds(ops: &[Op], order: &Dependences, counts: fn(&Op) -> bool) -> u32 {
    let mut rounds: Vec<u32> = Vec::new();
    for (op, links) in ops.iter().zip(order.before.iter()) {
        rounds.push(links.iter().map(|link| rounds[link.0]).max().unwrap_or(0) + u32::from(counts(op)));
    }
    rounds.into_iter().max().unwrap_or(0)
}

/// How many of each unit an op takes.
#[derive(Clone, Copy, Default)]
struct UnitUse {
    unit: Option<Unit>,
    outputs: u32,
}

/// What some ops take together.
#[derive(Clone, Copy, Default)]
struct Tally {
    ops: u32,
    by_unit: [u32; Unit::ALL.len()],
}

impl Tally {
    fn of(demand: UnitUse) -> Self {
        let uses = |unit| match unit {
            Unit::Output => demand.outputs,
            _ => demand.unit.is_some_and(|own| own.occupies(unit)).into(),
        };
        Self { ops: 1, by_unit: Unit::ALL.map(uses) }
    }

    fn and(self, other: Self) -> Self {
        let by_unit = std::array::from_fn(|unit| self.by_unit[unit] + other.by_unit[unit]);
        Self { ops: self.ops + other.ops, by_unit }
    }

    fn groups(self) -> u32 {
        Unit::groups_for(|unit| self.by_unit[unit as usize])
    }
}

/// For each op, how many of its results must pass through an output, since some reader cannot take them from a bus.
fn outputs(ops: &[Op], writers: &FxHashMap<VReg, usize>) -> Vec<u32> {
    let (mut counted, mut outputs) = (FxHashSet::default(), vec![0; ops.len()]);
    for reader in ops {
        let sends_on = matches!(reader.kind, Kind::Output(_)) || is_plain_copy(reader);
        for vreg in reader.args.iter().filter_map(|arg| arg.vreg()) {
            let Some(&writer) = writers.get(&vreg) else { continue };
            let needs_output = match ops[writer].kind {
                // A whole group that computes its source may do a predicated copy's work.
                Kind::Copy => is_plain_copy(&ops[writer]) && (reader.is_request() || reader.is_repeated()),
                _ => sends_on || !ops[writer].can_feed(reader),
            };
            outputs[writer] += u32::from(needs_output && counted.insert(vreg));
        }
    }
    outputs
}

fn demands(ops: &[Op]) -> Vec<UnitUse> {
    let writers: FxHashMap<VReg, usize> =
        ops.iter().enumerate().flat_map(|(at, op)| op.defs().map(move |vreg| (vreg, at))).collect();
    // Two comparisons are one if they read copies of the same registers.
    let source = |arg: Operand| {
        let writer = arg.vreg().and_then(|vreg| writers.get(&vreg)).map(|&at| &ops[at]);
        writer.filter(|writer| is_plain_copy(writer)).map_or(arg, |copy| copy.args[0])
    };
    let mut tests = FxHashSet::default();
    // A bitwise group may carry a copy.
    let mut carriers = ops.iter().filter(|op| op.is_bitwise());
    let demand = |(op, outputs): (&Op, u32)| {
        match op.kind {
            Kind::Test(compare, [left, right]) | Kind::Select(compare, [left, right, ..]) => {
                let is_new = tests.insert((compare, left, right, source(op.args[0]), source(op.args[1])));
                UnitUse { unit: is_new.then_some(Unit::Test), outputs }
            }
            Kind::Copy if outputs > 0 && carriers.next().is_some() => UnitUse::default(),
            // A move matters only where it takes an output.
            Kind::Copy | Kind::Bytes(_) => UnitUse { unit: None, outputs },
            _ => op.kind.unit().map_or(UnitUse::default(), |unit| UnitUse { unit: Some(unit), outputs }),
        }
    };
    ops.iter().zip(outputs(ops, &writers)).map(demand).collect()
}

fn is_shared(op: &Op) -> bool {
    !matches!(op.kind, Kind::Whole(_) | Kind::Keep | Kind::Copy)
}

/// For each op, the shared groups that must lie between its own and one end of the block. `links` are in topological
/// order from that end. Each has the nearer op, the farther, and whether the two need different groups.
fn distances(ops: &[Op], links: impl Iterator<Item = (usize, usize, bool)>) -> Vec<u32> {
    let mut without_own = vec![0; ops.len()];
    let mut with_own: Vec<u32> = ops.iter().map(|op| is_shared(op).into()).collect();
    for (near, far, apart) in links {
        without_own[far] = without_own[far].max(if apart { with_own[near] } else { without_own[near] });
        with_own[far] =
            with_own[far].max(with_own[near]).max(without_own[far] + u32::from(is_shared(&ops[far])));
    }
    without_own
}

/// The groups for the ops that can share one: by their units alone, and with their dependences.
fn shared_groups(ops: &[Op], order: &Dependences) -> (u32, u32) {
    // A copy counts as if it stood in the group that makes its value.
    let is_fed = |first: &Op, second: &Op| {
        first.can_feed(second) && !matches!(second.kind, Kind::Alu(_) | Kind::Whole(_))
    };
    let links = || {
        order.iter().map(|(earlier, later, link)| {
            let is_apart =
                link == Link::Follows || link == Link::Reads && !is_fed(&ops[earlier], &ops[later]);
            (earlier, later, is_apart)
        })
    };
    let heads = distances(ops, links());
    let tails = distances(ops, links().rev().map(|(earlier, later, apart)| (later, earlier, apart)));

    let (mut all, mut least) = (Tally::default(), 0);
    // By head and tail, each counted up to the margin.
    let side = MARGIN.min(ops.len());
    let mut tallies = vec![Tally::default(); side * side];
    for (at, demand) in demands(ops).into_iter().map(Tally::of).enumerate() {
        all = all.and(demand);
        if is_shared(&ops[at]) {
            let [head, tail] = [heads[at], tails[at]].map(|groups| (groups as usize).min(side - 1));
            tallies[head * side + tail] = tallies[head * side + tail].and(demand);
            least = least.max(heads[at] + 1 + tails[at]);
        }
    }
    // By tail: the ops that lie at least so far from both ends.
    let mut inner = [Tally::default(); MARGIN];
    for head in (0..side).rev() {
        let mut row = Tally::default();
        for tail in (0..side).rev() {
            row = row.and(tallies[head * side + tail]);
            inner[tail] = inner[tail].and(row);
            if inner[tail].ops > 0 {
                least = least.max((head + tail) as u32 + inner[tail].groups().max(1));
            }
        }
    }
    (all.groups(), least.max(all.groups()))
}
