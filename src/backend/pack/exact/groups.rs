//! Packs a cover into fewer than some number of groups, or shows that this cannot be done.
//!
//! Like the list scheduler, the search works backward. It tries every set of ops that could be the last group, and
//! then packs the rest in one group less. What is left of a cover is again a set of ops, so failures are remembered.
//!
//! Whether a set is a legal group is asked only of the complete set, and for every order of joining its ops. A part
//! of a legal group need not be legal, and the order decides which result goes through which output.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::problem::Dependence;
use super::prune::{CoverOp, LowerBound};
use super::{Fuel, GaveUp, Set, members};
use crate::backend::pack::join::Draft;
use crate::backend::pack::{PackedGroup, Packing};
use crate::isa::{Condition, Unit};
use crate::mir::{Dependences, Kind, Link, Op, Operand, VReg};

/// The fuel for routing a group, which takes this many times as long as a step of the search.
const FUEL_FOR_ROUTING: u32 = 24;

type OpKey = (Kind, SmallVec<[Operand; 4]>, SmallVec<[Operand; 2]>, Condition);

/// Packs the covers of one region. They have most ops in common, so it remembers which groups are legal.
pub struct RegionPacker<'a> {
    packing: &'a Packing<'a>,
    live_out: &'a [VReg],
    fuel: &'a Fuel,
    known_ops: IndexSet<OpKey, FxBuildHasher>,
    /// A key has the number of each op in `known_ops`, and which of its results outlive the group.
    is_legal: FxHashMap<SmallVec<[(u32, u8); 8]>, bool>,
}

/// What a register holds from one write to the next.
struct Value {
    register: VReg,
    /// Empty for an input.
    writer: Set,
    readers: Set,
    is_live_out: bool,
}

impl Value {
    fn is_read_outside(&self, ops: Set) -> bool {
        self.is_live_out || self.readers & !ops != 0
    }
}

/// The later ops that depend on one.
#[derive(Clone, Copy, Default)]
struct Successors {
    all: Set,
    /// Those that cannot share its group.
    apart: Set,
    /// Those that read its result.
    readers: Set,
    /// Code after the region reads its result.
    is_live_out: bool,
}

struct PackingSearch<'a, 'r> {
    region: &'a mut RegionPacker<'r>,
    ops: &'a [Op],
    /// Of each op, in `known_ops`.
    numbers: Vec<u32>,
    values: Vec<Value>,
    successors: Vec<Successors>,
    bound: LowerBound,
    registers: usize,
    /// For sets of ops, the most groups that they are known not to fit.
    failures: FxHashMap<Set, usize>,
}

fn values(ops: &[Op], live_out: &[VReg]) -> Vec<Value> {
    let mut values: Vec<Value> = Vec::new();
    let latest = |values: &mut Vec<Value>, register| {
        values.iter().rposition(|value| value.register == register).unwrap_or_else(|| {
            values.push(Value { register, writer: 0, readers: 0, is_live_out: false });
            values.len() - 1
        })
    };
    for (at, op) in ops.iter().enumerate() {
        for register in op.uses() {
            let value = latest(&mut values, register);
            values[value].readers |= 1 << at;
        }
        values.extend(op.defs().map(|register| Value {
            register,
            writer: 1 << at,
            readers: 0,
            is_live_out: false,
        }));
    }
    for &register in live_out {
        let value = latest(&mut values, register);
        values[value].is_live_out = true;
    }
    values
}

impl<'r> RegionPacker<'r> {
    pub fn new(packing: &'r Packing, live_out: &'r [VReg], fuel: &'r Fuel) -> Self {
        Self { packing, live_out, fuel, known_ops: IndexSet::default(), is_legal: FxHashMap::default() }
    }

    /// A packing in fewer than `groups` groups, with at most `registers` live between any two.
    pub fn pack(
        &mut self,
        ops: &[Op],
        groups: usize,
        registers: usize,
    ) -> Result<Option<Vec<PackedGroup>>, GaveUp> {
        self.fuel.burn(2 * ops.len() as u32)?;
        let values = values(ops, self.live_out);
        let successors = ops.iter().enumerate().map(|(at, op)| Successors {
            is_live_out: op.results.iter().any(|result| result.fixed().is_some())
                || values.iter().any(|value| value.is_live_out && value.writer == 1 << at),
            ..Successors::default()
        });
        let (mut successors, mut dependences): (Vec<_>, _) = (successors.collect(), Vec::new());
        for (earlier, later, link) in Dependences::of(ops).iter() {
            let is_read = link == Link::Reads;
            let is_apart = link == Link::Follows || is_read && !ops[earlier].can_feed(&ops[later]);
            successors[earlier].all |= 1 << later;
            successors[earlier].apart |= Set::from(is_apart) << later;
            successors[earlier].readers |= Set::from(is_read) << later;
            dependences.push(Dependence { earlier, later, link });
        }
        let nodes = ops.iter().zip(&successors).map(|(op, successors)| CoverOp {
            alternatives: std::slice::from_ref(op),
            is_chosen: true,
            is_live_out: successors.is_live_out,
        });
        let bound =
            LowerBound::new(&nodes.collect::<Vec<_>>(), &dependences).expect("a sequence has no cycle");
        let key = |op: &Op| (op.kind.clone(), op.args.clone(), op.results.clone(), op.condition);
        let numbers = ops.iter().map(|op| self.known_ops.insert_full(key(op)).0 as u32).collect();

        let failures = FxHashMap::default();
        let mut search =
            PackingSearch { region: self, ops, numbers, values, successors, bound, registers, failures };
        let all = (1 << ops.len()) - 1;
        if groups == 0 || search.is_hopeless(all, groups - 1) {
            Ok(None)
        } else {
            search.pack(all, groups - 1)
        }
    }
}

