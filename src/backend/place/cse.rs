//! Common subexpression elimination and loop-invariant code motion, as far as registers allow.
//!
//! The e-graph has merged equal values already. What comes here in several instances was rematerialized for each use,
//! or is computed in blocks of which neither dominates the other. Merging two instances keeps a register busy between
//! them, so each merge asks the pressure model first.

use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::mir::{Liveness, Op, Operand, Program, VReg};
use crate::pressure::Pressure;

/// Vectors leave gaps, so a program that stays at its peak throughout would need more than the peak.
const BELOW_PEAK: u32 = 2;

/// An op that computes a value, where it first stood.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    block: usize,
    index: usize,
}

struct Instance {
    site: Site,
    /// The block that it has moved to.
    block: usize,
    life: Range<u32>,
    /// The instance that does its work, which is itself unless it was dropped.
    leader: usize,
}

/// What computes a register.
#[derive(Clone, Copy)]
enum Origin {
    /// An op that stays in this block.
    Block(usize),
    Instance(usize),
}

struct Merger<'a> {
    program: &'a Program,
    starts: Vec<u32>,
    pressure: Pressure,
    limit: u32,
    instances: Vec<Instance>,
    /// By virtual register.
    origins: Vec<Origin>,
}

/// If the program's peak is above `limit` already, merges may fill registers up to just below that peak.
pub fn eliminate_common_values(program: &mut Program, liveness: Liveness, limit: u32, hoists: bool) {
    let mut merger = Merger::new(program, liveness, limit);
    // Pair each instance with the previous one of its value. The value's first instance breaks ties in the sort.
    let mut latest = FxHashMap::with_capacity_and_hasher(merger.instances.len(), FxBuildHasher);
    let mut pairs = Vec::new();
    for at in 0..merger.instances.len() {
        let (first, before) = latest.entry(merger.op(at).value).or_insert((at, at));
        pairs.extend((*before != at).then_some(([*before, at], *first)));
        *before = at;
    }
    // Near ones first, since they cost the least. An op's operands must have moved before it can.
    pairs.sort_by_cached_key(|&(pair, oldest)| {
        let [first, second] = pair.map(|at| merger.instances[at].life.start);
        let has_operands = merger.op(pair[1]).uses().next().is_some();
        (has_operands, if has_operands { second } else { second - first }, oldest)
    });
    for ([first, second], _) in pairs {
        merger.merge(first, second);
    }
    if hoists {
        (0..merger.instances.len()).for_each(|at| merger.hoist(at));
    }

    let mut names: Vec<Operand> =
        (0..program.vreg_count as u32).map(|number| Operand::Virtual(VReg(number))).collect();
    let mut moves = Vec::new();
    for (at, instance) in merger.instances.iter().enumerate() {
        let leader = merger.leader(at);
        merger.op(at).defs().zip(&merger.op(leader).results).for_each(|(old, &new)| names[old.index()] = new);
        if leader != at || instance.block != instance.site.block {
            moves.push((instance.site, (leader == at).then_some(instance.block)));
        }
    }
    if moves.is_empty() {
        return;
    }
    program.ops_mut().for_each(|op| op.rename(|vreg| names[vreg.index()]));
    for moves in moves.chunk_by(|a, b| a.0.block == b.0.block) {
        let mut ops = std::mem::take(&mut program.blocks[moves[0].0.block].code);
        for &(site, home) in moves {
            home.into_iter().for_each(|home| program.blocks[home].code.push(ops[site.index].clone()));
        }
        let (mut gone, mut indices) = (moves.iter().map(|(site, _)| site.index).peekable(), 0..);
        ops.retain(|_| indices.next().is_some_and(|index| gone.next_if_eq(&index).is_none()));
        program.blocks[moves[0].0.block].code = ops;
    }
}

impl<'a> Merger<'a> {
    fn new(program: &'a Program, Liveness { ranges, pressure }: Liveness, limit: u32) -> Self {
        let (mut instances, mut origins) = (Vec::new(), vec![Origin::Block(0); program.vreg_count]);
        // An op that no lane reaches must stay there, since nothing keeps its operands alive.
        let reached = program.reachable();
        for (block, contents) in program.blocks.iter().enumerate() {
            for (index, op) in contents.code.iter().enumerate() {
                let may_move = op.value.is_some() && reached[block];
                let origin = if may_move { Origin::Instance(instances.len()) } else { Origin::Block(block) };
                op.defs().for_each(|vreg| origins[vreg.index()] = origin);
                if may_move {
                    let end = op.defs().filter_map(|vreg| Some(ranges.of[vreg.index()].last()?.end)).max();
                    let life = ranges.written(block, index)..end.unwrap_or(0);
                    instances.push(Instance {
                        site: Site { block, index },
                        block,
                        life,
                        leader: instances.len(),
                    });
                }
            }
        }
        Self {
            program,
            limit: limit.max(pressure.peak().saturating_sub(BELOW_PEAK)),
            pressure,
            starts: ranges.starts,
            instances,
            origins,
        }
    }

    fn op(&self, instance: usize) -> &'a Op {
        let Site { block, index } = self.instances[instance].site;
        &self.program.blocks[block].code[index]
    }

    fn leader(&self, mut instance: usize) -> usize {
        while self.instances[instance].leader != instance {
            instance = self.instances[instance].leader;
        }
        instance
    }

    /// Moves an instance up to a block, and makes it last through the loops around `user`, up to `until`.
    fn stretch(&mut self, instance: usize, block: usize, user: usize, until: Range<u32>) -> bool {
        let home = |vreg: VReg| match self.origins[vreg.index()] {
            Origin::Block(block) => block,
            Origin::Instance(writer) => self.instances[self.leader(writer)].block,
        };
        if self.op(instance).uses().any(|vreg| home(vreg) > block) {
            return false;
        }
        let Instance { block: old_block, ref life, .. } = self.instances[instance];
        let start = if block == old_block { life.start } else { self.starts[block + 1] - 1 };
        let loop_end = |inner: usize| {
            self.program.blocks[inner]
                .loops
                .iter()
                .find(|(first, _)| *first > block)
                .map(|(_, last)| self.starts[last + 1])
        };
        let last = life.end.max(until.end);
        let end = [user, old_block].into_iter().filter_map(loop_end).fold(last, u32::max);
        let gaps = [start..life.start, life.end..until.start.max(life.end), last..end];
        let width = self.op(instance).results.len() as u32;
        let fits = self.pressure.reserve(&gaps.map(|gap| (gap, width)), self.limit);
        if fits {
            (self.instances[instance].block, self.instances[instance].life) = (block, start..end);
        }
        fits
    }

    fn merge(&mut self, first: usize, second: usize) {
        let keeper = self.leader(first);
        let Instance { block: user, life, .. } = &self.instances[second];
        let block = self.program.common_dominator(self.instances[keeper].block, *user);
        if self.stretch(keeper, block, *user, life.clone()) {
            (self.instances[second].leader, self.instances[first].leader) = (keeper, keeper);
        }
    }

    fn hoist(&mut self, instance: usize) {
        let Instance { block, ref life, leader, .. } = self.instances[instance];
        let (loops, life) = (&self.program.blocks[block].loops, life.clone());
        if leader == instance {
            _ = loops.iter().any(|&(first, _)| self.stretch(instance, first - 1, block, life.clone()));
        }
    }
}
