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
        self.fixed(|builder| {
            let lane = builder.input(Bank::Special, special::INSTANCE.into());
            let is_first_lane = builder.equals(lane, 0);
            builder.barrier_mutex(MutexOp::Lock);
            builder.when(is_first_lane, Exit::Yield, |builder| {
                let count = builder.barrier_count(counter);
                let count = builder.op_with(Op::IAdd, count, 1);
                builder.effect(Effect::Write(counter), &[count], 0, Type::Integer);
            });
            let count = builder.barrier_count(counter);
            let is_last_task = builder.equals(count, builder.tasks());
            let clear = builder.plain_region(Exit::Yield, |builder| {
                let zero = builder.constant(0);
                builder.effect(Effect::Write(counter), &[zero], 0, Type::Integer);
            });
            let sleep = builder.plain_region(Exit::Yield, |builder| builder.sleep_until_cleared(counter));
            builder.push_if(is_last_task, [clear, sleep], &[]);
            builder.barrier_mutex(MutexOp::Wake);
        });
    }

    fn sleep_until_cleared(&mut self, counter: Reg) {
        let body = self.plain_region(Exit::Continue, |builder| {
            builder.barrier_mutex(MutexOp::Sleep);
            builder.barrier_mutex(MutexOp::Lock);
            let count = builder.barrier_count(counter);
            let is_cleared = builder.equals(count, 0);
            builder.when(is_cleared, Exit::Break, |_| {});
        });
        let (parameters, initial, results) = Default::default();
        let line = self.next_line();
        self.statements.push(Statement::Loop(Loop { parameters, initial, body, results, line }));
    }

    fn barrier_mutex(&mut self, op: MutexOp) {
        let instr = Instr::new(Opcode::Mutex).with(Field::Mutex, op).with(Field::MutexId, BARRIER_MUTEX);
        self.effect(Effect::Signal(instr), &[], 0, Type::Integer);
    }

    /// The count is no operand for other ops, since it depends on the order in which tasks arrive.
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
