//! Where each virtual register holds a value that some lane will read.

use std::ops::Range;

use smallvec::SmallVec;

use super::lists::Lists;
use super::op::{Op, VReg};
use super::program::{Program, Step};
use crate::pressure::{LiveWords, Pressure};

/// For each block, what is live at its end. The time taken is that of the answer's size.
pub fn live_out(program: &Program<impl Step>) -> Lists<VReg> {
    let (blocks, mut edges) = (program.blocks.len(), Vec::new());
    for (number, block) in program.blocks.iter().enumerate() {
        edges.extend(block.successors.iter().map(|&next| (next as u32, number)));
    }
    let pinned = if program.pins_inputs { program.vertex_inputs.into() } else { 0 };
    let mut out: Vec<(u32, VReg)> =
        (0..pinned).flat_map(|input| (0..blocks as u32).map(move |block| (block, VReg(input)))).collect();
    if edges.is_empty() {
        return Lists::grouped(blocks, &out);
    }
    let predecessors = Lists::grouped(blocks, &edges);
    // By block: the last register that it touches, and the last that is live at its end.
    let (mut touched, mut reached, mut pending) = (vec![None; blocks], vec![None; blocks], Vec::new());
    for (vreg, touches) in (0..).map(VReg).zip(first_touches(program).iter()).skip(pinned as usize) {
        for &(block, reads) in touches {
            touched[block as usize] = Some(vreg);
            if reads {
                pending.push(block as usize);
            }
        }
        while let Some(block) = pending.pop() {
            for &before in &predecessors[block] {
                if reached[before].replace(vreg) != Some(vreg) {
                    out.push((before as u32, vreg));
                    if touched[before] != Some(vreg) {
                        pending.push(before);
                    }
                }
            }
        }
    }
    Lists::grouped(blocks, &out)
}

/// For each register, the blocks that touch it, and whether each reads the value that it comes with.
fn first_touches(program: &Program<impl Step>) -> Lists<(u32, bool)> {
    let (mut touches, mut latest) =
        (Vec::with_capacity(2 * program.vreg_count), vec![None; program.vreg_count]);
    for (number, block) in (0..).zip(&program.blocks) {
        let mut touch = |vreg: VReg, reads: bool| {
            if latest[vreg.index()].replace(number) != Some(number) {
                touches.push((vreg.0, (number, reads)));
            }
        };
        for step in block.steps() {
            step.iter().flat_map(Op::reads).for_each(|vreg| touch(vreg, true));
            step.iter().flat_map(Op::defs).for_each(|vreg| touch(vreg, false));
        }
    }
    Lists::grouped(program.vreg_count, &touches)
}

/// A set of virtual registers that is quick to clear and to walk.
pub struct LiveSet {
    members: Vec<VReg>,
    places: Vec<u32>,
}

impl LiveSet {
    pub fn new(program: &Program<impl Step>) -> Self {
        Self { members: Vec::new(), places: vec![0; program.vreg_count] }
    }

    /// For a program that has gained registers.
    pub fn make_room(&mut self, vreg_count: usize) {
        self.places.resize(vreg_count, 0);
    }

    pub fn members(&self) -> &[VReg] {
        &self.members
    }

    pub fn contains(&self, vreg: VReg) -> bool {
        self.members.get(self.places[vreg.index()] as usize) == Some(&vreg)
    }

    /// Where a member stands in [`LiveSet::members`].
    pub fn place(&self, vreg: VReg) -> usize {
        self.places[vreg.index()] as usize
    }

    /// Says whether the register is new to the set.
    pub fn insert(&mut self, vreg: VReg) -> bool {
        let is_new = !self.contains(vreg);
        if is_new {
            self.places[vreg.index()] = self.members.len() as u32;
            self.members.push(vreg);
        }
        is_new
    }

    pub fn remove(&mut self, vreg: VReg) {
        if self.contains(vreg) {
            let (place, last) = (self.places[vreg.index()], self.members[self.members.len() - 1]);
            self.places[last.index()] = place;
            self.members.swap_remove(place as usize);
        }
    }

