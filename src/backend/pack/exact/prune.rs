//! The fewest groups that some ops could fill: the bound of the branch and bound.
//!
//! An op that takes a whole group counts one. The others share groups, with the units that `isa::Unit` lists.
//! If chains of dependences put `depth` shared groups before some ops, then all take at
//! least `depth` groups more than the units of those ops need.
//!
//! A proof is only as true as this bound, so every case of doubt counts for nothing. An op that is not chosen yet
//! needs what all of its candidates need.

use smallvec::SmallVec;

use super::problem::Dependence;
use super::{Set, members};
use crate::isa::Unit;
use crate::mir::{Kind, Link, Op};

/// An op of a cover.
pub struct CoverOp<'a> {
    /// The op, or its candidates while it is not chosen.
    pub alternatives: &'a [Op],
    pub is_chosen: bool,
    /// Code after the region reads its result.
    pub is_live_out: bool,
}

/// The ops that need each part of a group.
#[derive(Default)]
pub struct LowerBound {
    /// The ops in an order that keeps their dependences.
    pub sorted: SmallVec<[usize; 32]>,
    whole: Set,
    /// Anything but a copy, which may ride in another op's whole group.
    some_unit: Set,
    /// By unit. No two ops on the test make the same comparison, and the result of one on an output must reach a register.
    units: [Set; Unit::ALL.len()],
    /// By depth, the ops that have at least so many shared groups before them.
    deep: SmallVec<[Set; 16]>,
}

impl LowerBound {
    /// `None` if the dependences form a cycle.
    pub fn new(nodes: &[CoverOp], dependences: &[Dependence]) -> Option<Self> {
        let mut bound = Self::default();
        nodes.iter().enumerate().for_each(|(at, node)| bound.add_units(1 << at, node));

        // For each op, those that must not run after it, and those that must run in an earlier group.
        let (mut before, mut apart) = ([0; Set::BITS as usize], [0; Set::BITS as usize]);
        let mut reads_copy: Set = 0;
        for &Dependence { earlier, later, link } in dependences {
            let (writers, readers) = (nodes[earlier].alternatives, nodes[later].alternatives);
            let is_read = link == Link::Reads;
            let needs_register =
                is_read && !writers.iter().any(|writer| readers.iter().any(|reader| writer.can_feed(reader)));
            before[later] |= 1 << earlier;
            apart[later] |= Set::from(needs_register || link == Link::Follows) << earlier;
            bound.units[Unit::Output as usize] |= Set::from(needs_register) << earlier;
            reads_copy |= Set::from(is_read && bound.some_unit >> earlier & 1 == 0) << later;
        }
        bound.add_tests(nodes, reads_copy);

        let (mut waiting, mut depths): (Set, _) = ((1 << nodes.len()) - 1, [0; Set::BITS as usize]);
        while waiting != 0 {
            let at = members(waiting).find(|&at| before[at] & waiting == 0)?;
            let shared_and_apart = apart[at] & bound.some_unit & !bound.whole;
            let after = |earlier: usize| depths[earlier] + (shared_and_apart >> earlier & 1) as usize;
            depths[at] = members(before[at]).map(after).max().unwrap_or(0);
            bound.deep.resize(bound.deep.len().max(depths[at] + 1), 0);
            bound.deep[..=depths[at]].iter_mut().for_each(|deep| *deep |= 1 << at);
            bound.sorted.push(at);
            waiting &= !(1 << at);
        }
        Some(bound)
    }

    fn add_units(&mut self, bit: Set, node: &CoverOp) {
        // A candidate that takes a whole group keeps others from every unit.
        let all = |needs: &dyn Fn(&Kind) -> bool| {
            let holds =
                node.alternatives.iter().all(|op| matches!(op.kind, Kind::Whole(_)) || needs(&op.kind));
            if holds { bit } else { 0 }
        };
        self.whole |= all(&|_| false);
        self.some_unit |= all(&|kind| *kind != Kind::Copy);
        for unit in [Unit::Arithmetic, Unit::PhaseZero, Unit::Pack, Unit::Backend] {
            self.units[unit as usize] |= all(&|kind| kind.unit().is_some_and(|own| own.occupies(unit)));
        }
        self.units[Unit::Output as usize] |= if node.is_live_out { bit } else { 0 };
    }

    /// An op that reads a copy may read its source instead, so its comparison could be any other's.
    fn add_tests(&mut self, nodes: &[CoverOp], reads_copy: Set) {
        let mut seen = SmallVec::<[_; 8]>::new();
        for (at, node) in
            nodes.iter().enumerate().filter(|(at, node)| node.is_chosen && reads_copy >> at & 1 == 0)
        {
            let op = &node.alternatives[0];
            if let Kind::Test(compare, _) | Kind::Select(compare, _) = op.kind
                && !seen.contains(&(compare, &op.args[..2]))
            {
                seen.push((compare, &op.args[..2]));
                self.units[Unit::Test as usize] |= 1 << at;
            }
        }
    }

    /// The shared groups that the units of some ops need, when there are this many whole groups besides.
    fn shared_groups(&self, ops: Set, whole_groups: u32) -> u32 {
        let count = |needing: Set| (ops & needing & !self.whole).count_ones();
        // A whole group may write its result to one copy's register, and carry another copy.
        let writers = self.units[Unit::Output as usize];
        let copies = count(writers & !self.some_unit).saturating_sub(2 * whole_groups);
        let outputs = count(writers & self.some_unit) + copies;
        let uses = |unit| if unit == Unit::Output { outputs } else { count(self.units[unit as usize]) };
        Unit::groups_for(uses).max(count(self.some_unit).min(1))
    }

    pub fn may_be_one_group(&self, ops: Set) -> bool {
        let whole = (ops & self.whole).count_ones();
        whole + self.shared_groups(ops, whole) <= 1
    }

    /// Whether the ops need more than so many groups. `ops` has all that its members depend on.
    pub fn exceeds(&self, ops: Set, groups: usize) -> bool {
        let whole = (ops & self.whole).count_ones();
        let Some(shared) = (groups as u32).checked_sub(whole) else { return true };
        let exceeds_from = |(depth, deep): (u32, Set)| {
            // No op needs more than a group, which is far quicker to count.
            let room = shared.saturating_sub(depth);
            deep.count_ones() > room && self.shared_groups(deep, whole) > room
        };
        let deep = self.deep.iter().map(|deep| ops & deep & !self.whole).take_while(|&deep| deep != 0);
        groups == 0 && ops != 0 || (0..).zip(deep).any(exceeds_from)
    }
}