impl PackingSearch<'_, '_> {
    fn is_hopeless(&self, remaining: Set, groups: usize) -> bool {
        let is_live = |value: &&Value| value.writer & !remaining == 0 && value.is_read_outside(remaining);
        self.bound.exceeds(remaining, groups)
            || self.failures.get(&remaining).is_some_and(|&failed| groups <= failed)
            || self.registers < self.values.len()
                && self.registers < self.values.iter().filter(is_live).count()
    }

    /// Packs the first ops of the cover in at most this many groups.
    fn pack(&mut self, remaining: Set, groups: usize) -> Result<Option<Vec<PackedGroup>>, GaveUp> {
        if remaining == 0 {
            return Ok(Some(Vec::new()));
        }
        let found = self.grow(remaining, groups, 0, 0)?;
        if found.is_none() {
            self.failures.insert(remaining, groups);
        }
        Ok(found)
    }

    /// Tries as the last group each set that adds earlier ops to `group`, and then `group` itself.
    /// `outputs` of its ops write a register.
    fn grow(
        &mut self,
        remaining: Set,
        groups: usize,
        group: Set,
        outputs: u32,
    ) -> Result<Option<Vec<PackedGroup>>, GaveUp> {
        self.region.fuel.burn(1)?;
        let earlier = remaining & (group & group.wrapping_neg()).wrapping_sub(1);
        for at in members(earlier) {
            let Successors { all, apart, readers, is_live_out } = self.successors[at];
            let (grown, outputs) =
                (group | 1 << at, outputs + u32::from(is_live_out || readers & !group != 0));
            let is_ready = all & remaining & !group == 0 && apart & group == 0;
            if is_ready
                && outputs <= Unit::Output.info().count
                && self.bound.may_be_one_group(grown)
                && let Some(steps) = self.grow(remaining, groups, grown, outputs)?
            {
                return Ok(Some(steps));
            }
        }
        if group == 0 || self.is_hopeless(remaining & !group, groups - 1) || !self.is_legal(group)? {
            return Ok(None);
        }
        let Some(mut steps) = self.pack(remaining & !group, groups - 1)? else { return Ok(None) };
        let draft = self.join(group, 0, None)?.expect("the group is legal");
        steps.push(PackedGroup { ops: draft.ops, sources: members(group).collect() });
        Ok(Some(steps))
    }

    fn results(&self, at: usize) -> impl Iterator<Item = &Value> {
        self.values.iter().filter(move |value| value.writer == 1 << at)
    }

    fn is_legal(&mut self, group: Set) -> Result<bool, GaveUp> {
        let outliving =
            |at| self.results(at).fold(0, |bits, value| bits << 1 | u8::from(value.is_read_outside(group)));
        let key = members(group).map(|at| (self.numbers[at], outliving(at))).collect();
        if let Some(&known) = self.region.is_legal.get(&key) {
            return Ok(known);
        }
        let is_legal = self.join(group, 0, None)?.is_some();
        self.region.is_legal.insert(key, is_legal);
        Ok(is_legal)
    }

    /// Adds the rest of a group to a draft of the `joined` ops, in the first order that some encoding holds.
    fn join(&self, group: Set, joined: Set, draft: Option<&Draft>) -> Result<Option<Draft>, GaveUp> {
        let RegionPacker { packing, fuel, .. } = *self.region;
        if joined == group {
            fuel.burn(FUEL_FOR_ROUTING)?;
            return Ok(draft.filter(|draft| packing.fitter.fits(&draft.ops)).cloned());
        }
        fuel.burn(1)?;
        for at in members(group & !joined).filter(|&at| self.successors[at].all & group & !joined == 0) {
            let (op, feeds) = (&self.ops[at], self.successors[at].readers & group != 0);
            let ends_here =
                |vreg| self.results(at).any(|value| value.register == vreg && !value.is_read_outside(group));
            let grown = match draft {
                None => Some(Draft::of(op)),
                Some(draft) if feeds || packing.co_issue => draft.with(op, feeds, ends_here),
                Some(_) => None,
            };
            if let Some(grown) = grown
                && let Some(complete) = self.join(group, joined | 1 << at, Some(&grown))?
            {
                return Ok(Some(complete));
            }
        }
        Ok(None)
    }
}
