//! Turns runs of vertex outputs and of copies into repeated groups.

use rustc_hash::FxHashMap;

use crate::isa::{Bank, Field, Instr, Opcode};
use crate::mir::{Access, Kind, Op, Operand, Program, VReg, Whole};

const MAX_REPEAT: usize = 4;
/// Spreading a word takes two groups, which a shorter fill hardly wins back.
const SHORTEST_FILL: usize = 8;

/// Which vertex outputs repeat. A repeat saves a group's bytes, but no cycle, and takes no ALU work with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeats {
    Never,
    /// Values that are in consecutive registers already.
    InPlace,
    /// Computed values too, which then need consecutive registers.
    Gathered,
}

/// For each member of a vector, the next.
struct Neighbours(FxHashMap<VReg, VReg>);

impl Neighbours {
    fn of(program: &Program) -> Self {
        Self(
            program
                .vectors
                .iter()
                .flat_map(|vector| vector.windows(2))
                .map(|pair| (pair[0], pair[1]))
                .collect(),
        )
    }

    /// Whether a repeat steps from the one operand to the other.
    fn steps(&self, from: Operand, to: Operand) -> bool {
        match (from, to) {
            (Operand::Virtual(from), Operand::Virtual(to)) => self.0.get(&from) == Some(&to),
            _ => steps_in_place(from, to),
        }
    }
}

/// Whether a repeat steps from the one fixed register to the other. With an index, it is the offset that steps.
fn steps_in_place(from: Operand, to: Operand) -> bool {
    from.fixed().is_some_and(|from| {
        let can_step = match from.bank {
            Bank::Shared | Bank::Coeff => true,
            Bank::VertexIn => from.index.is_none(),
            _ => false,
        };
        can_step && to.fixed() == Some(from.plus(1))
    })
}

/// Splits a run into repeats, all but the last as long as they can be.
fn repeats(run: &[usize], least: usize) -> impl Iterator<Item = &[usize]> {
    run.chunks(MAX_REPEAT).filter(move |chunk| chunk.len() >= least)
}

/// Puts the new ops where the last of the old ones stood.
fn replace(ops: &mut Vec<Op>, changes: Vec<(&[usize], Vec<Op>)>) {
    if changes.is_empty() {
        return;
    }
    let mut replacements: Vec<Option<Vec<Op>>> = vec![None; ops.len()];
    for (old, new) in changes {
        old.iter().for_each(|&at| replacements[at] = Some(Vec::new()));
        replacements[old.iter().copied().max().unwrap_or(0)] = Some(new);
    }
    for (old, replacement) in
        std::mem::replace(ops, Vec::with_capacity(ops.len())).into_iter().zip(replacements)
    {
        match replacement {
            Some(new) => ops.extend(new.into_iter().map(|op| Op { line: old.line, ..op })),
            None => ops.push(old),
        }
    }
}

/// Runs before coalescing, while the values that outputs read are written once.
pub fn repeat_outputs(program: &mut Program, style: Repeats) {
    let neighbours = Neighbours::of(program);
    let address = |op: &Op| if let Kind::Output(address) = op.kind { Some(address) } else { None };
    for block in 0..program.blocks.len() {
        let mut ops = std::mem::take(&mut program.blocks[block].code);
        // Outputs may pass each other only if no emit lies between, and no two have one address.
        let first =
            ops.iter().rposition(|op| op.has_instr(|instr| instr.op == Opcode::UvswEmit)).unwrap_or(0);
        let mut outputs: Vec<usize> = (first..ops.len()).filter(|&at| address(&ops[at]).is_some()).collect();
        outputs.sort_by_key(|&at| address(&ops[at]));
        let is_unique = outputs.windows(2).all(|pair| address(&ops[pair[0]]) != address(&ops[pair[1]]));
        let (least, gathers) = match style {
            Repeats::InPlace if is_unique => (2, false),
            Repeats::Gathered if is_unique => (3, true),
            _ => (usize::MAX, false),
        };
        let follows = |&a: &usize, &b: &usize| {
            let [from, to] = [a, b].map(|at| ops[at].args[0]);
            let computed = gathers && from.vreg().is_some() && to.vreg().is_some();
            address(&ops[a]).and_then(|first| first.checked_add(1)) == address(&ops[b])
                && (computed || neighbours.steps(from, to))
        };
        let mut changes = Vec::new();
        for run in outputs.chunk_by(follows).flat_map(|run| repeats(run, least)) {
            let (mut words, mut new): (Vec<Operand>, _) =
                (run.iter().map(|&at| ops[at].args[0]).collect(), Vec::new());
            if !words.windows(2).all(|pair| neighbours.steps(pair[0], pair[1])) {
                let vector = program.new_vector(words.len());
                new.extend(vector.iter().zip(&words).map(|(&to, &from)| Op::copy(to, from)));
                words = vector;
            }
            let (first, count) = (address(&ops[run[0]]).unwrap_or(0), run.len() as u8);
            let write = Whole::of(Instr::new(Opcode::UvswWrite).with(Field::Address, first)).passing(&words);
            new.push(write.repeated(run.len()).op(Access::Outputs { first, count }));
            changes.push((run, new));
        }
        replace(&mut ops, changes);
        program.blocks[block].code = ops;
    }
}

