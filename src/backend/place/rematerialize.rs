//! Computes a pure value again, where keeping it would take a register that is not there.
//!
//! With two temps, `a` cannot stay live across the middle of this block. Its operands are still at hand at its second
//! use, so it is computed once more there:
//!
//! ```text
//! a = fmul sh0, sh1            a = fmul sh0, sh1
//! x = fadd a, sh2              x = fadd a, sh2
//! y = fmul x, x         ─▶     y = fmul x, x
//! z = fadd x, y                z = fadd x, y
//! w = fadd z, a                b = fmul sh0, sh1
//!                              w = fadd z, b
//! ```
//!
//! An operand that is no longer live is computed again too, or else kept for longer, if it serves several values.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use crate::mir::{Lists, Liveness, Op, Operand, Program, Ranges, VReg, drop_dead_ops};
use crate::pressure::{LiveWords, Pressure};

/// A round keeps the operands that its copies read, and the next may give those up in turn.
const ROUNDS: usize = 3;
/// An operand that this many values are computed from is worth keeping in their place.
const FAN_OUT: usize = 3;

/// No pure op is a request, so its results can be in any register.
const WORD: LiveWords = LiveWords::one(false);

/// An op, by its block and its number there.
type Site = (usize, usize);

/// Says whether it changed anything. A value is computed again with at most `most_ops` ops.
pub fn rematerialize(program: &mut Program, liveness: &mut Liveness, temps: u32, most_ops: usize) -> bool {
    for round in 0..ROUNDS {
        let edits = Planner::new(program, liveness, temps, most_ops).map_or(Vec::new(), Planner::plan);
        if edits.is_empty() {
            return round > 0;
        }
        apply(program, edits);
        drop_dead_ops(program);
        *liveness = Liveness::of(program);
    }
    true
}

/// Computes the results of one op again, for some of its users in one block.
struct Edit {
    /// The ops to repeat, operands first. The last is the one whose results are wanted.
    recipe: SmallVec<[Site; 4]>,
    /// In order. The recipe goes before the first.
    users: SmallVec<[Site; 4]>,
}

struct Planner<'a> {
    program: &'a Program,
    /// These two change with each edit.
    ranges: &'a mut Ranges,
    pressure: &'a mut Pressure,
    temps: u32,
    most_ops: usize,
    /// By virtual register, the pure op that writes it, and the ops that read it.
    writers: Vec<Option<Site>>,
    users: Lists<Site>,
    /// By virtual register: a recipe reads it, so this round must not shorten its live range.
    is_relied_on: Vec<bool>,
}

impl<'a> Planner<'a> {
    /// `None` if the program fits as it is.
    fn new(program: &'a Program, liveness: &'a mut Liveness, temps: u32, most_ops: usize) -> Option<Self> {
        let Liveness { ranges, pressure } = liveness;
        (pressure.peak() > temps).then_some(())?;
        let (count, reachable) = (program.vreg_count, program.reachable());
        let (mut writers, mut users) = (vec![None; count], Vec::with_capacity(2 * count));
        for (number, block) in program.blocks.iter().enumerate().filter(|(number, _)| reachable[*number]) {
            for (at, op) in block.code.iter().enumerate() {
                op.defs().for_each(|vreg| writers[vreg.index()] = op.value.map(|_| (number, at)));
                op.reads().for_each(|vreg| users.push((vreg.0, (number, at))));
            }
        }
        Some(Self {
            program,
            ranges,
            pressure,
            temps,
            most_ops,
            writers,
            users: Lists::grouped(count, &users),
            is_relied_on: vec![false; count],
        })
    }

