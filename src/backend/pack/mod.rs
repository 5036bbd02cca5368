//! Packs the ops of each block into groups, and puts a wait after each batch of requests.
//!
//! The packer works from the end of a block to its start. That way it knows which results are still needed
//! when it joins an op to its user, and a value is made no earlier than it must be.

mod exact;
mod join;
mod queue;
mod rank;

pub use exact::{Exact, Region};
pub use rank::{Tactic, can_feed};

use smallvec::{SmallVec, smallvec};

use super::liveness::{LiveSet, live_out};
use super::order::{Link, Order};
use super::waits::wait_for;
use crate::egraph::Price;
use crate::isa::{Field, Form, Forms, Opcode};
use crate::mir::{self, Access, Kind, Op, Program, VReg};
use join::Draft;
use queue::Queue;

/// The most requests that vendor code puts behind one wait.
pub const BATCH: usize = 7;
/// How many ops are tried for each place in a group.
const TRIES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Packing<'a> {
    pub forms: Forms,
    /// The registers that moving an op may bring into use.
    pub limit: u32,
    pub co_issue: bool,
    /// Each block gets whichever serves it best.
    pub tactics: &'a [Tactic],
    pub price: Price,
}

/// The ops of one group.
#[derive(Clone)]
struct Step {
    ops: SmallVec<[Op; 4]>,
    /// The block's ops that went into it, in an order in which they could run one by one.
    sources: SmallVec<[usize; 4]>,
}

pub fn pack(program: &mut Program, packing: &Packing, mut exact: Option<&mut Exact>) {
    let (mut live, out) = (LiveSet::new(program), live_out(program));
    for (block, out) in program.blocks.iter_mut().zip(out) {
        let (ops, order) = (&block.ops[..], Order::of(&block.ops));
        let absorbed = &rank::absorbed_copies(ops, &order);
        let limit = packing.limit.saturating_sub(block.divergent.into());
        let tactics = &packing.tactics[..packing.tactics.len().min(1 + ops.len() / 3)];
        let attempts = tactics.iter().map(|&tactic| {
            let queue = Queue::new(ops, &order, &out, &mut live);
            Packer {
                ops,
                queue,
                ranks: tactic.ranks(ops, &order),
                absorbed,
                tactic,
                limit,
                packing,
                packed: Vec::new(),
            }
            .run()
        });
        let best = if tactics.len() == 1 {
            attempts.last()
        } else {
            attempts.min_by_key(|steps| cost(steps, packing))
        };
        let mut steps = best.unwrap_or_default();
        if let Some(exact) = &mut exact {
            exact.refine(
                &mut steps,
                ops,
                &out,
                &mut live,
                &mut program.vreg_count,
                &Packing { limit, ..*packing },
            );
        }
        let joined =
            |step: Step| step.ops.into_iter().enumerate().map(|(at, op)| Op { joined: at > 0, ..op });
        block.ops = steps.into_iter().flat_map(joined).collect();
    }
}

/// In bytes, with the groups at their price.
fn cost(steps: &[Step], packing: &Packing) -> u32 {
    const FENCE_BYTES: u32 = 26;
    let of_group =
        |step: &Step| Some(packing.price.group + mir::fit(&step.ops, packing.forms)?.size().ok()? as u32);
    let runs = steps.chunk_by(|a, b| is_fenced(&a.ops[0]) && is_fenced(&b.ops[0]));
    let fences: usize = runs.filter(|run| is_fenced(&run[0].ops[0])).map(|run| run.len() + 1).sum();
    fences as u32 * (3 * packing.price.group + FENCE_BYTES) + steps.iter().filter_map(of_group).sum::<u32>()
}

pub fn is_fenced(op: &Op) -> bool {
    op.has_instr(|instr| instr.op == Opcode::Ditr)
}

struct Packer<'a> {
    ops: &'a [Op],
    queue: Queue<'a>,
    ranks: Vec<u32>,
    absorbed: &'a [bool],
    tactic: Tactic,
    limit: u32,
    packing: &'a Packing<'a>,
    /// Last first.
    packed: Vec<Step>,
}

