//! Branch and bound over instruction selection and packing together, in small regions of a packed block.
//!
//! Extraction picks each value's op by an estimate, before anything is known of the groups. So it may miss an op that
//! costs more alone, and nothing in a unit that would be idle. For `y = x + 255` and `z = a * b + c`, it may take
//!
//! ```text
//! t = bits.msk 8, 0                         a whole group, in the bitwise ALU
//! y = imadd32 x, 1, t ; output y
//! z = fmad a, b, c ; output z               a group has room for one output
//! ```
//!
//! The search tries each *candidate* for each value: each single op that the selection rules offer for it. To beat
//! three groups, it drops `bits.msk` without packing anything, since that op and the two outputs need three. With
//! another candidate for 255 the bound is two, and the search for a packing finds
//!
//! ```text
//! t = imadd32 2, 127, 1 ; z = fmad a, b, c ; output z
//! y = imadd32 x, 1, t ; output y
//! ```
//!
//! All else is then cut off, since the outputs alone need two groups. So the search ends, and the region is *proved
//! optimal*: neither its own ops nor any cover by candidates can be packed in fewer groups.
//!
//! [`problem`] says what a region must compute, [`covers`] lists the sets of ops that do so, [`groups`] tries each
//! packing of each, and [`prune`] has the bound. The tests hold all this against an enumeration with no pruning.

mod covers;
mod groups;
mod problem;
mod prune;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::ops::Range;

use super::{Live, PackedGroup, Packing, bundles, group_cost, pack_block};
use crate::mir::{Alternatives, Kind, LiveSet, Op, Packed, Program, VReg, live_out};
use covers::for_each_cover;
use groups::RegionPacker;
use problem::Problem;

/// Shorter runs of groups are not worth a search.
const SHORTEST: usize = 3;
/// Longer regions hold more to gain, but more of their searches run out of fuel.
const LONGEST: usize = 14;

/// What the search found for a region.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct SearchedRegion {
    /// The first and the last input line that it has code from.
    pub lines: [u32; 2],
    pub groups_before: usize,
    pub groups: usize,
    /// No packing of its own ops, or of any cover by candidates, has fewer groups.
    pub proved: bool,
}

/// A packed program, and how it came about.
pub struct Searched {
    pub packed: Packed,
    /// The ops that the search has left, one after another.
    pub unpacked: Program,
    /// In the order of the code.
    pub regions: Vec<SearchedRegion>,
}

/// Packs as [`super::pack`] does, and then searches each region with this much [`Fuel`].
pub fn pack_exactly(
    program: &Program,
    packing: &Packing,
    alternatives: &Alternatives,
    fuel: u32,
) -> Searched {
    let mut exact = Exact { alternatives, fuel, vreg_count: program.vreg_count, regions: Vec::new() };
    let (mut live, mut packed, mut unpacked) = (Live::new(program), Vec::new(), Vec::new());
    for (block, out) in program.blocks.iter().zip(live_out(program).iter()) {
        let mut steps = pack_block(program, block, out, &mut live, packing);
        let room = packing.room(program, block).all.max(0) as u32;
        live.set.reset(out);
        unpacked.push(exact.refine(&mut steps, &block.code, &mut live.set, room, packing));
        packed.push(bundles(steps));
    }
    let Exact { vreg_count, regions, .. } = exact;
    Searched {
        packed: Program { vreg_count, ..program.with_code(packed) },
        unpacked: Program { vreg_count, ..program.with_code(unpacked) },
        regions,
    }
}

struct Exact<'a> {
    alternatives: &'a Alternatives,
    /// For each region.
    fuel: u32,
    /// Grows, since a cover may compute values that the program lacks.
    vreg_count: usize,
    regions: Vec<SearchedRegion>,
}

/// A bit for each op of a cover.
type Set = u64;

/// Lowest first.
fn members(set: Set) -> impl Iterator<Item = usize> {
    let without_lowest = |&set: &Set| Some(set & set.wrapping_sub(1));
    let rests = std::iter::successors(Some(set), without_lowest).take_while(|&rest| rest != 0);
    rests.map(|rest| rest.trailing_zeros() as usize)
}

/// The search has stopped before its end, and so proves nothing.
#[derive(Debug)]
struct GaveUp;

/// The steps that the search may still take.
struct Fuel(Cell<u32>);

impl Fuel {
    fn burn(&self, steps: u32) -> Result<(), GaveUp> {
        self.0.set(self.0.get().checked_sub(steps).ok_or(GaveUp)?);
        Ok(())
    }
}

/// A region's ops, and the registers around them.
struct Window {
    ops: Vec<Op>,
    groups: usize,
    /// The registers that it touches and that are read after it.
    live_out: Vec<VReg>,
    /// How many of its registers may be live at once.
    registers: usize,
}

struct Findings {
    /// The shortest code within the registers, unpacked and packed, if it beats the region's.
    best: Option<(Vec<Op>, Vec<PackedGroup>)>,
    /// If the search came to its end: the fewest groups that it met, with any number of registers.
    fewest_groups: Option<usize>,
}