    fn op(&self, (block, at): Site) -> &'a Op {
        &self.program.blocks[block].code[at]
    }

    /// The point at which an op reads its operands.
    fn point(&self, (block, at): Site) -> u32 {
        self.ranges.written(block, at) - 1
    }

    fn is_overfull(&self, range: Range<u32>) -> bool {
        self.pressure.peak_in(&range) > self.temps
    }

    /// Values that hold a register longest for each use go first.
    fn plan(mut self) -> Vec<Edit> {
        let mut sites: Vec<Site> = self.writers.iter().flatten().copied().collect();
        sites.dedup();
        sites.sort_by_cached_key(|&site| {
            let weight = |vreg: VReg| {
                let uses: usize = self.users[vreg.index()].iter().map(|user| self.frequency(user.0)).sum();
                self.ranges.length(vreg) as usize / uses.max(1)
            };
            Reverse(self.op(site).defs().map(weight).sum::<usize>())
        });
        sites.into_iter().filter_map(|site| self.split_range(site)).flatten().collect()
    }

    /// A guess at how often a block runs.
    fn frequency(&self, block: usize) -> usize {
        1 + 4 * self.program.blocks[block].loops.len()
    }

    /// Splits an op's users into runs with no overfull point in them, and computes its results anew for each run but
    /// that which follows the op itself.
    fn split_range(&mut self, writer: Site) -> Option<Vec<Edit>> {
        let results: SmallVec<[VReg; 2]> = self.op(writer).defs().collect();
        let lives = || results.iter().flat_map(|vreg| &self.ranges.of[vreg.index()]);
        let is_in_the_way = lives().any(|life| self.is_overfull(life.start + 1..life.end - 1));
        if !is_in_the_way || results.iter().any(|vreg| self.is_relied_on[vreg.index()]) {
            return None;
        }
        let mut sites: Vec<Site> =
            results.iter().flat_map(|vreg| &self.users[vreg.index()]).copied().collect();
        sites.push(writer);
        sites.sort_unstable();
        sites.dedup();
        let stays_live = |&from: &Site, &to: &Site| {
            from.0 == to.0 && !self.is_overfull(self.point(from) + 2..self.point(to) - 1)
        };
        let runs: Vec<&[Site]> = sites.chunk_by(stays_live).collect();
        let (mut edits, mut leaves) = (Vec::new(), Vec::new());
        for run in &runs[1..] {
            let mut recipe = SmallVec::new();
            self.collect_ops(writer, self.point(run[0]), &mut recipe, &mut leaves)?;
            edits.push(Edit { recipe, users: (*run).into() });
        }
        let spans: SmallVec<[Range<u32>; 1]> =
            runs.iter().map(|run| self.point(run[0])..self.point(run[run.len() - 1]) + 1).collect();
        for vreg in results.into_iter().filter(|_| !edits.is_empty()) {
            let old = std::mem::take(&mut self.ranges.of[vreg.index()]);
            old.iter().for_each(|life| self.pressure.add(life, -WORD));
            spans.iter().for_each(|span| self.pressure.add(span, WORD));
        }
        leaves.into_iter().for_each(|(leaf, point)| self.keep_until(leaf, point));
        Some(edits)
    }

    /// Adds the ops that compute a value at a point, and notes the registers that they read there.
    fn collect_ops(
        &self,
        writer: Site,
        point: u32,
        recipe: &mut SmallVec<[Site; 4]>,
        leaves: &mut Vec<(VReg, u32)>,
    ) -> Option<()> {
        // The op takes its place now, so that a long chain is cut off before it is followed to its end.
        recipe.push(writer);
        (recipe.len() <= self.most_ops).then_some(())?;
        for operand in self.op(writer).reads() {
            let is_at_hand = self.ranges.is_live(operand, point);
            let is_common = self.users[operand.index()].len() >= FAN_OUT;
            let is_split = self.ranges.of[operand.index()].is_empty();
            match self.writers[operand.index()] {
                _ if is_at_hand || is_common && !is_split => leaves.push((operand, point)),
                Some(earlier) if recipe.contains(&earlier) => {}
                Some(earlier) => self.collect_ops(earlier, point, recipe, leaves)?,
                None => return None,
            }
        }
        // A value's operands are computed before it, so the order of the code is an order for the recipe.
        recipe.sort_unstable();
        Some(())
    }

    fn keep_until(&mut self, vreg: VReg, point: u32) {
        self.is_relied_on[vreg.index()] = true;
        if let Some(life) = self.ranges.of[vreg.index()].last_mut().filter(|life| life.end <= point) {
            self.pressure.add(&(life.end..point + 1), WORD);
            life.end = point + 1;
        }
    }
}

