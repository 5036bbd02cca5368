//! Turns the skeleton and the extracted tiles into machine ops.
//!
//! A value is computed where the IR computes it, or else just before its first use. So nothing sinks into a
//! branch or a loop. Constants, copies of inputs and buffers' addresses are rematerialized for each use, and CSE
//! merges them later where registers allow.

mod alternatives;
mod effects;
mod flow;
mod workgroup;

pub use alternatives::alternatives;

use egg::Id;
use smallvec::SmallVec;

use crate::egraph::{Extraction, Node, Terms, Tile, Truth, class_of, value_number};
use crate::ir::{Inst, Shader, SharedWords, Value, uniform_statements};
use crate::isa::{Bank, Condition};
use crate::mir::{Op, Operand, Program, drop_dead_ops};
use crate::prepare::Addresses;

/// The low and the high word of a value.
type Halves = [Operand; 2];

/// What a block has left in idx0 and idx1.
#[derive(Clone, Copy, Default)]
struct Indices {
    held: [Option<Id>; 2],
    used_last: usize,
}

/// That p0 is set where a class is not zero, if `sense`, or else where it is.
#[derive(Clone, Copy, PartialEq)]
struct Predicate {
    class: Id,
    sense: bool,
}

struct Elaborator<'a> {
    terms: &'a Terms,
    extraction: &'a Extraction<'a>,
    needed: Vec<bool>,
    written_banks: Vec<Bank>,
    uniform: std::vec::IntoIter<bool>,
    program: Program,
    /// By class, for those in scope.
    held: Vec<Option<Halves>>,
    /// The classes in scope, oldest first.
    scope: Vec<Id>,
    /// By virtual register, the block in which it was made.
    homes: Vec<usize>,
    open: Vec<flow::Open>,
    indices: Indices,
    /// What this block has left in p0.
    p0: Option<Predicate>,
    addresses: Addresses,
    shared: SharedWords,
    line: u32,
}

/// One op that makes a wide value of fixed registers. Keeping it would hold two temps.
fn is_buffer_base(tile: &Tile) -> bool {
    tile.needs.is_empty() && matches!(&tile.ops[..], [op] if op.results.len() == 2)
}

fn pins_vertex_inputs(op: &Op) -> bool {
    let input = |operand: &Operand| operand.fixed().filter(|reg| reg.bank == Bank::VertexIn);
    op.args.iter().filter_map(input).any(|reg| reg.index.is_some())
        || op.results.iter().any(|result| input(result).is_some())
}

pub fn elaborate(shader: &Shader, terms: &Terms, extraction: &Extraction) -> Program {
    let mut written_banks = Vec::new();
    shader.body.for_each_inst(&mut |inst| {
        written_banks.extend(inst.effect().and_then(|effect| effect.written_bank()))
    });
    written_banks.sort_unstable();
    written_banks.dedup();
    let mut elaborator = Elaborator {
        terms,
        extraction,
        needed: shader.needed_values(),
        uniform: uniform_statements(shader, &written_banks).into_iter(),
        written_banks,
        program: Program::new(shader.vertex_inputs),
        held: vec![None; terms.classes.len()],
        scope: Vec::new(),
        homes: Vec::new(),
        open: Vec::new(),
        indices: Indices::default(),
        p0: None,
        addresses: Addresses::new(shader),
        shared: SharedWords::of(shader),
        line: 0,
    };
    let flow = elaborator.body(&shader.body);
    let pins_inputs = elaborator.program.ops().any(pins_vertex_inputs);
    let mut program = Program { flow, pins_inputs, ..elaborator.program };
    drop_dead_ops(&mut program);
    program
}

impl<'a> Elaborator<'a> {
    fn block(&self) -> usize {
        self.program.blocks.len() - 1
    }

    fn push(&mut self, op: Op) {
        let block = self.block();
        self.p0 = self.p0.filter(|_| !op.writes_p0());
        self.homes.resize(self.program.vreg_count, block);
        self.program.blocks[block].code.push(Op { line: self.line, ..op });
    }

    fn temporary(&mut self) -> Operand {
        Operand::Virtual(self.program.new_vreg())
    }

    fn hold(&mut self, class: Id, words: Halves) {
        self.held[usize::from(class)] = Some(words);
        self.scope.push(class);
    }

    fn define(&mut self, values: &[Value], operands: &[Operand]) {
        for (&value, &operand) in values.iter().zip(operands) {
            self.hold(self.terms.of(value), [operand, Operand::Unused]);
        }
    }

    fn is_rematerialized(&self, class: Id) -> bool {
        match self.terms[class].nodes[..] {
            [Node::Const(_) | Node::Input(_)] => true,
            _ => self.extraction.value(class).is_some_and(is_buffer_base),
        }
    }

    fn inst(&mut self, inst: &Inst) {
        self.line = inst.line;
        if let Some(effect) = inst.effect() {
            return self.effect(effect, inst);
        }
        let class = self.terms.of(inst.results[0]);
        if !self.is_rematerialized(class) && self.extraction.value(class).is_some() {
            self.compute(class);
        }
    }

    /// A tile, and after it those that set p0 for it.
    fn chain(&self, tile: &'a Tile) -> impl Iterator<Item = &'a Tile> + use<'a> {
        let extraction = self.extraction;
        std::iter::successors(Some(tile), |tile| extraction.truth(tile.base?))
    }

    /// A class that must be computed before the tile can be emitted.
    fn missing(&self, tile: &'a Tile) -> Option<Id> {
        let mut inputs = self.chain(tile).flat_map(Tile::inputs).copied();
        inputs.find(|&class| self.held[usize::from(class)].is_none() && !self.is_rematerialized(class))
    }

