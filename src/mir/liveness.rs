//! Where each virtual register holds a value that some lane will read.

use std::ops::Range;

use smallvec::SmallVec;

use super::op::{Op, VReg};
use super::program::{Program, Step};
use crate::pressure::{LiveWords, Pressure};

/// For each block, what is live at its end. The time taken is that of the answer's size.
pub fn live_out(program: &Program<impl Step>) -> Vec<Vec<VReg>> {
    let blocks = program.blocks.len();
    let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); blocks];
    // For each register, the blocks that touch it: whether each reads the old value, and whether it writes.
    let mut touches = vec![SmallVec::<[(u32, bool, bool); 2]>::new(); program.vreg_count];
    for (number, block) in (0..).zip(&program.blocks) {
        block.successors.iter().for_each(|&next| predecessors[next].push(number as usize));
        for step in block.steps() {
            let reads = step.iter().flat_map(Op::reads).map(|vreg| (vreg, false));
            for (vreg, writes) in reads.chain(step.iter().flat_map(Op::defs).map(|vreg| (vreg, true))) {
                match touches[vreg.index()].last_mut() {
                    Some(touch) if touch.0 == number => touch.2 |= writes,
                    _ => touches[vreg.index()].push((number, !writes, writes)),
                }
            }
        }
    }
    let mut out: Vec<Vec<VReg>> = vec![Vec::new(); blocks];
    let (mut stops, mut pending) = (vec![None; blocks], Vec::new());
    for (vreg, touches) in (0..).map(VReg).zip(touches) {
        if program.pins_inputs && vreg.0 < program.vertex_inputs.into() {
            out.iter_mut().for_each(|live| live.push(vreg));
            continue;
        }
        for (block, reads, _) in touches {
            stops[block as usize] = Some(vreg);
            pending.extend(reads.then_some(block as usize));
        }
        while let Some(block) = pending.pop() {
            for &before in &predecessors[block] {
                if out[before].last() != Some(&vreg) {
                    out[before].push(vreg);
                    pending.extend((stops[before] != Some(vreg)).then_some(before));
                }
            }
        }
    }
    out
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
        let mut of = vec![SmallVec::<[Range<u32>; 1]>::new(); program.vreg_count];
        // Going backward, a range is first taken to reach the top of its block, and cut short by a write.
        for (number, (block, out)) in program.blocks.iter().zip(live_out(program)).enumerate().rev() {
            let (top, mut point) = (starts[number], starts[number + 1]);
            let reach = |ranges: &mut SmallVec<[Range<u32>; 1]>, end: u32| match ranges.last_mut() {
                Some(range) if range.start <= end => range.start = top,
                _ => ranges.push(top..end),
            };
            for vreg in out {
                reach(&mut of[vreg.index()], point);
            }
            for step in block.steps().rev() {
                for vreg in step.iter().flat_map(Op::defs) {
                    reach(&mut of[vreg.index()], point);
                    if let Some(range) = of[vreg.index()].last_mut() {
                        range.start = point - 1;
                    }
                }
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
    pub fn pressure(&self, program: &Program<impl Step>) -> Pressure {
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
