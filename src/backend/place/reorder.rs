//! Reorders each block so that it needs fewer registers. No move ever makes it need more.
//!
//! An op that frees no more registers than it takes sinks to its first use, and one that frees more rises
//! to its last operand.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::mir::{Dependences, LiveSet, Op, Program, VReg, live_out};

pub fn reorder(program: &mut Program) {
    let mut live = LiveSet::new(program);
    let out = live_out(program);
    for (block, out) in program.blocks.iter_mut().zip(out).filter(|(block, _)| block.code.len() > 2) {
        for pass in [sink, raise, sink] {
            live.reset(&out);
            let order = pass(&block.code, &mut live);
            let mut ops: Vec<Option<Op>> = block.code.drain(..).map(Some).collect();
            block.code.extend(order.into_iter().filter_map(|at| ops[at].take()));
        }
    }
}

/// Picks the ops one at a time: an eager one if there is any, or else the next in `default`.
struct Picker<I> {
    /// For each op, how many must be picked first.
    blockers: Vec<u32>,
    picked: Vec<bool>,
    /// Ops that may have become eager.
    news: Vec<usize>,
    default: I,
}

impl<I: Iterator<Item = usize>> Picker<I> {
    fn new(blockers: Vec<u32>, default: I) -> Self {
        Self { picked: vec![false; blockers.len()], blockers, news: Vec::new(), default }
    }

    fn pick(&mut self, is_eager: impl Fn(usize) -> bool) -> Option<usize> {
        let mut news = std::iter::from_fn(|| self.news.pop());
        let eager = news.find(|&at| !self.picked[at] && self.blockers[at] == 0 && is_eager(at));
        let at = eager.or_else(|| self.default.find(|&at| !self.picked[at]))?;
        self.picked[at] = true;
        Some(at)
    }

    fn release(&mut self, at: usize) {
        self.blockers[at] -= 1;
        self.news.push(at);
    }
}

fn distinct(vregs: impl Iterator<Item = VReg>) -> SmallVec<[VReg; 4]> {
    let mut vregs: SmallVec<[VReg; 4]> = vregs.collect();
    vregs.sort_unstable();
    vregs.dedup();
    vregs
}

fn readers(ops: &[Op]) -> FxHashMap<VReg, SmallVec<[usize; 2]>> {
    let mut readers: FxHashMap<VReg, SmallVec<_>> = FxHashMap::default();
    for (at, op) in ops.iter().enumerate() {
        for vreg in distinct(op.reads()) {
            readers.entry(vreg).or_default().push(at);
        }
    }
    readers
}

fn sink(ops: &[Op], live: &mut LiveSet) -> Vec<usize> {
    let (Dependences { before, followers }, readers) = (Dependences::of(ops), readers(ops));
    let (mut picker, mut order) = (Picker::new(followers, (0..ops.len()).rev()), Vec::new());
    let is_eager = |op: &Op, live: &LiveSet| {
        let taken = distinct(op.reads().filter(|&vreg| !live.contains(vreg))).len();
        let freed =
            op.defs().filter(|&vreg| live.contains(vreg) && op.reads().all(|read| read != vreg)).count();
        freed > 0 && taken <= freed
    };
    while let Some(at) = picker.pick(|at| is_eager(&ops[at], live)) {
        order.push(at);
        picker
            .news
            .extend(ops[at].reads().filter(|&vreg| !live.contains(vreg)).flat_map(|vreg| &readers[&vreg]));
        before[at].iter().rev().for_each(|&(earlier, _)| picker.release(earlier));
        live.step_back(&ops[at]);
    }
    order.reverse();
    order
}

fn raise(ops: &[Op], live_out: &mut LiveSet) -> Vec<usize> {
    let (Dependences { before, .. }, mut readers) = (Dependences::of(ops), readers(ops));
    let mut after = vec![SmallVec::<[usize; 4]>::new(); ops.len()];
    before.iter().enumerate().for_each(|(at, links)| links.iter().for_each(|link| after[link.0].push(at)));
    let blockers = before.iter().map(|links| links.len() as u32).collect();
    let (mut picker, mut order) = (Picker::new(blockers, 0..ops.len()), Vec::new());
    picker.news.extend((0..ops.len()).rev());
    loop {
        let is_last = |vreg: &&VReg| readers[vreg].len() == 1 && !live_out.contains(**vreg);
        let is_eager = |op: &Op| distinct(op.reads()).iter().filter(is_last).count() > op.defs().count();
        let Some(at) = picker.pick(|at| is_eager(&ops[at])) else { return order };
        order.push(at);
        for vreg in distinct(ops[at].reads()) {
            // Only the number of readers matters, until one is left.
            let rest = readers.entry(vreg).or_default();
            let place = rest.iter().position(|&reader| reader == at).unwrap_or(0);
            rest.remove(place);
            picker.news.extend(rest.first());
        }
        after[at].iter().rev().for_each(|&later| picker.release(later));
    }
}
