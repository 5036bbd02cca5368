//! Gives both sides of a copy one register where their values do not interfere, lining up vectors as it goes.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use crate::mir::{Operand, Program, VReg, live_out};

/// Disjoint sets of virtual registers.
struct Sets(Vec<VReg>);

impl Sets {
    fn new(program: &Program) -> Self {
        Self((0..program.vreg_count as u32).map(VReg).collect())
    }

    fn find(&mut self, mut vreg: VReg) -> VReg {
        while self.0[vreg.index()] != vreg {
            self.0[vreg.index()] = self.0[self.0[vreg.index()].index()];
            vreg = self.0[vreg.index()];
        }
        vreg
    }

    fn join(&mut self, kept: VReg, other: VReg) {
        let other = self.find(other);
        self.0[other.index()] = self.find(kept);
    }
}

struct Coalescer {
    merged: Sets,
    /// By leader of a set, the leaders that it interferes with.
    interference: Vec<FxHashSet<VReg>>,
    vectors: Vec<Vec<VReg>>,
    /// By leader, its vector and its place there.
    places: Vec<Option<(usize, usize)>>,
    coalescing: Coalescing,
}

/// How far to go. Each step saves copies, and makes the vectors harder to place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coalescing {
    /// Long vectors stay apart from all else.
    ShortVectors,
    /// No vector grows.
    Within,
    /// Vectors may overlap in part, and so join into longer ones.
    Overlapping,
}

const SHORT_VECTOR: usize = 8;
const LONGEST_OVERLAP: usize = 16;

pub fn coalesce(program: &mut Program, coalescing: Coalescing) {
    let mut copies: Vec<(usize, (VReg, VReg))> = Vec::new();
    for block in &program.blocks {
        copies.extend(block.code.iter().filter_map(|op| Some((block.loops.len(), op.as_virtual_copy()?))));
    }
    if copies.is_empty() {
        return;
    }
    copies.sort_by_key(|copy| Reverse(copy.0));
    let interference = interference(program);
    let mut coalescer = Coalescer {
        merged: Sets::new(program),
        interference,
        vectors: std::mem::take(&mut program.vectors),
        places: vec![None; program.vreg_count],
        coalescing,
    };
    (0..coalescer.vectors.len()).for_each(|vector| coalescer.locate(vector));
    for (_, (to, from)) in copies {
        coalescer.try_merge(to, from);
    }

    let Coalescer { mut merged, vectors, .. } = coalescer;
    program.vectors = vectors.into_iter().filter(|vector| !vector.is_empty()).collect();
    program.ops_mut().for_each(|op| op.rename(|vreg| Operand::Virtual(merged.find(vreg))));
    for block in &mut program.blocks {
        block.code.retain(|op| op.as_virtual_copy().is_none_or(|(to, from)| to != from));
    }
}

/// Two registers interfere if one is written while the other holds another value. Only those that copies and
/// vectors connect can ever merge, so only their interference is noted.
fn interference(program: &Program) -> Vec<FxHashSet<VReg>> {
    let (mut webs, mut values, writes) =
        (Sets::new(program), Sets::new(program), program.count(|op| op.defs()));
    for (to, from) in program.ops().filter_map(|op| op.as_virtual_copy()) {
        webs.join(to, from);
        if writes[to.index()] == 1 && writes[from.index()] == 1 {
            values.join(from, to);
        }
    }
    program.vectors.iter().flat_map(|vector| vector.windows(2)).for_each(|pair| webs.join(pair[0], pair[1]));

    let mut interference = vec![FxHashSet::default(); program.vreg_count];
    let mut live = LiveWebs::new(program, webs);
    for (block, out) in program.blocks.iter().zip(live_out(program).iter()) {
        out.iter().for_each(|&vreg| live.insert(vreg));
        for op in block.code.iter().rev() {
            op.defs().for_each(|vreg| live.insert(vreg));
            if op.is_repeated() || op.is_request() {
                op.uses().for_each(|vreg| live.insert(vreg));
            }
            let copied = op.as_virtual_copy().map(|(_, from)| values.find(from));
            for written in op.defs() {
                for &other in live.beside(written) {
                    if other != written && copied != Some(values.find(other)) {
                        interference[written.index()].insert(other);
                        interference[other.index()].insert(written);
                    }
                }
            }
            op.defs().for_each(|vreg| live.remove(vreg));
            op.reads().for_each(|vreg| live.insert(vreg));
        }
        live.clear();
    }
    interference
}

