//! Gives each virtual register a real one: the lowest that is free for all of its life.
//!
//! A vector needs consecutive registers, so this is rectangle packing rather than graph colouring. Here `a` lives
//! first, then the vector `b, c`, and `d` overlaps both:
//!
//! ```text
//!          in order of birth      longest first
//!     r0   aaaa                   aaaa  bbbb
//!     r1     dddddd                     cccc
//!     r2         bbbb               dddddd
//!     r3         cccc
//! ```
//!
//! So long vectors choose first. While the result is over its budget, whatever ended up highest moves up in the order,
//! and all choose again.
//!
//! Low registers have short encodings. A dead vertex input has longer ones, so it is taken only to save a temp past
//! the budget.

mod check;
mod occupancy;
#[cfg(test)]
mod tests;

pub use check::check_assignment;

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::layout::Layout;
use crate::isa::{Bank, Reg};
use crate::mir::{Packed, Ranges, VReg};
use crate::pressure::Pressure;
use occupancy::{Footprint, Occupancy};

#[derive(Clone, Debug, Default)]
pub struct Assignment {
    /// By virtual register, and then by counter of the [`Layout`].
    registers: Vec<Reg>,
    first_counter: usize,
    pub temps: u32,
}

impl Assignment {
    pub fn of(&self, vreg: VReg) -> Reg {
        self.registers[vreg.index()]
    }

    pub fn counter(&self, number: usize) -> Reg {
        self.registers[self.first_counter + number]
    }
}

/// What needs consecutive registers: a vector, a lone virtual register or a counter.
struct Run {
    members: SmallVec<[usize; 2]>,
    footprint: Footprint,
    start: u32,
    /// No request writes it.
    may_be_input: bool,
}

struct Allocator<'a> {
    ranges: &'a Ranges,
    /// In the order in which they choose.
    runs: Vec<&'a Run>,
    vertex_inputs: usize,
    budget: usize,
}

/// Tries up to `rounds` orders, and stops at one that keeps to the budget or needs no more than are ever live.
pub fn allocate(program: &Packed, layout: &Layout, budget: u32, rounds: usize) -> Assignment {
    let mut ranges = Ranges::new(program);
    for blocks in &layout.counters {
        let life = ranges.starts[*blocks.start()]..ranges.starts[blocks.end() + 1];
        ranges.of.push(smallvec![life]);
    }
    // The layout says where counters really are, so this is tighter than `Ranges::pressure`.
    let mut pressure = Pressure::new(ranges.points(), ranges.lives(program), program.vertex_inputs);
    let enough = budget.max(pressure.peak());
    extend_varyings(program, &mut ranges, &mut pressure, budget);
    let (ranges, runs) = (&ranges, runs(program, &ranges));
    let mut runs: Vec<&Run> = runs.iter().collect();
    runs.sort_by_key(|run| (Reverse(run.members.len()), run.start));
    let mut allocator =
        Allocator { ranges, runs, vertex_inputs: program.vertex_inputs.into(), budget: budget as usize };
    let mut best = allocator.place_all();
    let mut last = best.clone();
    for round in 1..rounds {
        if best.temps <= enough {
            break;
        }
        match round {
            1 => allocator.runs.sort_by_key(|run| run.start),
            2 => allocator.runs.sort_by_cached_key(|run| Reverse(run.area(ranges))),
            _ => allocator.promote_highest(&last, best.temps),
        }
        last = allocator.place_all();
        if last.temps < best.temps {
            best = last.clone();
        }
    }
    Assignment { first_counter: program.vreg_count, ..best }
}

