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
//! op to its user. Whether the result is a legal group is asked of the [`Fitter`], and [`drafts`] keeps the groups that
//! have been tried.

mod drafts;
mod exact;
mod join;
mod queue;
mod rank;
mod single;
#[cfg(test)]
mod tests;

pub use exact::{SearchedRegion, pack_exactly};
pub use rank::Tactic;
pub use single::pack_singly;

use smallvec::SmallVec;

use crate::isa::{Field, Form};
use crate::mir::{Access, Block, Bundle, Dependences, Fitter, Link, Op, Packed, Program, VReg, live_out};
use crate::pressure::LiveWords;
use drafts::{DraftId, Drafts};
use queue::{Live, Queue};
use rank::OpFacts;

/// The most requests that vendor code puts behind one wait.
pub const BATCH: usize = 7;
/// How many ops are tried for each place in a group.
const TRIES: usize = 16;

#[derive(Clone, Copy)]
pub struct Packing<'a> {
    pub fitter: &'a Fitter,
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
    ops: Vec<Op>,
    /// The block's ops that went into it, in an order in which they could run one by one.
    sources: SmallVec<[usize; 4]>,
}

fn bundles(steps: Vec<PackedGroup>) -> Vec<Bundle> {
    steps.into_iter().map(|step| Bundle(step.ops)).collect()
}

pub fn pack(program: &Program, packing: &Packing) -> Packed {
    let (mut live, out) = (Live::new(program), live_out(program));
    let blocks = program.blocks.iter().zip(out.iter());
    program.with_code(blocks.map(|(block, out)| bundles(pack_block(program, block, out, &mut live, packing))))
}

fn pack_block(
    program: &Program,
    block: &Block,
    live_out: &[VReg],
    live: &mut Live,
    packing: &Packing,
) -> Vec<PackedGroup> {
    if block.code.is_empty() {
        return Vec::new();
    }
    let (ops, order) = (&block.code[..], Dependences::of(&block.code));
    let mut packer = Packer {
        ops,
        facts: OpFacts::of(ops, &order),
        limit: packing.room(program, block),
        packing,
        queue: Queue::new(ops, &order, live_out, live),
        drafts: Drafts::new(ops, packing),
        ranks: Vec::new(),
        candidates: Shortlist::default(),
    };
    // A short block has few packings.
    let tactics = &packing.tactics[..packing.tactics.len().min(1 + ops.len() / 3)];
    let mut attempts: Vec<Vec<DraftId>> = tactics.iter().map(|&tactic| packer.run(tactic)).collect();
    attempts.dedup();
    let drafts = packer.drafts;
    let cost = |attempt: &&Vec<DraftId>| attempt.iter().map(|&id| drafts.cost(id)).sum::<u32>();
    let best = if attempts.len() == 1 { attempts.first() } else { attempts.iter().min_by_key(cost) };
    best.map_or(Vec::new(), |best| drafts.into_groups(best))
}

/// In bytes, with the group at its price. Fences are left out, since they depend on the registers.
fn group_cost(ops: &[Op], packing: &Packing) -> u32 {
    packing.fitter.size(ops).map_or(0, |bytes| packing.group_price + bytes)
}

/// Ops, each with its priority. Few are ever taken, so they are not sorted.
#[derive(Default)]
struct Shortlist(Vec<(u32, usize)>);

impl Shortlist {
    fn fill(&mut self, all: impl Iterator<Item = (u32, usize)>) {
        self.0.clear();
        all.for_each(|candidate| self.0.push(candidate));
    }

    /// The first [`TRIES`], best first. Of two that tie, the later op wins.
    fn best(&mut self) -> impl Iterator<Item = usize> {
        let take_best = || Some(self.0.swap_remove((0..self.0.len()).max_by_key(|&place| self.0[place])?).1);
        std::iter::from_fn(take_best).take(TRIES)
    }
}

struct Packer<'a> {
    ops: &'a [Op],
    facts: Vec<OpFacts>,
    limit: LiveWords,
    packing: &'a Packing<'a>,
    queue: Queue<'a>,
    drafts: Drafts<'a>,
    /// By op, under the tactic in hand.
    ranks: Vec<u32>,
    candidates: Shortlist,
}

