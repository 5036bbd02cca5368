//! Reorders each block so that it needs fewer registers. No move ever makes it need more.
//!
//! An op that frees no more registers than it takes sinks to its first use, and one that frees more rises
//! to its last operand.

use crate::mir::{Dependences, Lists, LiveSet, Op, Program, VReg, live_out};

pub fn reorder(program: &mut Program) {
    let (mut live, mut registers, out) = (LiveSet::new(program), LiveSet::new(program), live_out(program));
    for (block, out) in program.blocks.iter_mut().zip(out.iter()).filter(|(block, _)| block.code.len() > 2) {
        let (graph, mut order) =
            (Graph::new(&block.code, &mut registers), Vec::from_iter(0..block.code.len()));
        for pass in [Graph::sink, Graph::raise, Graph::sink] {
            live.reset(out);
            order = pass(&graph, &order, &mut live);
        }
        let mut ops: Vec<Option<Op>> = block.code.drain(..).map(Some).collect();
        block.code.extend(order.into_iter().filter_map(|at| ops[at].take()));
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
    fn new(blockers: &Lists<usize>, default: I) -> Self {
        let blockers: Vec<u32> = blockers.iter().map(|ops| ops.len() as u32).collect();
        Self {
            picked: vec![false; blockers.len()],
            news: Vec::with_capacity(blockers.len()),
            blockers,
            default,
        }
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

/// What holds for a block's ops in any legal order.
struct Graph<'a> {
    ops: &'a [Op],
    /// By op, those that must come before it and after it.
    before: Lists<usize>,
    after: Lists<usize>,
    /// All that the ops read.
    registers: &'a LiveSet,
    /// By op, the places in `registers` of those that it reads, each once.
    reads: Lists<usize>,
}

/// For each of so many targets, the ops that list it, in the given order.
fn inverted(lists: &Lists<usize>, targets: usize, order: impl Iterator<Item = usize>) -> Lists<usize> {
    let mut pairs = Vec::with_capacity(lists.items().len());
    order.for_each(|at| pairs.extend(lists[at].iter().map(|&target| (target as u32, at))));
    Lists::grouped(targets, &pairs)
}

impl<'a> Graph<'a> {
    fn new(ops: &'a [Op], registers: &'a mut LiveSet) -> Self {
        let (mut before, mut reads) = (Lists::with_capacity(ops.len()), Lists::with_capacity(ops.len()));
        Dependences::of(ops).before.iter().for_each(|links| before.push(links.iter().map(|link| link.0)));
        registers.reset(&[]);
        let mut read = Vec::new();
        for op in ops {
            op.reads().for_each(|vreg| read.push(vreg));
            read.sort_unstable();
            read.dedup();
            reads.push(read.drain(..).map(|vreg| {
                registers.insert(vreg);
                registers.place(vreg)
            }));
        }
        Self { ops, after: inverted(&before, ops.len(), 0..ops.len()), before, registers, reads }
    }

    fn reads(&self, at: usize) -> impl Iterator<Item = VReg> {
        self.reads[at].iter().map(|&place| self.registers.members()[place])
    }

    fn sink(&self, old: &[usize], live: &mut LiveSet) -> Vec<usize> {
        let before = inverted(&self.after, old.len(), old.iter().copied());
        let readers = inverted(&self.reads, self.registers.members().len(), old.iter().copied());
        let (mut picker, mut order) =
            (Picker::new(&self.after, old.iter().copied().rev()), Vec::with_capacity(old.len()));
        let is_eager = |at: usize, live: &LiveSet| {
            let is_freed = |&vreg: &VReg| live.contains(vreg) && self.reads(at).all(|read| read != vreg);
            let freed = self.ops[at].defs().filter(is_freed).count();
            freed > 0 && self.reads(at).filter(|&vreg| !live.contains(vreg)).count() <= freed
        };
        while let Some(at) = picker.pick(|at| is_eager(at, live)) {
            order.push(at);
            let last_reads = self.ops[at].reads().filter(|&vreg| !live.contains(vreg));
            last_reads.for_each(|vreg| picker.news.extend(&readers[self.registers.place(vreg)]));
            before[at].iter().for_each(|&earlier| picker.release(earlier));
            live.step_back(&self.ops[at]);
        }
        order.reverse();
        order
    }

    fn raise(&self, old: &[usize], live_out: &mut LiveSet) -> Vec<usize> {
        let after = inverted(&self.before, old.len(), old.iter().copied());
        let readers = inverted(&self.reads, self.registers.members().len(), old.iter().copied());
        // By register: how many of its readers are left, and those from the first of them on.
        let mut left: Vec<(usize, &[usize])> =
            readers.iter().map(|readers| (readers.len(), readers)).collect();
        let (mut picker, mut order) =
            (Picker::new(&self.before, old.iter().copied()), Vec::with_capacity(old.len()));
        picker.news.extend(old.iter().rev());
        loop {
            let is_last =
                |&&place: &&usize| left[place].0 == 1 && !live_out.contains(self.registers.members()[place]);
            let is_eager =
                |at: usize| self.reads[at].iter().filter(is_last).count() > self.ops[at].defs().count();
            let Some(at) = picker.pick(is_eager) else { return order };
            order.push(at);
            for &place in &self.reads[at] {
                let (count, rest) = &mut left[place];
                *count -= 1;
                *rest = &rest[rest.iter().take_while(|&&reader| picker.picked[reader]).count()..];
                picker.news.extend(rest.first());
            }
            after[at].iter().rev().for_each(|&later| picker.release(later));
        }
    }
}