    pub fn reset(&mut self, members: &[VReg]) {
        self.members.clear();
        members.iter().for_each(|&vreg| _ = self.insert(vreg));
    }

    /// Goes from what is live after an op to what is live before it.
    pub fn step_back(&mut self, op: &Op) {
        op.defs().for_each(|vreg| self.remove(vreg));
        op.reads().for_each(|vreg| _ = self.insert(vreg));
    }
}

/// Live ranges over points. A block has a point for its start, and then two for each step: it reads at the
/// first and writes at the second.
pub struct Ranges {
    /// By virtual register, in order.
    pub of: Vec<SmallVec<[Range<u32>; 1]>>,
    /// The first point of each block, and then the number of points.
    pub starts: Vec<u32>,
}

impl Ranges {
    pub fn new(program: &Program<impl Step>) -> Self {
        let mut starts = vec![0];
        for block in &program.blocks {
            starts.push(starts[starts.len() - 1] + 1 + 2 * block.code.len() as u32);
        }
        let mut of = Vec::new();
        of.resize_with(program.vreg_count, SmallVec::new);
        // Going backward, a range is first taken to reach the top of its block, and cut short by a write.
        let out = live_out(program);
        for (number, block) in program.blocks.iter().enumerate().rev() {
            let (top, mut point) = (starts[number], starts[number + 1]);
            let reach = |ranges: &mut SmallVec<[Range<u32>; 1]>, end: u32| match ranges.last_mut() {
                Some(range) if range.start <= end => range.start = top,
                _ => ranges.push(top..end),
            };
            for vreg in &out[number] {
                reach(&mut of[vreg.index()], point);
            }
            for step in block.steps().rev() {
                step.iter().flat_map(Op::defs).for_each(|vreg| match of[vreg.index()].last_mut() {
                    Some(range) if range.start <= point => range.start = point - 1,
                    _ => of[vreg.index()].push(point - 1..point),
                });
                // A repeat still reads after it has begun to write.
                let end = if step[0].is_repeated() { point } else { point - 1 };
                step.iter().flat_map(Op::reads).for_each(|vreg| reach(&mut of[vreg.index()], end));
                point -= 2;
            }
        }
        of.iter_mut().for_each(|ranges| ranges.reverse());
        Self { of, starts }
    }

    pub fn points(&self) -> u32 {
        self.starts[self.starts.len() - 1]
    }

    /// The point at which a step writes.
    pub fn written(&self, block: usize, step: usize) -> u32 {
        self.starts[block] + 2 + 2 * step as u32
    }

    pub fn is_live(&self, vreg: VReg, point: u32) -> bool {
        let lives = &self.of[vreg.index()];
        lives.get(lives.partition_point(|life| life.end <= point)).is_some_and(|life| life.start <= point)
    }

    /// At how many points a register is live.
    pub fn length(&self, vreg: VReg) -> u32 {
        self.of[vreg.index()].iter().map(|life| life.end - life.start).sum()
    }

    /// Includes the mask's counter, wherever one may be needed.
    fn pressure(&self, program: &Program<impl Step>) -> Pressure {
        let divergent =
            program.blocks.iter().zip(self.starts.windows(2)).filter(|(block, _)| block.divergent);
        let counters = divergent.map(|(_, ends)| (ends[0]..ends[1], LiveWords::one(false)));
        Pressure::new(self.points(), self.lives(program).chain(counters), program.vertex_inputs)
    }

    /// Each range, with what it counts as.
    pub fn lives(&self, program: &Program<impl Step>) -> impl Iterator<Item = (Range<u32>, LiveWords)> {
        let needs_temp = program.needs_temp().into_iter().chain(std::iter::repeat(false));
        let words = self.of.iter().zip(needs_temp.map(LiveWords::one));
        words.flat_map(|(ranges, word)| ranges.iter().map(move |range| (range.clone(), word)))
    }
}

/// What the passes that trade registers for code know of a program. One that changes the program must renew it.
pub struct Liveness {
    pub ranges: Ranges,
    pub pressure: Pressure,
}

impl Liveness {
    pub fn of(program: &Program) -> Self {
        let ranges = Ranges::new(program);
        Self { pressure: ranges.pressure(program), ranges }
    }
}