/// A write of a fixed register that other lanes see, from one that they do not.
fn is_shared_write(op: &Op) -> bool {
    let is_shared =
        |operand: Operand| operand.fixed().is_some_and(|reg| matches!(reg.bank, Bank::Shared | Bank::Coeff));
    op.kind == Kind::Copy && !op.is_predicated() && is_shared(op.results[0]) && !is_shared(op.args[0])
}

/// A repeat steps through its sources, so a long fill with one word first spreads that word over a vector.
pub fn spread_fills(program: &mut Program) {
    let continues = |a: &Op, b: &Op| {
        is_shared_write(a)
            && is_shared_write(b)
            && a.args == b.args
            && steps_in_place(a.results[0], b.results[0])
    };
    for block in 0..program.blocks.len() {
        if !program.blocks[block].code.iter().any(is_shared_write) {
            continue;
        }
        let mut ops = Vec::new();
        for run in std::mem::take(&mut program.blocks[block].code).chunk_by_mut(continues) {
            if run.len() >= SHORTEST_FILL {
                let (vector, Op { line, ref args, .. }) = (program.new_vector(MAX_REPEAT), run[0].clone());
                ops.extend(vector.iter().map(|&word| Op { line, ..Op::copy(word, args[0]) }));
                run.iter_mut().zip(vector.iter().cycle()).for_each(|(write, &word)| write.args[0] = word);
            }
            ops.extend_from_slice(run);
        }
        program.blocks[block].code = ops;
    }
}

/// Runs after coalescing, on the copies that are left. Two copies share a group without a repeat.
pub fn repeat_copies(program: &mut Program) {
    let neighbours = Neighbours::of(program);
    for block in &mut program.blocks {
        let ops = &block.code;
        let is_plain = |op: &Op| op.kind == Kind::Copy && op.access == Access::None && !op.is_predicated();
        let follows = |&a: &usize, &b: &usize| {
            let (a, b) = (&ops[a], &ops[b]);
            (is_plain(a) && is_plain(b) || is_shared_write(a) && is_shared_write(b))
                && neighbours.steps(a.args[0], b.args[0])
                && neighbours.steps(a.results[0], b.results[0])
        };
        let all: Vec<usize> = (0..ops.len()).collect();
        let mut changes = Vec::new();
        for run in all.chunk_by(follows).flat_map(|run| repeats(run, 3)) {
            let (from, to): (Vec<Operand>, Vec<Operand>) =
                run.iter().map(|&at| (ops[at].args[0], ops[at].results[0])).unzip();
            if !from.iter().any(|source| to.contains(source)) {
                let copy = Whole::of(Instr::new(Opcode::Mbyp)).reading(0, &from).writing(0, &to);
                changes.push((run, vec![copy.repeated(run.len()).op(ops[run[0]].access)]));
            }
        }
        replace(&mut block.code, changes);
    }
}