fn apply(program: &mut Program, edits: Vec<Edit>) {
    let (mut insertions, mut renamings) = (Vec::new(), Vec::new());
    for Edit { recipe, users } in &edits {
        let mut names = SmallVec::<[(VReg, VReg); 8]>::new();
        for &(block, at) in recipe {
            let mut copy = program.blocks[block].code[at].clone();
            names.extend(copy.defs().map(|old| (old, program.new_vreg())));
            copy.rename(|vreg| {
                Operand::Virtual(names.iter().rfind(|name| name.0 == vreg).map_or(vreg, |name| name.1))
            });
            insertions.push((users[0], copy));
        }
        let wanted = insertions[insertions.len() - 1].1.defs().count();
        renamings.extend(names[names.len() - wanted..].iter().map(|&(old, new)| (users, old, new)));
    }
    // Recipes were copied from the ops as they were, before any of those was given other operands.
    for (users, old, new) in renamings {
        for &(block, at) in users {
            program.blocks[block].code[at]
                .rename(|vreg| Operand::Virtual(if vreg == old { new } else { vreg }));
        }
    }
    insertions.sort_by_cached_key(|&(site, _)| site);
    let mut insertions = insertions.into_iter().peekable();
    while let Some(&((block, _), _)) = insertions.peek() {
        let code = &mut program.blocks[block].code;
        for (at, op) in std::mem::replace(code, Vec::with_capacity(2 * code.len())).into_iter().enumerate() {
            while let Some((_, copy)) = insertions.next_if(|&(site, _)| site == (block, at)) {
                code.push(copy);
            }
            code.push(op);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::rematerialize;
    use crate::isa::{Bank, Instr, Opcode, Reg};
    use crate::mir::{Access, Block, Kind, Liveness, Op, Operand, Program, VReg, ValueNumber};

    fn word(number: u32) -> Operand {
        Operand::Virtual(VReg(number))
    }

    /// The example above, with `a` at the end of a chain of this many ops.
    fn example(chain: u32) -> Program {
        let uniform = Operand::Fixed(Reg::new(Bank::Shared, 0));
        let add = |result, args: [Operand; 2]| Op {
            value: Some(ValueNumber(result)),
            ..Op::new(Kind::Alu(Instr::new(Opcode::Fadd)), &args, &[word(result)])
        };
        let mut code = vec![add(0, [uniform, Operand::ZERO])];
        code.extend((1..chain).map(|link| add(link, [uniform, word(link - 1)])));
        let [a, x, y, z, w] = [0, 1, 2, 3, 4].map(|number| chain - 1 + number);
        code.extend([add(x, [uniform, word(a)]), add(y, [x, x].map(word)), add(z, [x, y].map(word))]);
        code.push(add(w, [z, a].map(word)));
        code.push(Op::new(Kind::Output(0), &[word(w)], &[]).with_access(Access::Effect));
        Program { blocks: vec![Block::new(code)], vreg_count: w as usize + 1, ..Program::new(0) }
    }

    /// The ops that were added, and the peak of the pressure.
    fn relieved(chain: u32, temps: u32, most_ops: usize) -> (usize, u32) {
        let mut program = example(chain);
        let mut liveness = Liveness::of(&program);
        rematerialize(&mut program, &mut liveness, temps, most_ops);
        (program.ops().count() - example(chain).ops().count(), liveness.pressure.peak())
    }

    #[test]
    fn a_value_is_computed_again_only_if_it_is_in_the_way() {
        assert_eq!([3, 2].map(|temps| relieved(1, temps, 1)), [(0, 3), (1, 2)]);
    }

    #[test]
    fn its_dead_operands_are_too_if_they_are_few() {
        assert_eq!([3, 2].map(|most_ops| relieved(3, 2, most_ops)), [(3, 2), (0, 3)]);
    }
}
