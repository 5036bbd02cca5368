//! Which of the ready ops the packer takes first.

use std::hash::BuildHasher;

use crate::isa::Unit;
use crate::mir::{Dependences, Kind, Link, Op};

/// The rank that one group of depth is worth.
const STEP: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tactic {
    /// The weight of the longest chain above an op.
    pub depth: u32,
    /// The weight of its place in the block. Keeping to that order saves registers.
    pub place: u32,
    /// The advantage of an op that few others can share a group with.
    pub inflexibility: u32,
    /// The registers that a group's first op leaves for those that join it.
    pub reserve: u32,
    /// How far chance may change a rank, and the seed.
    pub noise: (u32, u32),
}

impl Tactic {
    pub const GREEDY: Self =
        Self { depth: STEP, place: 2, inflexibility: STEP / 4, reserve: 4, noise: (0, 0) };

    /// The greedy tactic, and then ever more varied ones.
    pub fn all() -> impl Iterator<Item = Self> {
        let varied = (0..).map(|seed: u32| {
            let pick = |salt: u32, among: &[u32]| among[chance(seed, salt) as usize % among.len()];
            Self {
                depth: pick(0, &[STEP, STEP, STEP / 4]),
                place: pick(1, &[0, 0, 1, 4]),
                inflexibility: pick(2, &[0, STEP / 2, 2 * STEP, 8 * STEP]),
                reserve: pick(3, &[0, 1, 2, 4, 8]),
                noise: (pick(4, &[STEP / 2, STEP, 3 * STEP]), seed),
            }
        });
        let fixed = [
            Self::GREEDY,
            Self { place: 0, reserve: 2, ..Self::GREEDY },
            Self { inflexibility: 4 * STEP, reserve: 0, ..Self::GREEDY },
        ];
        fixed.into_iter().chain(varied)
    }

    pub(super) fn ranks(self, facts: &[OpFacts]) -> impl Iterator<Item = u32> {
        (0..).zip(facts).map(move |(at, facts)| {
            let noise = chance(self.noise.1, at) % (self.noise.0 + 1);
            self.depth * facts.depth + self.place * at + self.inflexibility * facts.inflexibility + noise
        })
    }
}

/// What every tactic needs to know of an op.
#[derive(Clone, Copy)]
pub(super) struct OpFacts {
    /// The fewest groups that must come before its own. Each request counts with its wait.
    depth: u32,
    inflexibility: u32,
    pub is_request: bool,
    /// It may be a group's first op, or a later one.
    pub seeds: bool,
    pub joins: bool,
    /// It copies the result of a whole-group op, which can write the destination itself.
    pub is_absorbed: bool,
}

impl OpFacts {
    pub fn of(ops: &[Op], order: &Dependences) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::with_capacity(ops.len());
        for (op, links) in ops.iter().zip(order.before.iter()) {
            let after = |&(earlier, link): &(usize, Link)| {
                let (first, Self { depth, is_request, .. }) = (&ops[earlier], all[earlier]);
                let apart = link == Link::Follows || link == Link::Reads && !first.can_feed(op);
                depth + if is_request { 2 } else { u32::from(apart) * first.cycles() }
            };
            let absorbs = |&(earlier, link): &(usize, Link)| {
                let first = &ops[earlier];
                link == Link::Reads
                    && order.followers[earlier] == 1
                    && matches!(first.kind, Kind::Whole(_))
                    && first.value.is_some()
            };
            let is_request = op.is_request();
            let seeds = !is_request && op.kind != Kind::Keep;
            all.push(Self {
                depth: links.iter().map(after).max().unwrap_or(0),
                inflexibility: inflexibility(op),
                is_request,
                seeds,
                joins: seeds && !op.is_repeated(),
                is_absorbed: op.kind == Kind::Copy && links.iter().any(absorbs),
            });
        }
        all
    }
}

fn chance(seed: u32, salt: u32) -> u32 {
    (rustc_hash::FxBuildHasher.hash_one((seed, salt, 0x9e37_79b9_u32)) >> 20) as u32
}

/// How hard it is to find the op a place in another's group.
fn inflexibility(op: &Op) -> u32 {
    match op.kind.unit() {
        Some(Unit::Output) => 0,
        Some(Unit::Arithmetic) => {
            // Phase 1 has only one slot for a shared register.
            let uniforms = op.args.iter().filter(|arg| arg.fixed().is_some_and(|reg| !reg.fits_slot(1)));
            1 + u32::from(uniforms.count() > 1)
        }
        _ => 2,
    }
}

/// An op that shares a group with nothing goes at once, since it can only make more ops ready. The last group
/// of a vertex shader can end it if it writes an output.
pub(super) fn seed_bonus(op: &Op, is_final: bool) -> u32 {
    match op.kind {
        Kind::Output(_) if is_final => 1 << 30,
        Kind::Whole(_) => 1 << 29,
        _ if op.defs().count() > 1 => 1 << 29,
        _ => 0,
    }
}