/// Cuts the runs of groups between requests and repeats into parts of about equal length.
fn cut_into_regions(steps: &[PackedGroup]) -> Vec<Range<usize>> {
    let is_plain =
        |op: &Op| !op.is_request() && !op.is_repeated() && !matches!(op.kind, Kind::Wait | Kind::Keep);
    let (mut regions, mut start) = (Vec::new(), 0);
    for run in steps.chunk_by(|a, b| a.ops.iter().chain(&b.ops).all(is_plain)) {
        let parts = run.len().div_ceil(LONGEST);
        let cut = |part: usize| start + part * run.len() / parts;
        regions.extend((0..parts).map(|part| cut(part)..cut(part + 1)).filter(|part| part.len() >= SHORTEST));
        start += run.len();
    }
    regions
}

/// Steps back over the ops, and gives the most registers that were live at once.
fn step_back(live: &mut LiveSet, ops: &[Op]) -> usize {
    ops.iter().rev().fold(live.members().len(), |peak, op| {
        live.step_back(op);
        peak.max(live.members().len())
    })
}

impl Exact<'_> {
    /// Shortens the regions of a block, whose ops were packed into `steps`, and gives the ops that it then has. It goes
    /// from the last region to the first, so that a value which one no longer reads is dead in those before it.
    fn refine(
        &mut self,
        steps: &mut Vec<PackedGroup>,
        ops: &[Op],
        live: &mut LiveSet,
        room: u32,
        packing: &Packing,
    ) -> Vec<Op> {
        let unpacked = |steps: &[PackedGroup]| -> Vec<Op> {
            steps.iter().flat_map(|step| &step.sources).map(|&at| ops[at].clone()).collect()
        };
        let (first_region, mut end, mut pieces) = (self.regions.len(), steps.len(), Vec::new());
        for range in cut_into_regions(steps).into_iter().rev() {
            let (region, after) = (unpacked(&steps[range.clone()]), unpacked(&steps[range.end..end]));
            step_back(live, &after);
            let live_after = live.members().to_vec();
            let is_touched = |vreg: &VReg| {
                region.iter().any(|op| op.uses().chain(op.defs()).any(|touched| touched == *vreg))
            };
            let live_out: Vec<VReg> = live_after.iter().copied().filter(is_touched).collect();
            // Gaps between vectors take about two registers of the limit.
            let most_live = step_back(live, &region).max(room.saturating_sub(2) as usize);
            let registers = most_live - (live_after.len() - live_out.len());
            let mut window = Window { ops: region, groups: range.len(), live_out, registers };

            let lines = window.ops.iter().map(|op| op.line).filter(|&line| line > 0);
            let lines = [lines.clone().min(), lines.max()].map(|line| line.unwrap_or(0));
            let Findings { best, fewest_groups } = self.search(&window, packing);
            let cost =
                |steps: &[PackedGroup]| steps.iter().map(|step| group_cost(&step.ops, packing)).sum::<u32>();
            let is_cheaper = |found: &[PackedGroup]| cost(found) < cost(&steps[range.clone()]);
            if let Some((ops, shorter)) = best.filter(|(_, found)| is_cheaper(found)) {
                self.vreg_count = ops
                    .iter()
                    .flat_map(Op::defs)
                    .map(|vreg| vreg.index() + 1)
                    .fold(self.vreg_count, usize::max);
                live.reset(&live_after);
                live.make_room(self.vreg_count);
                step_back(live, &ops);
                (window.ops, window.groups) = (ops, shorter.len());
                steps.splice(range.clone(), shorter);
            }
            let groups = window.groups;
            self.regions.push(SearchedRegion {
                lines,
                groups_before: range.len(),
                groups,
                proved: fewest_groups == Some(groups),
            });
            pieces.extend([after, window.ops]);
            end = range.start;
        }
        pieces.push(unpacked(&steps[..end]));
        self.regions[first_region..].reverse();
        pieces.into_iter().rev().flatten().collect()
    }

    fn search(&self, window: &Window, packing: &Packing) -> Findings {
        let fuel = Fuel(self.fuel.into());
        let mut packer = RegionPacker::new(packing, &window.live_out, &fuel);
        let (mut best, mut groups, mut fewest) = (None, window.groups, window.groups);
        // A cover computes a value once, where the region may compute it for each reader. So its own ops get a turn.
        let finished = [Problem::pinned, Problem::new].into_iter().try_for_each(|problem| {
            let problem = problem(self.alternatives, &window.ops, &window.live_out);
            for_each_cover(&problem, groups, self.vreg_count, &fuel, &mut |cover| {
                // Code that only the registers rule out is of no use, but it is shorter, and so stops a proof.
                while let Some(unlimited) = packer.pack(&cover, groups, usize::MAX)? {
                    fewest = fewest.min(unlimited.len());
                    let Some(steps) = packer.pack(&cover, groups, window.registers)? else { break };
                    (groups, fewest) = (steps.len(), fewest.min(steps.len()));
                    best = Some((cover.clone(), steps));
                }
                Ok(groups)
            })
        });
        Findings { best, fewest_groups: finished.ok().map(|()| fewest) }
    }
}
