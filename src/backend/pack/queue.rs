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

/// An op on its way to the end of the queue.
struct Move {
    /// How the move changes the pressure after the next op that it passes. Those are visited from the last backward.
    change: LiveWords,
    /// Its operands that would live longer there.
    extended: SmallVec<[VReg; 8]>,
    filter: Filter,
}

/// A bit for each of some registers, by its number's remainder. It shows quickly that two ops have none in common.
type Filter = u64;

fn filter(vregs: impl Iterator<Item = VReg>) -> Filter {
    vregs.fold(0, |bits, vreg| bits | 1 << (vreg.0 % Filter::BITS))
}

impl Move {
    fn of(op: &Op, live: &Live) -> Self {
        let mut extended = SmallVec::<[VReg; 8]>::new();
        op.reads().for_each(|vreg| {
            if (!live.set.contains(vreg) || op.defs().any(|written| written == vreg))
                && !extended.contains(&vreg)
            {
                extended.push(vreg);
            }
        });
        let freed = live.count(op.defs().filter(|&vreg| live.set.contains(vreg)));
        Self {
            change: live.count(extended.iter().copied()) - freed,
            filter: filter(extended.iter().copied()),
            extended,
        }
    }

    /// Gives the change in the pressure after an op, whose operands are within `reads`.
    #[inline]
    fn pass(&mut self, passed: &Op, reads: Filter, live: &Live) -> LiveWords {
        let here = self.change;
        if self.filter & reads != 0 {
            self.meet(passed, live);
        }
        here
    }

    /// Above its last read, an operand is live anyway.
    fn meet(&mut self, passed: &Op, live: &Live) {
        for read in passed.args.iter().filter_map(|arg| arg.in_lane()) {
            if let Some(place) = self.extended.iter().position(|&vreg| vreg == read) {
                self.change = self.change - live.count([self.extended.swap_remove(place)].into_iter());
                self.filter = filter(self.extended.iter().copied());
            }
        }
    }
}

pub struct Queue<'a> {
    ops: &'a [Op],
    order: &'a Dependences,
    live_out: &'a [VReg],
    /// By op.
    reads: Vec<Filter>,
    /// In order.
    remaining: Vec<usize>,
    /// Those that no remaining op must follow, in order.
    ready: Vec<usize>,
    /// By op, the registers in use just after it: in the block's own order, and now.
    first_pressure: Vec<LiveWords>,
    pressure: Vec<LiveWords>,
    /// No op in `remaining` has more.
    peak: LiveWords,
    followers: Vec<u32>,
    /// Between the remaining ops and the packed ones.
    live: &'a mut Live,
    live_words: LiveWords,
    group: u32,
    /// By op, the most recently packed group that depends on it, and the strongest of those dependences.
    links: Vec<(u32, Link)>,
    /// The registers that the present group is the last to read.
    ending: SmallVec<[VReg; 8]>,
}

impl<'a> Queue<'a> {
    /// It is empty until [`Queue::refill`].
    pub fn new(ops: &'a [Op], order: &'a Dependences, live_out: &'a [VReg], live: &'a mut Live) -> Self {
        let mut first_pressure = vec![LiveWords::default(); ops.len()];
        let mut words = live.count(live_out.iter().copied());
        live.set.reset(live_out);
        for (op, pressure) in ops.iter().zip(&mut first_pressure).rev() {
            *pressure = words + live.unread(op);
            words = words + live.step_back(op, drop);
        }
        Self {
            ops,
            order,
            live_out,
            reads: ops.iter().map(|op| filter(op.reads())).collect(),
            remaining: Vec::new(),
            ready: Vec::new(),
            first_pressure,
            pressure: Vec::new(),
            peak: LiveWords::default(),
            followers: Vec::new(),
            live,
            live_words: LiveWords::default(),
            group: 0,
            links: vec![(0, Link::Overwrites); ops.len()],
            ending: SmallVec::new(),
        }
    }

    /// Puts all the ops into an empty queue.
    pub fn refill(&mut self) {
        self.remaining.extend(0..self.ops.len());
        self.followers.clone_from(&self.order.followers);
        self.ready.extend((0..self.ops.len()).filter(|&at| self.followers[at] == 0));
        self.pressure.clone_from(&self.first_pressure);
        self.peak = self.pressure.iter().copied().fold(LiveWords::default(), LiveWords::max);
        self.live.set.reset(self.live_out);
        self.live_words = self.live.count(self.live_out.iter().copied());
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
        let earliest = self.remaining.len().checked_sub(WINDOW).map_or(0, |place| self.remaining[place]);
        self.ready.iter().rev().copied().take_while(move |&at| at >= earliest)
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

    /// Where the limit is passed already, it is enough not to make things worse.
    pub fn can_take(&self, at: usize, limit: LiveWords) -> bool {
        let (op, unread) = (&self.ops[at], self.live.unread(&self.ops[at]));
        let fits_here = unread.all == 0 || (self.live_words + unread).fit(limit.max(self.pressure[at]));
        let fits_between = || {
            let mut moving = Move::of(op, self.live);
            self.remaining.iter().rev().take_while(|&&passed| passed != at).all(|&passed| {
                let pressure = self.pressure[passed];
                (pressure + moving.pass(&self.ops[passed], self.reads[passed], self.live))
                    .fit(limit.max(pressure))
            })
        };
        fits_here && ((self.peak + LiveWords::temps(op.args.len() as u32)).fit(limit) || fits_between())
    }

    pub fn take(&mut self, at: usize) {
        let mut passed = self.remaining.pop().unwrap_or(at);
        if passed != at {
            let mut moving = Move::of(&self.ops[at], self.live);
            // Each op that it passes moves up by one place.
            for place in self.remaining.iter_mut().rev() {
                self.pressure[passed] =
                    self.pressure[passed] + moving.pass(&self.ops[passed], self.reads[passed], self.live);
                self.peak = self.peak.max(self.pressure[passed]);
                passed = std::mem::replace(place, passed);
                if passed == at {
                    break;
                }
            }
        }
        self.ready.remove(self.ready.partition_point(|&other| other < at));
        self.live_words = self.live_words + self.live.step_back(&self.ops[at], |vreg| self.ending.push(vreg));
        for &(earlier, link) in &self.order.before[at] {
            self.followers[earlier] -= 1;
            if self.followers[earlier] == 0 {
                self.ready.insert(self.ready.partition_point(|&other| other < earlier), earlier);
            }
            self.links[earlier] = self.links[earlier].max((self.group, link));
        }
    }
}
