//! Searches small regions for the fewest groups, choosing their tiles and their packing together.
//!
//! A region is a run of groups with no request or repeat. It keeps its inputs, its results and the ops that
//! are no tiles. Within that, a search that ends has tried every cover by tiles of one op and one result that
//! leave p0 alone, each with every packing.

mod covers;
mod groups;

use std::ops::Range;

use super::{Packing, Step, cost};
use crate::backend::liveness::LiveSet;
use crate::egraph::{Candidates, Tile};
use crate::mir::{Kind, Op, VReg};
use covers::Covers;

/// Shorter runs are not worth a search.
const SHORTEST: usize = 3;
const LONGEST: usize = 10;

/// What the search found for a region.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Region {
    /// The first and the last input line that it has code from.
    pub lines: [u32; 2],
    pub groups_before: usize,
    pub groups: usize,
    /// No fewer groups will do.
    pub proved: bool,
}

pub struct Exact<'a> {
    pub candidates: &'a Candidates,
    /// By class, the number of the tile that the program has.
    pub choices: &'a [Option<usize>],
    /// How many covers and groups may be tried for each region.
    pub budget: u32,
    pub regions: Vec<Region>,
}

/// The search has tried as much as it may.
struct Exhausted;

struct Fuel(u32);

impl Fuel {
    fn burn(&mut self) -> Result<(), Exhausted> {
        self.0 = self.0.checked_sub(1).ok_or(Exhausted)?;
        Ok(())
    }
}

/// What a region's code must fit into.
struct Setting<'a> {
    packing: &'a Packing<'a>,
    /// The registers that the region touches and that are read after it.
    live_out: Vec<VReg>,
    /// How many of its registers may be live at once.
    room: usize,
}

fn windows(steps: &[Step]) -> Vec<Range<usize>> {
    let is_open = |step: &Step| {
        step.ops
            .iter()
            .all(|op| !op.is_request() && !op.is_repeated() && !matches!(op.kind, Kind::Wait | Kind::Keep))
    };
    let (mut windows, mut start) = (Vec::new(), 0);
    for run in steps.chunk_by(|a, b| is_open(a) && is_open(b)) {
        let parts = run.len().div_ceil(LONGEST);
        let cut = |part: usize| start + part * run.len() / parts;
        windows.extend((0..parts).map(|part| cut(part)..cut(part + 1)).filter(|it| it.len() >= SHORTEST));
        start += run.len();
    }
    windows
}

impl<'a> Exact<'a> {
    /// The tile that an op came from, if the search may replace it.
    fn tile_of(&self, op: &Op) -> Option<&'a Tile> {
        let class = op.value.filter(|_| op.results.len() == 1)? as usize;
        Some(&self.candidates.tiles[class][(*self.choices.get(class)?)?])
    }

    /// `live` holds what is live at the end of the block, whose unpacked ops are `ops`.
    pub(super) fn refine(
        &mut self,
        steps: &mut Vec<Step>,
        ops: &[Op],
        live: &mut LiveSet,
        vregs: &mut usize,
        packing: &Packing,
    ) {
        let unpacked = |steps: &[Step]| -> Vec<Op> {
            steps.iter().flat_map(|step| &step.sources).map(|&at| ops[at].clone()).collect()
        };
        let (first_region, mut end) = (self.regions.len(), steps.len());
        for window in windows(steps).into_iter().rev() {
            unpacked(&steps[window.end..end]).iter().rev().for_each(|op| live.step_back(op));
            let region = unpacked(&steps[window.clone()]);
            let touches =
                |vreg: &VReg| region.iter().any(|op| op.uses().chain(op.defs()).any(|it| it == *vreg));
            let live_out: Vec<VReg> = live.members().iter().copied().filter(touches).collect();
            let (bystanders, mut peak) = (live.members().len() - live_out.len(), live.members().len());
            for op in region.iter().rev() {
                live.step_back(op);
                peak = peak.max(live.members().len());
            }
            let setting = Setting {
                packing,
                live_out,
                room: peak.max(packing.limit as usize - packing.limit.min(2) as usize) - bystanders,
            };
            let (found, proved) = self.search(&region, window.len(), &setting, vregs);

            let price = |steps: &[Step]| cost(steps, packing);
            let better = found.filter(|found| price(found) < price(&steps[window.clone()]));
            let lines = region.iter().map(|op| op.line).filter(|&line| line > 0);
            let groups = better.as_ref().map_or(window.len(), Vec::len);
            let lines = [lines.clone().min(), lines.max()].map(|line| line.unwrap_or(0));
            self.regions.push(Region {
                lines,
                groups_before: window.len(),
                groups,
                proved: proved == Some(groups),
            });
            end = window.start;
            if let Some(better) = better {
                steps.splice(window, better);
            }
        }
        self.regions[first_region..].reverse();
    }

    /// Gives the shortest code found, if it has fewer groups than these, and the least possible, if known.
    fn search(
        &self,
        region: &[Op],
        mut groups: usize,
        setting: &Setting,
        vregs: &mut usize,
    ) -> (Option<Vec<Step>>, Option<usize>) {
        let (mut covers, mut fuel) =
            (Covers::new(self, region, &setting.live_out, *vregs), Fuel(self.budget));
        let mut best = None;
        let mut improve = || {
            while let Some(cover) = covers.next(groups - 1, &mut fuel)? {
                while let Some(steps) = groups::pack_within(&cover, groups - 1, setting, &mut fuel)? {
                    *vregs =
                        cover.iter().flat_map(Op::defs).map(|it| it.index() + 1).fold(*vregs, usize::max);
                    groups = steps.len();
                    best = Some(steps);
                }
            }
            Ok(groups)
        };
        let least: Result<usize, Exhausted> = improve();
        (best, least.ok())
    }
}
