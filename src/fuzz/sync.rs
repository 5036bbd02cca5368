//! Coherent reads and barriers at random.

use super::builder::{Builder, Type};
use crate::egraph::check::Draw;
use crate::ir::{BARRIER_MUTEX, Effect, Exit, Loop, Memory, Region, Statement, Value};
use crate::isa::{Bank, Field, Instr, MutexOp, Opcode, Reg, special};
use crate::numerics::{Op, Relation, TestType};

const TASK_SIZE: u32 = 32;
/// Each barrier has a counter, past the workgroup memory that other effects use.
const FIRST_COUNTER: Reg = Reg::new(Bank::Coeff, 160);

impl Builder {
    /// A coherent read, and then reads that a compiler would like to merge with it or to send before it.
    pub fn acquire(&mut self) {
        if self.random.one_in(3) {
            self.sample(false, Memory::Coherent);
        } else {
            self.load(Memory::Coherent);
        }
        for _ in 0..self.random.below(3) {
            let memory = self.random.pick(&[Memory::Coherent, Memory::Global, Memory::ReadOnly]);
            self.load(memory);
        }
    }

    /// How many tasks a workgroup has.
    pub fn tasks(&self) -> u32 {
        self.program.shader.workgroup_size.map_or(1, |lanes| lanes.div_ceil(TASK_SIZE))
    }

    /// Each task counts itself in under a mutex. The last clears the count, and the others sleep until it has.
    pub fn barrier(&mut self) {
        let counter = FIRST_COUNTER.plus(self.barriers);
        self.barriers += 1;
        self.fixed(|it| {
            let lane = it.input(Bank::Special, special::INSTANCE.into());
            let is_first_lane = it.equals(lane, 0);
            it.barrier_mutex(MutexOp::Lock);
            it.when(is_first_lane, Exit::Yield, |it| {
                let count = it.barrier_count(counter);
                let count = it.op_with(Op::IAdd, count, 1);
                it.effect(Effect::Write(counter), &[count], 0, Type::Integer);
            });
            let count = it.barrier_count(counter);
            let is_last_task = it.equals(count, it.tasks());
            let clear = it.plain_region(Exit::Yield, |it| {
                let zero = it.constant(0);
                it.effect(Effect::Write(counter), &[zero], 0, Type::Integer);
            });
            let sleep = it.plain_region(Exit::Yield, |it| it.sleep_until_cleared(counter));
            it.push_if(is_last_task, [clear, sleep], &[]);
            it.barrier_mutex(MutexOp::Wake);
        });
    }

    fn sleep_until_cleared(&mut self, counter: Reg) {
        let body = self.plain_region(Exit::Continue, |it| {
            it.barrier_mutex(MutexOp::Sleep);
            it.barrier_mutex(MutexOp::Lock);
            let count = it.barrier_count(counter);
            let is_cleared = it.equals(count, 0);
            it.when(is_cleared, Exit::Break, |_| {});
        });
        let (parameters, initial, results) = Default::default();
        let line = self.next_line();
        self.statements.push(Statement::Loop(Loop { parameters, initial, body, results, line }));
    }

    fn barrier_mutex(&mut self, op: MutexOp) {
        let instr = Instr::new(Opcode::Mutex).with(Field::Mutex, op).with(Field::MutexId, BARRIER_MUTEX);
        self.effect(Effect::Signal(instr), &[], 0, Type::Integer);
    }

    /// The count is no operand for other ops, since it hangs on the order in which tasks arrive.
    fn barrier_count(&mut self, counter: Reg) -> Value {
        self.effect(Effect::Read(counter), &[], 1, Type::Integer);
        self.pool.pop().expect("an effect offers its result").value
    }

    fn equals(&mut self, word: Value, bits: u32) -> Value {
        self.op_with(Op::compare(Relation::Eq, TestType::U32), word, bits)
    }

    /// A region that has only what `build` adds, and passes nothing on.
    fn plain_region(&mut self, exit: Exit, build: impl FnOnce(&mut Self)) -> Region {
        let outer = std::mem::take(&mut self.statements);
        build(self);
        Region { statements: std::mem::replace(&mut self.statements, outer), exit, passes: Vec::new() }
    }

    fn when(&mut self, condition: Value, exit: Exit, build: impl FnOnce(&mut Self)) {
        let arm = self.plain_region(exit, build);
        self.push_if(condition, [arm, Region::default()], &[]);
    }
}