impl Packer<'_> {
    fn run(mut self) -> Vec<Step> {
        while let Some(last) = self.queue.last() {
            // Requests wait for as long as other work can go below them, so that they gather.
            let seeds = self.ready(|op| !op.is_request() && op.kind != Kind::Keep, rank::seed_bonus);
            let limit = self.limit.saturating_sub(self.tactic.reserve);
            match seeds.into_iter().take(TRIES).find(|&seed| self.queue.can_take(seed, limit)) {
                Some(seed) => self.group(seed),
                None if self.ops[last].is_request() => self.batch(last),
                None => self.group(last),
            }
        }
        self.packed.reverse();
        self.packed
    }

    /// Best first.
    fn ready(&self, wanted: impl Fn(&Op) -> bool, bonus: impl Fn(&Op, bool) -> u32) -> Vec<usize> {
        let mut ready: Vec<usize> = self.queue.ready().filter(|&at| wanted(&self.ops[at])).collect();
        let is_final = self.packed.is_empty();
        ready.sort_by_cached_key(|&at| std::cmp::Reverse(self.ranks[at] + bonus(&self.ops[at], is_final)));
        ready
    }

    fn group(&mut self, seed: usize) {
        self.queue.begin_group();
        self.queue.take(seed);
        let mut draft = Draft::of(&self.ops[seed]);
        let (mut sources, mut refused): (SmallVec<_>, _) = (smallvec![seed], Vec::new());
        while draft.has_room() {
            let feeds = |at: usize| self.queue.link_to_group(at) == Some(Link::Reads);
            let mut partners =
                self.ready(|op| !op.is_request() && !op.is_repeated() && op.kind != Kind::Keep, |_, _| 0);
            partners
                .retain(|&at| self.queue.link_to_group(at) != Some(Link::Follows) && !refused.contains(&at));
            partners.retain(|&at| {
                feeds(at) || self.packing.co_issue && !self.absorbed[at] && draft.may_suit(&self.ops[at])
            });
            partners.sort_by_key(|&at| !feeds(at));
            let joins = |at: usize| {
                let grown =
                    draft.with(&self.ops[at], feeds(at), |vreg| self.queue.is_read_only_in_group(vreg));
                let fits = |it: &Draft| {
                    mir::fits(&it.ops, self.packing.forms) && self.queue.can_take(at, self.limit)
                };
                refused.push(at);
                Some((at, grown.filter(fits)?))
            };
            let Some((partner, grown)) = partners.into_iter().take(TRIES).find_map(joins) else { break };
            self.queue.take(partner);
            sources.insert(0, partner);
            draft = grown;
        }
        self.packed.push(Step { ops: draft.ops, sources });
    }

    fn batch(&mut self, last: usize) {
        self.queue.begin_group();
        let below: Vec<VReg> = self.queue.live().to_vec();
        let is_other = |&at: &usize| at != last && self.ops[at].is_request();
        let others: Vec<usize> = self.queue.ready().filter(is_other).collect();
        self.queue.take(last);
        let mut requests = vec![last];
        let ops_of = |requests: &[usize]| -> Vec<&Op> { requests.iter().map(|&at| &self.ops[at]).collect() };
        // An alpha test writes p0 at some time before the wait, and a fence rewrites it.
        let is_alpha_test = |op: &Op| op.has_instr(|instr| instr.has(Field::NoFeedback));
        let is_lone = |&at: &usize| self.ops[at].access == Access::Coherent || is_alpha_test(&self.ops[at]);
        let most = if self.packing.forms.contains(Form::BatchedRequests) { BATCH } else { 1 };
        for at in others {
            let mut grown = [&[at][..], &requests].concat();
            grown.sort_by_key(|&at| !is_fenced(&self.ops[at]));
            let mut held: Vec<VReg> = wait_for(&ops_of(&grown)).uses().chain(below.iter().copied()).collect();
            held.sort_unstable();
            held.dedup();
            let has_room = grown.len() <= most && held.len() <= self.limit as usize;
            if has_room && !grown.iter().any(is_lone) && self.queue.can_take(at, self.limit) {
                self.queue.take(at);
                requests = grown;
            }
        }
        self.packed.push(Step { ops: smallvec![wait_for(&ops_of(&requests))], sources: SmallVec::new() });
        let alone = |at: usize| Step { ops: smallvec![self.ops[at].clone()], sources: smallvec![at] };
        self.packed.extend(requests.into_iter().rev().map(alone));
    }
}