/// The live registers of each web that has a copy.
struct LiveWebs {
    /// By virtual register, its list in `live`.
    webs: Vec<Option<usize>>,
    live: Vec<Vec<VReg>>,
    /// The lists that may not be empty.
    used: Vec<usize>,
}

impl LiveWebs {
    fn new(program: &Program, mut sets: Sets) -> Self {
        let (mut numbers, mut live) = (vec![None; program.vreg_count], Vec::new());
        for (to, _) in program.ops().filter_map(|op| op.as_virtual_copy()) {
            numbers[sets.find(to).index()].get_or_insert_with(|| {
                live.push(Vec::new());
                live.len() - 1
            });
        }
        let webs = (0..program.vreg_count as u32).map(|number| numbers[sets.find(VReg(number)).index()]);
        Self { webs: webs.collect(), live, used: Vec::new() }
    }

    fn beside(&self, vreg: VReg) -> &[VReg] {
        self.webs[vreg.index()].map_or(&[], |web| &self.live[web])
    }

    fn insert(&mut self, vreg: VReg) {
        if let Some(web) = self.webs[vreg.index()].filter(|&web| !self.live[web].contains(&vreg)) {
            self.live[web].push(vreg);
            self.used.push(web);
        }
    }

    fn remove(&mut self, vreg: VReg) {
        if let Some(web) = self.webs[vreg.index()] {
            self.live[web].retain(|&other| other != vreg);
        }
    }

    fn clear(&mut self) {
        self.used.drain(..).for_each(|web| self.live[web].clear());
    }
}

impl Coalescer {
    fn locate(&mut self, vector: usize) {
        for (place, vreg) in self.vectors[vector].iter().enumerate() {
            self.places[vreg.index()] = Some((vector, place));
        }
    }

    fn try_merge(&mut self, a: VReg, b: VReg) {
        let mut pair = [a, b].map(|vreg| self.merged.find(vreg));
        let place = |vreg: &VReg| self.places[vreg.index()];
        // The second's vector is laid over the first's, `shift` registers along.
        pair.sort_by_key(|vreg| Reverse(place(vreg).map(|(_, place)| place)));
        let [first, second] = pair.each_ref().map(place);
        if pair[0] == pair[1]
            || first.is_some() && first.map(|(vector, _)| vector) == second.map(|(vector, _)| vector)
        {
            return;
        }
        let members = |vreg: VReg| -> SmallVec<[VReg; LONGEST_OVERLAP]> {
            place(&vreg).map_or(smallvec![vreg], |(vector, _)| SmallVec::from_slice(&self.vectors[vector]))
        };
        let (mut joined, laid) = (members(pair[0]), members(pair[1]));
        let shift = first.map_or(0, |(_, place)| place) - second.map_or(0, |(_, place)| place);
        let longest = match self.coalescing {
            Coalescing::ShortVectors => SHORT_VECTOR,
            Coalescing::Within => joined.len().max(laid.len()),
            Coalescing::Overlapping => joined.len().max(laid.len()).max(LONGEST_OVERLAP),
        };
        let too_long = joined.len().max(shift + laid.len()) > longest;
        if too_long
            || joined[shift..].iter().zip(&laid).any(|(a, b)| self.interference[a.index()].contains(b))
        {
            return;
        }
        for (place, vreg) in (shift..).zip(laid) {
            match joined.get_mut(place) {
                Some(member) => *member = self.merge(*member, vreg),
                None => joined.push(vreg),
            }
        }
        if let Some((vector, _)) = second {
            self.vectors[vector].clear();
        }
        if let Some((vector, _)) = first {
            self.vectors[vector] = joined.into_vec();
            self.locate(vector);
        }
    }

    fn merge(&mut self, a: VReg, b: VReg) -> VReg {
        let (kept, gone) = if self.interference[a.index()].len() >= self.interference[b.index()].len() {
            (a, b)
        } else {
            (b, a)
        };
        self.merged.join(kept, gone);
        for other in std::mem::take(&mut self.interference[gone.index()]) {
            self.interference[other.index()].remove(&gone);
            self.interference[other.index()].insert(kept);
            self.interference[kept.index()].insert(other);
        }
        kept
    }
}
