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
#[cfg(test)]
mod tests;

pub use check::check_assignment;

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::smallvec;

use super::layout::Layout;
use crate::isa::{Bank, Reg};
use crate::mir::{Packed, Ranges, VReg};
use crate::pressure::Pressure;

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
    members: Vec<usize>,
    start: u32,
    /// No request writes it.
    may_be_input: bool,
}

/// The places from which registers are chosen: the vertex inputs, and after them the temps.
const FIRST_TEMP: usize = 256;

struct Allocator {
    ranges: Ranges,
    /// In the order in which they choose.
    runs: Vec<Run>,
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
    let mut runs = runs(program, &ranges);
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
            2 => allocator.runs.sort_by_cached_key(|run| Reverse(run.area(&allocator.ranges))),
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
    let run = |members: Vec<usize>| {
        let start = members.iter().filter_map(|&member| Some(ranges.of[member].first()?.start)).min()?;
        Some(Run { may_be_input: needs_temp.get(members[0]) != Some(&true), members, start })
    };
    let live = lone.filter(|&vreg| !ranges.of[vreg].is_empty());
    vectors.chain(live.map(|vreg| vec![vreg])).filter_map(run).collect()
}

impl Run {
    fn area(&self, ranges: &Ranges) -> usize {
        self.members.iter().flat_map(|&member| &ranges.of[member]).map(Range::len).sum()
    }
}

/// For each place, a bit for each point at which it is taken.
struct Occupancy(Vec<Vec<u64>>);

/// The words of a bit set that a range touches, each with its bits there.
fn words(range: &Range<u32>) -> impl Iterator<Item = (usize, u64)> {
    let below = |end: u32, word: u32| {
        1_u64.checked_shl(end.saturating_sub(64 * word)).map_or(u64::MAX, |bit| bit - 1)
    };
    (range.start / 64..range.end.div_ceil(64))
        .map(move |word| (word as usize, below(range.end, word) & !below(range.start, word)))
}

impl Occupancy {
    fn is_free(&self, place: usize, ranges: &[Range<u32>]) -> bool {
        let taken = self.0.get(place).map_or(&[][..], Vec::as_slice);
        ranges.iter().flat_map(words).all(|(word, bits)| taken.get(word).is_none_or(|busy| busy & bits == 0))
    }

    fn take(&mut self, place: usize, ranges: &[Range<u32>]) {
        self.0.resize(self.0.len().max(place + 1), Vec::new());
        let taken = &mut self.0[place];
        for (word, bits) in ranges.iter().flat_map(words) {
            taken.resize(taken.len().max(word + 1), 0);
            taken[word] |= bits;
        }
    }
}

impl Allocator {
    /// Lets the runs that kept an assignment from using fewer than `temps` choose earlier next time.
    fn promote_highest(&mut self, last: &Assignment, temps: u32) {
        let is_too_high = |run: &Run| {
            let top = last.registers[run.members[run.members.len() - 1]];
            top.bank == Bank::Temp && u32::from(top.number) + 1 >= temps
        };
        let mut ranked: Vec<(usize, Run)> = self.runs.drain(..).enumerate().collect();
        ranked.sort_by_key(|(rank, run)| if is_too_high(run) { (rank / 2, false) } else { (*rank, true) });
        self.runs.extend(ranked.into_iter().map(|(_, run)| run));
    }

    fn place_all(&self) -> Assignment {
        let mut occupancy = Occupancy(Vec::new());
        (0..self.vertex_inputs).for_each(|input| occupancy.take(input, &self.ranges.of[input]));
        let mut assignment =
            Assignment { registers: vec![Reg::temp(0); self.ranges.of.len()], ..Assignment::default() };
        for run in &self.runs {
            let starts = |room: usize| (room + 1).saturating_sub(run.members.len());
            let cheap = FIRST_TEMP + starts(self.budget.max(assignment.temps as usize));
            let inputs = 0..if run.may_be_input { starts(self.vertex_inputs) } else { 0 };
            let is_free = |&first: &usize| {
                (first..)
                    .zip(&run.members)
                    .all(|(at, &member)| occupancy.is_free(at, &self.ranges.of[member]))
            };
            let first = (FIRST_TEMP..cheap).chain(inputs).chain(cheap..).find(is_free).unwrap_or(cheap);
            for (place, &member) in (first..).zip(&run.members) {
                occupancy.take(place, &self.ranges.of[member]);
                assignment.registers[member] = match place.checked_sub(FIRST_TEMP) {
                    Some(temp) => Reg::temp(temp as u16),
                    None => Reg::new(Bank::VertexIn, place as u16),
                };
            }
            assignment.temps =
                assignment.temps.max((first + run.members.len()).saturating_sub(FIRST_TEMP) as u32);
        }
        assignment
    }
}
