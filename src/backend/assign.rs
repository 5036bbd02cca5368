//! Gives each virtual register a real one: the lowest that is free for all of its life.
//!
//! Low registers have short encodings. A dead vertex input has longer ones, so it is taken only to save a temp
//! past the budget.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::smallvec;

use super::control::Layout;
use super::liveness::Ranges;
use super::profile::Profile;
use crate::isa::{Bank, Reg};
use crate::mir::{Program, VReg};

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

struct Assigner {
    ranges: Ranges,
    runs: Vec<Run>,
    /// By vertex input, the first point from which it is dead.
    inputs: Vec<u32>,
    budget: usize,
}

/// Tries up to `orders` orders, and stops at one that keeps to the budget or needs no more than are ever live.
pub fn assign(
    program: &Program,
    layout: &Layout,
    vertex_inputs: u16,
    budget: u32,
    orders: usize,
) -> Assignment {
    let mut ranges = Ranges::new(program);
    let inputs = input_lives(program, &ranges, vertex_inputs);
    for blocks in &layout.counters {
        let life = ranges.starts[*blocks.start()]..ranges.starts[blocks.end() + 1];
        ranges.of.push(smallvec![life]);
    }
    let runs = runs(program, &ranges);
    let live = Profile::new(ranges.points(), ranges.of.iter().flatten().cloned()).peak();
    let enough = budget.max(live.saturating_sub(vertex_inputs.into()));
    let mut assigner = Assigner { ranges, runs, inputs, budget: budget as usize };
    assigner.runs.sort_by_key(|run| (Reverse(run.members.len()), run.start));
    let mut best = assigner.place_all();
    let mut last = best.clone();
    for round in 1..orders {
        if best.temps <= enough {
            break;
        }
        match round {
            1 => assigner.runs.sort_by_key(|run| run.start),
            2 => assigner.runs.sort_by_cached_key(|run| Reverse(run.area(&assigner.ranges))),
            _ => assigner.promote_highest(&last, best.temps),
        }
        last = assigner.place_all();
        if last.temps < best.temps {
            best = last.clone();
        }
    }
    Assignment { first_counter: program.vreg_count, ..best }
}

fn input_lives(program: &Program, ranges: &Ranges, vertex_inputs: u16) -> Vec<u32> {
    let mut ends = vec![0; vertex_inputs.into()];
    for (number, block) in program.blocks.iter().enumerate() {
        for (at, step) in block.steps().enumerate() {
            let read = ranges.written(number, at) + u32::from(step[0].is_repeated() || step[0].is_request());
            let end = block.loops.first().map_or(read, |outermost| ranges.starts[outermost.1 + 1]);
            for reg in step.iter().flat_map(|op| &op.args).filter_map(|arg| arg.fixed()) {
                match reg.bank {
                    Bank::VertexIn if reg.index.is_some() => return Vec::new(),
                    Bank::VertexIn if usize::from(reg.number) < ends.len() => {
                        ends[usize::from(reg.number)] = end
                    }
                    _ => {}
                }
            }
        }
    }
    ends
}

fn runs(program: &Program, ranges: &Ranges) -> Vec<Run> {
    let (in_vector, mut requested) = (program.in_vector(), vec![false; ranges.of.len()]);
    program
        .ops()
        .filter(|op| op.is_request())
        .flat_map(|op| op.defs())
        .for_each(|vreg| requested[vreg.index()] = true);
    let vectors = program.vectors.iter().map(|vector| vector.iter().map(|vreg| vreg.index()).collect());
    let lone =
        (0..ranges.of.len()).filter(|&it| !ranges.of[it].is_empty() && in_vector.get(it) != Some(&true));
    let run = |members: Vec<usize>| {
        let start = members.iter().filter_map(|&it| Some(ranges.of[it].first()?.start)).min()?;
        Some(Run { may_be_input: !members.iter().any(|&it| requested[it]), members, start })
    };
    vectors.chain(lone.map(|it| vec![it])).filter_map(run).collect()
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
        ranges.iter().flat_map(words).all(|(word, bits)| taken.get(word).is_none_or(|it| it & bits == 0))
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

impl Assigner {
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
        self.inputs
            .iter()
            .enumerate()
            .for_each(|(input, &end)| occupancy.take(input, &[Range { start: 0, end }]));
        let mut assignment =
            Assignment { registers: vec![Reg::temp(0); self.ranges.of.len()], ..Assignment::default() };
        for run in &self.runs {
            let starts = |room: usize| (room + 1).saturating_sub(run.members.len());
            let cheap = FIRST_TEMP + starts(self.budget.max(assignment.temps as usize));
            let inputs = 0..if run.may_be_input { starts(self.inputs.len()) } else { 0 };
            let is_free = |&first: &usize| {
                (first..).zip(&run.members).all(|(at, &it)| occupancy.is_free(at, &self.ranges.of[it]))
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