/// A `ditr` needs no fence before it if its registers have not been in use since the last one. So where there is room,
/// this extends the live ranges of its results back to that fence, or to the start of the shader.
fn extend_varyings(program: &Packed, ranges: &mut Ranges, pressure: &mut Pressure, budget: u32) {
    for (number, block) in program.blocks.iter().enumerate() {
        let mut last_fence = (number == 0).then_some(0);
        for (at, step) in block.steps().enumerate().filter(|(_, step)| step[0].is_fenced()) {
            let written = ranges.written(number, at);
            let Some(since) = last_fence.replace(written) else { continue };
            let is_unused = |vreg: VReg| ranges.of[vreg.index()][0].start == written;
            let wanted = [(since..written, step[0].results.len() as u32)];
            if step[0].defs().all(is_unused) && pressure.reserve(&wanted, budget) {
                step[0].defs().for_each(|vreg| ranges.of[vreg.index()][0].start = since);
            }
        }
    }
}

fn runs(program: &Packed, ranges: &Ranges) -> Vec<Run> {
    let (in_vector, needs_temp) = (program.in_vector(), program.needs_temp());
    let vectors = program.vectors.iter().map(|vector| vector.iter().map(|vreg| vreg.index()).collect());
    let lone =
        (program.vertex_inputs.into()..ranges.of.len()).filter(|&vreg| in_vector.get(vreg) != Some(&true));
    let run = |members: SmallVec<[usize; 2]>| {
        let start = members.iter().filter_map(|&member| Some(ranges.of[member].first()?.start)).min()?;
        let footprint = Footprint::of(members.iter().map(|&member| &ranges.of[member][..]));
        Some(Run { may_be_input: needs_temp.get(members[0]) != Some(&true), members, footprint, start })
    };
    let live = lone.filter(|&vreg| !ranges.of[vreg].is_empty());
    vectors.chain(live.map(|vreg| smallvec![vreg])).filter_map(run).collect()
}

impl Run {
    fn area(&self, ranges: &Ranges) -> usize {
        self.members.iter().flat_map(|&member| &ranges.of[member]).map(Range::len).sum()
    }
}

impl Allocator<'_> {
    /// Lets the runs that kept an assignment from using fewer than `temps` choose earlier next time.
    fn promote_highest(&mut self, last: &Assignment, temps: u32) {
        let is_too_high = |run: &Run| {
            let top = last.registers[run.members[run.members.len() - 1]];
            top.bank == Bank::Temp && u32::from(top.number) + 1 >= temps
        };
        let mut ranked: Vec<(usize, &Run)> = self.runs.drain(..).enumerate().collect();
        ranked.sort_by_cached_key(|(rank, run)| if is_too_high(run) { 2 * (rank / 2) } else { 2 * rank + 1 });
        self.runs.extend(ranked.into_iter().map(|(_, run)| run));
    }

    /// The places from which registers are chosen are the vertex inputs, and after them the temps.
    fn place_all(&self) -> Assignment {
        let (first_temp, mut occupancy) = (self.vertex_inputs, Occupancy::new(self.ranges.points()));
        occupancy.take(0, &Footprint::of(self.ranges.of[..first_temp].iter().map(|lives| &lives[..])));
        let mut assignment =
            Assignment { registers: vec![Reg::temp(0); self.ranges.of.len()], ..Assignment::default() };
        for run in &self.runs {
            let starts = |room: usize| (room + 1).saturating_sub(run.members.len());
            let cheap = first_temp + starts(self.budget.max(assignment.temps as usize));
            let inputs = 0..if run.may_be_input { starts(self.vertex_inputs) } else { 0 };
            let mut choices = [first_temp..cheap, inputs, cheap..usize::MAX].into_iter();
            let first =
                choices.find_map(|places| occupancy.first_free(places, &run.footprint)).unwrap_or(cheap);
            occupancy.take(first, &run.footprint);
            for (place, &member) in (first..).zip(&run.members) {
                assignment.registers[member] = match place.checked_sub(first_temp) {
                    Some(temp) => Reg::temp(temp as u16),
                    None => Reg::new(Bank::VertexIn, place as u16),
                };
            }
            assignment.temps =
                assignment.temps.max((first + run.members.len()).saturating_sub(first_temp) as u32);
        }
        assignment
    }
}