    /// Gets a class into virtual registers. The stack is explicit, since chains can be long.
    fn compute(&mut self, class: Id) -> Halves {
        let tile_of = |class| self.extraction.value(class).expect("extraction covers all that is needed");
        if self.is_rematerialized(class) {
            return self.instantiate(tile_of(class), Some(class));
        }
        let mut pending = SmallVec::<[Id; 16]>::from_elem(class, 1);
        while let Some(&next) = pending.last() {
            if self.held[usize::from(next)].is_some() {
                pending.pop();
            } else if let Some(need) = self.missing(tile_of(next)) {
                pending.push(need);
            } else {
                let outer_line = std::mem::replace(&mut self.line, self.terms[next].line);
                let words = match tile_of(next) {
                    tile @ Tile { base: Some(base), .. } => self.overwrite(tile, *base),
                    tile => self.instantiate(tile, Some(next)),
                };
                self.hold(next, words);
                self.line = outer_line;
            }
        }
        self.held[usize::from(class)].unwrap_or([Operand::Unused; 2])
    }

    /// A class that only names half of a buffer's address stands for that half, so that it is rematerialized too.
    fn owner(&self, word @ (class, _): (Id, bool)) -> (Id, bool) {
        let aliased = match self.extraction.value(class).map(|tile| &tile.ops[..]) {
            Some([op]) => op.as_virtual_copy().map(|(_, from)| class_of(from)),
            _ => None,
        };
        aliased.filter(|&(whole, _)| self.is_rematerialized(whole)).unwrap_or(word)
    }

    /// Emits a tile, which gives the class `own` if there is one.
    fn instantiate(&mut self, tile: &Tile, own: Option<Id>) -> Halves {
        let mut inputs: SmallVec<[(Id, Halves); 4]> = SmallVec::new();
        for &need in tile.inputs() {
            let (class, _) = self.owner((need, false));
            if inputs.iter().all(|input| input.0 != class) {
                inputs.push((class, self.compute(class)));
            }
        }
        let mut words = [Operand::Unused; 2];
        for template in &tile.ops {
            let mut op = template.clone();
            for operand in &mut op.args {
                let Some((class, high)) = operand.vreg().map(|name| self.owner(class_of(name))) else {
                    continue;
                };
                *operand = inputs.iter().find(|input| input.0 == class).map_or(words, |input| input.1)
                    [usize::from(high)];
            }
            let is_alias = template.as_virtual_copy().is_some();
            for result in &mut op.results {
                let word = &mut words[usize::from(result.vreg().is_some_and(|vreg| class_of(vreg).1))];
                if *word == Operand::Unused {
                    *word = if is_alias { op.args[0] } else { self.temporary() };
                }
                *result = *word;
            }
            if !is_alias {
                let stands_alone = tile.ops.len() == 1 && !op.writes_p0();
                op.value = own.filter(|_| stands_alone).map(value_number);
                self.push(op);
            }
        }
        words
    }

    /// Emits a select as two copies. The first is free if nothing else reads its value.
    fn overwrite(&mut self, tile: &Tile, base: Truth) -> Halves {
        let class = |op: &Op| op.args[0].vreg().map(|vreg| class_of(vreg).0);
        let mut arm = |op: &Op| {
            let is_free =
                class(op).is_some_and(|read| self.extraction.uses(read) == 1 || self.is_rematerialized(read));
            (class(op).map_or(op.args[0], |read| self.compute(read)[0]), is_free)
        };
        let ((mut first, first_is_free), (mut second, second_is_free)) =
            (arm(&tile.ops[0]), arm(&tile.ops[1]));
        let holds = self.set_p0(base);
        let mut condition = if tile.ops[1].condition == Condition::P0 { holds } else { holds.opposite() };
        // On a tie, p0 wins for its shorter header.
        if (second_is_free, condition == Condition::NotP0) > (first_is_free, false) {
            (first, second, condition) = (second, first, condition.opposite());
        }
        let result = self.temporary();
        self.push(Op::copy(result, first));
        self.push(Op::copy(result, second).when(condition));
        [result, Operand::Unused]
    }

    /// Gets a truth into p0, unless it is there. Gives the condition that holds where its class is not zero.
    fn set_p0(&mut self, truth: Truth) -> Condition {
        let tile = self.extraction.truth(truth).expect("extraction covers all that is needed");
        while let Some(need) = self.missing(tile) {
            self.compute(need);
        }
        // The first tile only picks a sense, and each later one gives the base of the one before.
        let bases = self
            .chain(tile)
            .filter_map(|tile| Some(Predicate { class: tile.base?.class, sense: tile.base?.sense? }));
        let steps: SmallVec<[(Predicate, &Tile); 4]> = bases.zip(self.chain(tile).skip(1)).collect();
        let lacking = steps.iter().position(|&(held, _)| Some(held) == self.p0).unwrap_or(steps.len());
        for &(held, tile) in steps[..lacking].iter().rev().filter(|(_, tile)| !tile.ops.is_empty()) {
            self.instantiate(tile, None);
            self.p0 = Some(held);
        }
        if steps[0].0.sense { Condition::P0 } else { Condition::NotP0 }
    }

    /// A word, in the register that holds it from the start if there is one.
    fn operand(&mut self, value: Value) -> Operand {
        let class = self.terms.of(value);
        self.terms[class].register().map_or_else(|| self.compute(class)[0], Operand::Fixed)
    }

    fn test(&mut self, value: Value) -> Condition {
        self.set_p0(Truth::of(self.terms.condition(value)))
    }
}
