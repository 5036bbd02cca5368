//! A [`World`] as the [`Environment`] of a binary.

use super::circuit::Circuit;
use super::environment::{Burst, Cause, Environment, Fixed, Graphics, Texels};
use super::lanes::Lanes;
use super::ordering::Target;
use super::trace::{Action, Place};
use super::word::Word;
use super::world::{Client, World};
use super::{Faulty, blame, units};
use crate::isa::{AtomicOp, Instr, Reg};
use crate::numerics::{Model, Op};

/// A lane of the binary, which knows no values of the IR.
fn client(lane: usize) -> Client {
    Client { lane, value: None }
}

impl Environment for World<'_> {
    fn model(&self) -> Model {
        self.model
    }

    fn begin_turn(&mut self, in_barrier: bool) {
        self.turn += 1;
        self.in_barrier = in_barrier;
    }

    fn begin_group(&mut self, group: u32) -> Faulty<()> {
        self.trace.site = group;
        Ok(())
    }

    fn count_iteration(&mut self) -> u32 {
        self.iterations += 1;
        self.iterations
    }

    fn inspect(&mut self, circuit: &Circuit, wires: &mut [Word], width: usize, lanes: Lanes) {
        if self.ir_words.is_some() {
            blame::mark_strays(circuit, wires, width, lanes, self);
        }
    }

    fn low_precision(&mut self, op: Op, exact: Word) -> Word {
        self.judge_low_precision(op, exact)
    }

    fn garbage(&mut self, cause: Cause) -> Word {
        World::garbage(self, cause)
    }

    fn origin_of(&self, word: Word) -> String {
        match self.origin(word) {
            Some((group, cause)) => cause.describe(group),
            None => "a word that two lanes raced to write".to_owned(),
        }
    }

    fn is_uniform(&self, reg: Fixed) -> bool {
        World::is_uniform(self, reg)
    }

    fn read_register(&mut self, reg: Fixed, lane: usize) -> Faulty<Word> {
        Ok(self.register(reg, client(lane)))
    }

    fn write_register(&mut self, reg: Fixed, lane: usize, word: Word, atomic: bool) -> Faulty<()> {
        self.set_register(lane, reg, word, atomic);
        Ok(())
    }

    fn begin_burst(&mut self, burst: Burst, lane: usize) {
        self.trace.accesses.begin(lane, burst.instr, Target::of(burst), self.trace.site);
    }

    fn wait(&mut self, counter: usize) {
        self.trace.accesses.wait(counter);
    }

    fn load_word(&mut self, burst: Burst, at: usize, lane: usize) -> Faulty<Word> {
        self.load(burst, at, client(lane))
    }

    fn store_word(
        &mut self,
        burst: Burst,
        at: usize,
        lane: usize,
        word: Word,
        mask: Option<Word>,
    ) -> Faulty<()> {
        self.store(burst, at, lane, word, mask)
    }

    fn update_word(&mut self, op: AtomicOp, address: u64, operand: Word, lane: usize) -> Faulty<Word> {
        Ok(self.atomic(op, address, operand, client(lane)))
    }

    fn signal(&mut self, instr: Instr, operands: &[Word], lane: usize) {
        self.trace.signal(lane, instr, operands);
    }

    fn coverage(&mut self, instr: Instr, output: usize, lane: usize) -> Word {
        units::coverage(self, instr, output, client(lane))
    }

    fn graphics(&mut self) -> Faulty<&mut dyn Graphics> {
        Ok(self)
    }
}

impl Graphics for World<'_> {
    fn sample(
        &mut self,
        instr: Instr,
        level: Option<Reg>,
        operands: &[Word],
        quad: &[Word],
        lane: usize,
    ) -> Texels {
        let question = units::sample(self, lane, instr, level, operands, quad);
        self.trace.accesses.begin(lane, instr, question.target(operands), self.trace.site);
        (0..instr.sample_outputs()).map(|at| question.answer(at, self, client(lane))).collect()
    }

    fn interpolate(&mut self, instr: Instr, coefficients: u32, w: u32, lane: usize) -> Word {
        units::interpolate(self, instr, coefficients, w, client(lane))
    }

    fn alpha_test(&mut self, operands: &[Word], lane: usize) -> Word {
        units::alpha_test(self, operands, client(lane))
    }

    fn write_vertex_output(&mut self, address: u32, word: Word, lane: usize) {
        self.trace.record(lane, Place::VertexOutput(address), Action::Write, word);
    }
}
