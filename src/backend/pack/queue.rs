//! The ops of a block that are not packed yet, and the registers that they would need in their present order.
//!
//! Taking the last of them never needs a register more. Another is taken only if the limit holds all the way
//! between, so the packer cannot paint itself into a corner.

use smallvec::SmallVec;

use crate::backend::liveness::LiveSet;
use crate::backend::order::{Link, Order};
use crate::mir::{Op, VReg};

/// How far back an op may come from, which keeps the packer linear.
const WINDOW: usize = 160;

pub struct Queue<'a> {
    ops: &'a [Op],
    order: &'a Order,
    remaining: Vec<usize>,
    /// By op, the registers in use just after it.
    pressure: Vec<u32>,
    /// No op in `remaining` has more.
    peak: u32,
    followers: Vec<u32>,
    /// Between the remaining ops and the packed ones.
    live: &'a mut LiveSet,
    group: u32,
    /// By op, the last group that must follow it, and the strongest link to that group.
    links: Vec<(u32, Link)>,
    /// The registers that the present group is the last to read.
    ending: SmallVec<[VReg; 8]>,
}

impl<'a> Queue<'a> {
    pub fn new(ops: &'a [Op], order: &'a Order, live_out: &[VReg], live: &'a mut LiveSet) -> Self {
        live.reset(live_out);
        let mut pressure = vec![0; ops.len()];
        for (op, pressure) in ops.iter().zip(&mut pressure).rev() {
            *pressure =
                (live.members().len() + op.defs().filter(|&vreg| !live.contains(vreg)).count()) as u32;
            live.step_back(op);
        }
        live.reset(live_out);
        Self {
            ops,
            order,
            remaining: (0..ops.len()).collect(),
            peak: pressure.iter().copied().max().unwrap_or(0),
            pressure,
            followers: order.followers.clone(),
            live,
            group: 0,
            links: vec![(0, Link::Overwrites); ops.len()],
            ending: SmallVec::new(),
        }
    }

    pub fn last(&self) -> Option<usize> {
        self.remaining.last().copied()
    }

    pub fn live(&self) -> &[VReg] {
        self.live.members()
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
    fn changes(&self, at: usize) -> impl Iterator<Item = (usize, i32)> + use<'_, 'a> {
        let op = &self.ops[at];
        let freed = op.defs().filter(|&vreg| self.live.contains(vreg)).count() as i32;
        let is_extended = |vreg: &VReg| !self.live.contains(*vreg) || op.defs().any(|it| it == *vreg);
        let mut extended: SmallVec<[VReg; 8]> = op.uses().filter(is_extended).collect();
        extended.sort_unstable();
        extended.dedup();
        self.remaining.iter().rev().take_while(move |&&passed| passed != at).map(move |&passed| {
            let change = extended.len() as i32 - freed;
            if !extended.is_empty() {
                extended.retain(|vreg| self.ops[passed].args.iter().all(|arg| arg.vreg() != Some(*vreg)));
            }
            (passed, change)
        })
    }

    pub fn can_take(&self, at: usize, limit: u32) -> bool {
        let op = &self.ops[at];
        let unread = op.defs().filter(|&vreg| !self.live.contains(vreg)).count();
        let fits_here =
            unread == 0 || (self.live.members().len() + unread) as u32 <= limit.max(self.pressure[at]);
        let fits =
            |(passed, change): (usize, i32)| change <= 0 || self.pressure[passed] + change as u32 <= limit;
        fits_here && (self.peak + op.args.len() as u32 <= limit || self.changes(at).all(fits))
    }

    pub fn take(&mut self, at: usize) {
        let changes: SmallVec<[(usize, i32); 32]> = self.changes(at).collect();
        self.remaining.remove(self.remaining.len() - 1 - changes.len());
        for (passed, change) in changes {
            self.pressure[passed] = self.pressure[passed].saturating_add_signed(change);
            self.peak = self.peak.max(self.pressure[passed]);
        }
        let op = &self.ops[at];
        op.defs().for_each(|vreg| self.live.remove(vreg));
        self.ending.extend(op.uses().filter(|&vreg| self.live.insert(vreg)));
        for &(earlier, link) in &self.order.before[at] {
            self.followers[earlier] -= 1;
            self.links[earlier] = self.links[earlier].max((self.group, link));
        }
    }
}
