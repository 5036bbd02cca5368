//! The ops of a block that are not packed yet, and the registers that they would need in their present order.
//!
//! Taking the last of them never needs a register more. Another is taken only if the limit holds all the way
//! between, so the packer cannot paint itself into a corner.

use std::ops::Add;

use smallvec::SmallVec;

use crate::mir::{Dependences, Link, LiveSet, Op, Program, VReg};
use crate::pressure::LiveWords;

/// How far back an op may come from, which keeps the packer linear.
const WINDOW: usize = 160;

/// The live registers, kept from block to block since their table is as large as the program.
pub struct Live {
    pub set: LiveSet,
    needs_temp: Vec<bool>,
}

impl Live {
    pub fn new(program: &Program) -> Self {
        Self { set: LiveSet::new(program), needs_temp: program.needs_temp() }
    }

    fn count(&self, vregs: impl Iterator<Item = VReg>) -> LiveWords {
        let word = |vreg: VReg| LiveWords::one(self.needs_temp[vreg.index()]);
        vregs.map(word).fold(LiveWords::default(), Add::add)
    }

    /// The results of an op that nothing reads. They take registers for a moment.
    fn unread(&self, op: &Op) -> LiveWords {
        self.count(op.defs().filter(|&vreg| !self.set.contains(vreg)))
    }

    /// Goes from after an op to before it. Gives the change, and tells of each register that the op is the last to read.
    fn step_back(&mut self, op: &Op, mut on_last_read: impl FnMut(VReg)) -> LiveWords {
        let mut change = -self.count(op.defs().filter(|&vreg| self.set.contains(vreg)));
        op.defs().for_each(|vreg| self.set.remove(vreg));
        for vreg in op.reads() {
            if self.set.insert(vreg) {
                change = change + self.count([vreg].into_iter());
                on_last_read(vreg);
            }
        }
        change
    }
}

pub struct Queue<'a> {
    ops: &'a [Op],
    order: &'a Dependences,
    remaining: Vec<usize>,
    /// By op, the registers in use just after it.
    pressure: Vec<LiveWords>,
    /// No op in `remaining` has more.
    peak: LiveWords,
    followers: Vec<u32>,
    /// Between the remaining ops and the packed ones.
    live: &'a mut Live,
    live_words: LiveWords,
    group: u32,
    /// By op, the last group that must follow it, and the strongest link to that group.
    links: Vec<(u32, Link)>,
    /// The registers that the present group is the last to read.
    ending: SmallVec<[VReg; 8]>,
}

impl<'a> Queue<'a> {
    pub fn new(ops: &'a [Op], order: &'a Dependences, live_out: &[VReg], live: &'a mut Live) -> Self {
        let live_words = live.count(live_out.iter().copied());
        let (mut pressure, mut words) = (vec![LiveWords::default(); ops.len()], live_words);
        live.set.reset(live_out);
        for (op, pressure) in ops.iter().zip(&mut pressure).rev() {
            *pressure = words + live.unread(op);
            words = words + live.step_back(op, drop);
        }
        live.set.reset(live_out);
        Self {
            ops,
            order,
            remaining: (0..ops.len()).collect(),
            peak: pressure.iter().copied().fold(LiveWords::default(), LiveWords::max),
            pressure,
            followers: order.followers.clone(),
            live,
            live_words,
            group: 0,
            links: vec![(0, Link::Overwrites); ops.len()],
            ending: SmallVec::new(),
        }
    }

    pub fn last(&self) -> Option<usize> {
        self.remaining.last().copied()
    }

    pub fn live(&self) -> &[VReg] {
        self.live.set.members()
    }

    pub fn count(&self, vregs: impl Iterator<Item = VReg>) -> LiveWords {
        self.live.count(vregs)
    }

    /// The ops that no remaining op must follow, last first.
    pub fn ready(&self) -> impl Iterator<Item = usize> {
        self.remaining.iter().rev().take(WINDOW).copied().filter(|&at| self.followers[at] == 0)
    }

    pub fn begin_group(&mut self) {
        self.group += 1;
        self.ending.clear();
    }

    pub fn link_to_group(&self, at: usize) -> Option<Link> {
        Some(self.links[at]).filter(|link| link.0 == self.group).map(|link| link.1)
    }

    pub fn is_read_only_in_group(&self, vreg: VReg) -> bool {
        self.ending.contains(&vreg)
    }

    /// For each op that this one would pass, last first: the change in its pressure.
    fn changes(&self, at: usize) -> impl Iterator<Item = (usize, LiveWords)> + use<'_, 'a> {
        let (op, live) = (&self.ops[at], &self.live.set);
        let is_extended = |vreg: &VReg| !live.contains(*vreg) || op.defs().any(|written| written == *vreg);
        let mut extended: SmallVec<[VReg; 8]> = op.reads().filter(is_extended).collect();
        extended.sort_unstable();
        extended.dedup();
        let freed = self.count(op.defs().filter(|&vreg| live.contains(vreg)));
        let mut change = self.count(extended.iter().copied()) - freed;
        self.remaining.iter().rev().take_while(move |&&passed| passed != at).map(move |&passed| {
            let here = change;
            if !extended.is_empty() {
                // Above its last read, an operand is live anyway.
                for read in self.ops[passed].args.iter().filter_map(|arg| arg.in_lane()) {
                    if let Some(place) = extended.iter().position(|&vreg| vreg == read) {
                        change = change - self.count([extended.swap_remove(place)].into_iter());
                    }
                }
            }
            (passed, here)
        })
    }

    /// Where the limit is passed already, it is enough not to make things worse.
    pub fn can_take(&self, at: usize, limit: LiveWords) -> bool {
        let (op, unread) = (&self.ops[at], self.live.unread(&self.ops[at]));
        let fits_here = unread.all == 0 || (self.live_words + unread).fit(limit.max(self.pressure[at]));
        let fits = |(passed, change): (usize, LiveWords)| {
            (self.pressure[passed] + change).fit(limit.max(self.pressure[passed]))
        };
        fits_here
            && ((self.peak + LiveWords::temps(op.args.len() as u32)).fit(limit) || self.changes(at).all(fits))
    }

    pub fn take(&mut self, at: usize) {
        let changes: SmallVec<[(usize, LiveWords); 32]> = self.changes(at).collect();
        self.remaining.remove(self.remaining.len() - 1 - changes.len());
        for (passed, change) in changes {
            self.pressure[passed] = self.pressure[passed] + change;
            self.peak = self.peak.max(self.pressure[passed]);
        }
        self.live_words = self.live_words + self.live.step_back(&self.ops[at], |vreg| self.ending.push(vreg));
        for &(earlier, link) in &self.order.before[at] {
            self.followers[earlier] -= 1;
            self.links[earlier] = self.links[earlier].max((self.group, link));
        }
    }
}