impl Packer<'_> {
    fn run(&mut self, tactic: Tactic) -> Vec<DraftId> {
        self.queue.refill();
        self.ranks = tactic.ranks(&self.facts).collect();
        let (mut packed, limit) =
            (Vec::with_capacity(self.ops.len()), self.limit - LiveWords::temps(tactic.reserve));
        while let Some(last) = self.queue.last() {
            match self.seed(limit, packed.is_empty()) {
                Some(seed) => packed.push(self.group(seed)),
                None if self.facts[last].is_request => self.batch(last, &mut packed),
                None => packed.push(self.group(last)),
            }
        }
        packed.reverse();
        packed
    }

    /// Requests wait for as long as other work can go below them, so that they gather.
    fn seed(&mut self, limit: LiveWords, is_final: bool) -> Option<usize> {
        let seeds = self.queue.ready().filter(|&at| self.facts[at].seeds);
        let seeds = seeds.map(|at| (self.ranks[at] + rank::seed_bonus(&self.ops[at], is_final), at));
        self.candidates.fill(seeds);
        self.candidates.best().find(|&seed| self.queue.can_take(seed, limit))
    }

    fn group(&mut self, seed: usize) -> DraftId {
        self.queue.begin_group();
        self.queue.take(seed);
        let (mut draft, mut tried) = (self.drafts.seed(seed), SmallVec::new());
        while self.facts[seed].joins
            && let Some((partner, grown)) = self.partner(draft, &mut tried)
        {
            self.queue.take(partner);
            draft = grown;
        }
        draft
    }

    /// An op that joins the draft, and the result. Those that feed it go first, and no op is `tried` twice.
    fn partner(&mut self, id: DraftId, tried: &mut SmallVec<[usize; TRIES]>) -> Option<(usize, DraftId)> {
        const FEEDER_BONUS: u32 = 1 << 31;
        let Self { ops, facts, queue, ranks, .. } = self;
        let draft = self.drafts.get(id);
        let priority = |at: usize| match queue.link_to_group(at) {
            Some(Link::Follows) => None,
            Some(Link::Reads) => Some(ranks[at] + FEEDER_BONUS),
            _ => (self.packing.co_issue && !facts[at].is_absorbed && draft.may_suit(&ops[at]))
                .then(|| ranks[at]),
        };
        let partners = queue.ready().filter(|&at| facts[at].joins).filter_map(|at| Some((priority(at)?, at)));
        self.candidates.fill(partners.filter(|(_, at)| !tried.contains(at)));
        self.candidates.best().find_map(|at| {
            tried.push(at);
            let feeds = queue.link_to_group(at) == Some(Link::Reads);
            let grown = self.drafts.join(id, at, feeds, |vreg| queue.is_read_only_in_group(vreg))?;
            queue.can_take(at, self.limit).then_some((at, grown))
        })
    }

    fn batch(&mut self, last: usize, packed: &mut Vec<DraftId>) {
        self.queue.begin_group();
        // An alpha test writes p0 at some time before the wait, and a fence rewrites it.
        let is_alpha_test = |op: &Op| op.has_instr(|instr| instr.has(Field::NoFeedback));
        let is_lone = |at: usize| self.ops[at].access == Access::Coherent || is_alpha_test(&self.ops[at]);
        let most = if self.packing.fitter.forms.contains(Form::BatchedRequests) && !is_lone(last) {
            BATCH
        } else {
            1
        };
        let is_other = |&at: &usize| at != last && self.facts[at].is_request && !is_lone(at);
        let others: Vec<usize> = self.queue.ready().filter(is_other).collect();
        let below = if others.is_empty() { Vec::new() } else { self.queue.live().to_vec() };
        let words_below = self.queue.count(below.iter().copied());
        self.queue.take(last);
        let mut requests = vec![last];
        let wait_for =
            |requests: &[usize]| Op::wait_for(&requests.iter().map(|&at| &self.ops[at]).collect::<Vec<_>>());
        for at in others {
            if requests.len() == most {
                break;
            }
            let mut grown = [&[at][..], &requests].concat();
            grown.sort_by_key(|&at| !self.ops[at].is_fenced());
            let mut held: Vec<VReg> = wait_for(&grown).reads().filter(|vreg| !below.contains(vreg)).collect();
            held.sort_unstable();
            held.dedup();
            let has_room = (words_below + self.queue.count(held.into_iter())).fit(self.limit);
            if has_room && self.queue.can_take(at, self.limit) {
                self.queue.take(at);
                requests = grown;
            }
        }
        packed.push(self.drafts.wait(wait_for(&requests)));
        packed.extend(requests.into_iter().rev().map(|at| self.drafts.seed(at)));
    }
}
