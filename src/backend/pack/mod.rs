//! Packs the ops of each block into groups, and puts a wait after each batch of requests.
//!
//! It is a list scheduler that works from the end of a block to its start. That way it knows which results are still
//! needed when it joins an op to its user, and a value is made no earlier than it must be. Take
//!
//! ```text
//! a = fmul x, y
//! b = fadd x, z
//! c = fmul a, a
//! p0 = c > 0
//! ```
//!
//! with `b` live at the end. The test has the longest chain above it, so it *seeds* the last group. `c` is now ready,
//! and joins it: the test reads it from a bus, so it needs no register. `b` depends on neither, and takes the other
//! arithmetic phase. No bus leads from one phase to the other, so `a` seeds a new group:
//!
//! ```text
//! a = fmul x, y
//! p0 = (fmul a, a) > 0 | b = fadd x, z
//! ```
//!
//! [`rank`] orders the ready ops, [`queue`] keeps a move from raising the pressure past its limit, and [`join`] wires an
//! op to its user. Whether the result is a legal group is always asked of `mir::fits`.

mod exact;
mod join;
mod queue;
mod rank;
mod single;
#[cfg(test)]
mod tests;

pub use exact::{Region, pack_exactly};
pub use rank::Tactic;
pub use single::pack_singly;

use smallvec::{SmallVec, smallvec};

use crate::isa::{Field, Form, Forms};
use crate::mir::{self, Access, Block, Bundle, Dependences, Kind, Link, Op, Packed, Program, VReg, live_out};
use crate::pressure::LiveWords;
use join::Draft;
use queue::{Live, Queue};

/// The most requests that vendor code puts behind one wait.
pub const BATCH: usize = 7;
/// How many ops are tried for each place in a group.
const TRIES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Packing<'a> {
    pub forms: Forms,
    /// The temps that moving an op may bring into use.
    pub temps: u32,
    pub co_issue: bool,
    /// Each block gets whichever serves it best.
    pub tactics: &'a [Tactic],
    /// What a group is worth, in bytes.
    pub group_price: u32,
}

impl Packing<'_> {
    /// What may be live in a block, as the pressure model counts: vertex inputs add room, and a mask's counter takes some.
    fn room(&self, program: &Program, block: &Block) -> LiveWords {
        let temps = self.temps as i32 - i32::from(block.divergent);
        LiveWords { all: temps + i32::from(program.vertex_inputs), in_temps: temps }
    }
}

/// The ops of one group.
#[derive(Clone)]
struct PackedGroup {
    ops: SmallVec<[Op; 4]>,
    /// The block's ops that went into it, in an order in which they could run one by one.
    sources: SmallVec<[usize; 4]>,
}

fn bundles(steps: Vec<PackedGroup>) -> Vec<Bundle> {
    steps.into_iter().map(|step| Bundle(step.ops)).collect()
}

pub fn pack(program: &Program, packing: &Packing) -> Packed {
    let (mut live, blocks) = (Live::new(program), program.blocks.iter().zip(live_out(program)));
    program
        .with_code(blocks.map(|(block, out)| bundles(pack_block(program, block, &out, &mut live, packing))))
}

fn pack_block(
    program: &Program,
    block: &Block,
    live_out: &[VReg],
    live: &mut Live,
    packing: &Packing,
) -> Vec<PackedGroup> {
    let (ops, order) = (&block.code[..], Dependences::of(&block.code));
    let (absorbed, limit) = (&rank::absorbed_copies(ops, &order), packing.room(program, block));
    // A short block has few packings.
    let tactics = &packing.tactics[..packing.tactics.len().min(1 + ops.len() / 3)];
    let attempts = tactics.iter().map(|&tactic| {
        let (queue, ranks) = (Queue::new(ops, &order, live_out, live), tactic.ranks(ops, &order));
        Packer { ops, queue, ranks, absorbed, tactic, limit, packing, packed: Vec::new() }.run()
    });
    let best =
        if tactics.len() == 1 { attempts.last() } else { attempts.min_by_key(|steps| cost(steps, packing)) };
    best.unwrap_or_default()
}

/// In bytes, with the groups at their price.
fn cost(steps: &[PackedGroup], packing: &Packing) -> u32 {
    const FENCE_BYTES: u32 = 26;
    let of_group = |step: &PackedGroup| {
        Some(packing.group_price + mir::fit(&step.ops, packing.forms)?.size().ok()? as u32)
    };
    let runs = steps.chunk_by(|a, b| a.ops[0].is_fenced() && b.ops[0].is_fenced());
    let fences: usize = runs.filter(|run| run[0].ops[0].is_fenced()).map(|run| run.len() + 1).sum();
    fences as u32 * (3 * packing.group_price + FENCE_BYTES) + steps.iter().filter_map(of_group).sum::<u32>()
}

struct Packer<'a> {
    ops: &'a [Op],
    queue: Queue<'a>,
    ranks: Vec<u32>,
    absorbed: &'a [bool],
    tactic: Tactic,
    limit: LiveWords,
    packing: &'a Packing<'a>,
    /// Last first.
    packed: Vec<PackedGroup>,
}

impl Packer<'_> {
    fn run(mut self) -> Vec<PackedGroup> {
        while let Some(last) = self.queue.last() {
            // Requests wait for as long as other work can go below them, so that they gather.
            let seeds = self.ready(|op| !op.is_request() && op.kind != Kind::Keep, rank::seed_bonus);
            let limit = self.limit - LiveWords::temps(self.tactic.reserve);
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
                let fits = |grown: &Draft| {
                    mir::fits(&grown.ops, self.packing.forms) && self.queue.can_take(at, self.limit)
                };
                refused.push(at);
                Some((at, grown.filter(fits)?))
            };
            let Some((partner, grown)) = partners.into_iter().take(TRIES).find_map(joins) else { break };
            self.queue.take(partner);
            sources.insert(0, partner);
            draft = grown;
        }
        self.packed.push(PackedGroup { ops: draft.ops, sources });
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
            grown.sort_by_key(|&at| !self.ops[at].is_fenced());
            let mut held: Vec<VReg> =
                Op::wait_for(&ops_of(&grown)).reads().chain(below.iter().copied()).collect();
            held.sort_unstable();
            held.dedup();
            let has_room = grown.len() <= most && self.queue.count(held.into_iter()).fit(self.limit);
            if has_room && !grown.iter().any(is_lone) && self.queue.can_take(at, self.limit) {
                self.queue.take(at);
                requests = grown;
            }
        }
        self.packed
            .push(PackedGroup { ops: smallvec![Op::wait_for(&ops_of(&requests))], sources: SmallVec::new() });
        let alone = |at: usize| PackedGroup { ops: smallvec![self.ops[at].clone()], sources: smallvec![at] };
        self.packed.extend(requests.into_iter().rev().map(alone));
    }
}
