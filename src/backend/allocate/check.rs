//! Checks a register assignment, with none of the allocator's logic.
//!
//! It follows the program forward along every path that a lane can take, and tracks which virtual register
//! each real one holds. Where paths join, a real register holds only what it holds on all of them. Every read
//! must find its own virtual register.

use std::collections::BTreeMap;

use crate::backend::layout::Layout;
use crate::isa::{Bank, Reg};
use crate::mir::{Kind, Op, Operand, Packed, VReg};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("{1} does not hold {0} where block {2} reads it")]
    Lost(Operand, Reg, usize),
    #[error("{0} and {1} are neighbours in a vector, but not in registers")]
    Scattered(Operand, Operand),
    #[error("{0} is written in block {1}, while a mask's counter is in it")]
    CounterLost(Reg, usize),
    #[error("{0} is written in block {1}, while a request or a repeat still needs it")]
    Busy(Reg, usize),
}

/// What each register holds. A vertex input that is absent still holds itself, and a temp nothing.
type State = BTreeMap<Reg, Option<VReg>>;

struct Checker<'a> {
    register: &'a dyn Fn(VReg) -> Reg,
    /// By block, the register of the counter that is in use there.
    counters: Vec<Option<Reg>>,
}

pub fn check_assignment(
    program: &Packed,
    layout: &Layout,
    register: &dyn Fn(VReg) -> Reg,
    counter: &dyn Fn(usize) -> Reg,
) -> Result<(), Flaw> {
    let touched = program.count(|op| op.uses().chain(op.defs()));
    for pair in program.vectors.iter().flat_map(|vector| vector.windows(2)) {
        if pair.iter().all(|vreg| touched[vreg.index()] > 0) && register(pair[0]).plus(1) != register(pair[1])
        {
            return Err(Flaw::Scattered(Operand::Virtual(pair[0]), Operand::Virtual(pair[1])));
        }
    }
    let mut checker = Checker { register, counters: vec![None; program.blocks.len()] };
    for (number, blocks) in layout.counters.iter().enumerate() {
        checker.counters[blocks.clone()].fill(Some(counter(number)));
    }
    let mut entries: Vec<Option<State>> = vec![None; program.blocks.len()];
    entries[0] = Some(State::new());
    let mut pending = std::collections::BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        let mut state = entries[block].clone().unwrap_or_default();
        checker.block(program, block, &mut state)?;
        for &next in &program.blocks[block].successors {
            let met = entries[next].as_ref().map_or(state.clone(), |known| meet(known, &state));
            if entries[next].as_ref() != Some(&met) {
                entries[next] = Some(met);
                pending.insert(next);
            }
        }
    }
    Ok(())
}

fn meet(a: &State, b: &State) -> State {
    a.iter().chain(b).map(|(&reg, &held)| (reg, held.filter(|_| a.get(&reg) == b.get(&reg)))).collect()
}

impl Checker<'_> {
    fn place(&self, operand: Operand) -> Option<Reg> {
        operand.vreg().map(self.register).or(operand.fixed().filter(|reg| reg.bank == Bank::VertexIn))
    }

    fn block(&self, program: &Packed, block: usize, state: &mut State) -> Result<(), Flaw> {
        let counter = self.counters[block];
        state.extend(counter.map(|reg| (reg, None)));
        let mut busy = Vec::new();
        for step in program.blocks[block].steps() {
            let kept = step.iter().filter(|op| op.is_predicated()).flat_map(|op| &op.results);
            let mut read = Vec::new();
            for &operand in step.iter().flat_map(|op| &op.args).chain(kept) {
                let Some(reg) = self.place(operand) else { continue };
                if state.get(&reg).copied() != operand.vreg().map(Some) {
                    return Err(Flaw::Lost(operand, reg, block));
                }
                read.push(reg);
            }
            let mut written = Vec::new();
            for vreg in step.iter().flat_map(Op::defs) {
                let reg = (self.register)(vreg);
                if counter == Some(reg) {
                    return Err(Flaw::CounterLost(reg, block));
                } else if busy.contains(&reg)
                    || written.contains(&reg)
                    || step[0].is_repeated() && read.contains(&reg)
                {
                    return Err(Flaw::Busy(reg, block));
                }
                state.insert(reg, Some(vreg));
                written.push(reg);
            }
            match &step[0] {
                op if op.is_request() => busy.extend(read.into_iter().chain(written)),
                Op { kind: Kind::Wait, .. } => busy.clear(),
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Flaw, Layout, check_assignment};
    use crate::isa::{Bank, Condition, Field, Instr, Opcode, Reg};
    use crate::mir::{Access, Block, Bundle, Kind, Op, Operand, Packed, VReg, Whole};

    const A: Operand = Operand::Virtual(VReg(0));
    const B: Operand = Operand::Virtual(VReg(1));
    const C: Operand = Operand::Virtual(VReg(2));
    const D: Operand = Operand::Virtual(VReg(3));

    fn temp(number: u16) -> Reg {
        Reg::new(Bank::Temp, number)
    }

    fn set(to: Operand) -> Op {
        Op::copy(to, Operand::ZERO)
    }

    fn read(from: Operand) -> Op {
        Op::new(Kind::Output(0), &[from], &[])
    }

    /// Each block is its ops and its successors.
    fn program(blocks: &[(&[Op], &[usize])]) -> Packed {
        let block = |(ops, next): &(&[Op], &[usize])| Block {
            successors: next.to_vec(),
            ..Block::new(ops.iter().cloned().map(Bundle::from).collect())
        };
        Packed { blocks: blocks.iter().map(block).collect(), vreg_count: 4, ..Packed::new(0) }
    }

    fn straight(ops: &[Op]) -> Packed {
        program(&[(ops, &[])])
    }

    /// With these temps for `A`, `B` and so on.
    fn check(program: &Packed, temps: &[u16]) -> Result<(), Flaw> {
        check_assignment(program, &Layout::default(), &|vreg| temp(temps[vreg.index()]), &|_| unreachable!())
    }

    #[test]
    fn a_register_is_free_only_after_its_last_read() {
        let program = straight(&[set(A), set(B), Op::copy(C, A), read(B), read(C)]);
        assert_eq!(check(&program, &[0, 1, 0]), Ok(()));
        assert_eq!(check(&program, &[0, 0, 1]), Err(Flaw::Lost(A, temp(0), 0)));
        assert_eq!(check(&program, &[0, 1, 1]), Err(Flaw::Lost(B, temp(1), 0)));
    }

    #[test]
    fn a_value_must_survive_both_arms_of_an_if() {
        let program =
            program(&[(&[set(A)], &[1, 2]), (&[set(B)], &[3]), (&[set(C)], &[3]), (&[read(A)], &[])]);
        assert_eq!(check(&program, &[0, 1, 1]), Ok(()));
        assert_eq!(check(&program, &[0, 0, 1]), Err(Flaw::Lost(A, temp(0), 3)));
        assert_eq!(check(&program, &[0, 1, 0]), Err(Flaw::Lost(A, temp(0), 3)));
    }

    #[test]
    fn a_value_must_survive_into_the_next_pass_of_a_loop() {
        let program = program(&[(&[set(A)], &[1]), (&[Op::copy(B, A)], &[1, 2]), (&[read(B)], &[])]);
        assert_eq!(check(&program, &[0, 1]), Ok(()));
        assert_eq!(check(&program, &[0, 0]), Err(Flaw::Lost(A, temp(0), 1)));
    }

    #[test]
    fn a_predicated_write_needs_the_old_value() {
        let program = straight(&[set(A), set(B), set(A).when(Condition::P0), read(A)]);
        assert_eq!(check(&program, &[0, 1]), Ok(()));
        assert_eq!(check(&program, &[0, 0]), Err(Flaw::Lost(A, temp(0), 0)));
    }

    #[test]
    fn a_vertex_input_is_scratch_only_after_its_last_read() {
        let input = Reg::new(Bank::VertexIn, 0);
        let check =
            |ops| check_assignment(&straight(ops), &Layout::default(), &|_| input, &|_| unreachable!());
        let (early, late) = ([read(Operand::Fixed(input)), set(A)], [set(A), read(Operand::Fixed(input))]);
        assert_eq!(check(&early), Ok(()));
        assert_eq!(check(&late), Err(Flaw::Lost(Operand::Fixed(input), input, 0)));
    }

    #[test]
    fn a_vector_is_consecutive_and_in_order() {
        let program = Packed { vectors: vec![vec![VReg(0), VReg(1)]], ..straight(&[set(A), set(B)]) };
        assert_eq!(check(&program, &[4, 5]), Ok(()));
        assert_eq!(check(&program, &[4, 6]), Err(Flaw::Scattered(A, B)));
        assert_eq!(check(&program, &[5, 4]), Err(Flaw::Scattered(A, B)));
    }

    #[test]
    fn a_counter_has_its_register_to_itself() {
        let program = program(&[(&[set(A)], &[1]), (&[set(B)], &[2]), (&[read(A), set(C)], &[])]);
        let layout = Layout { counters: vec![1..=1], ..Layout::default() };
        let check =
            |counter| check_assignment(&program, &layout, &|vreg| temp(vreg.0 as u16), &|_| temp(counter));
        assert_eq!(check(2), Ok(()));
        assert_eq!(check(1), Err(Flaw::CounterLost(temp(1), 1)));
        assert_eq!(check(0), Err(Flaw::Lost(A, temp(0), 2)));
    }

    #[test]
    fn a_request_holds_its_registers_until_the_wait() {
        let load = Whole::load(Instr::new(Opcode::Ld).with(Field::Count, 1_u32), &[A, B], &[C]);
        let (load, wait) = (load.op(Access::Observe), Op::new(Kind::Wait, &[], &[]));
        let before = straight(&[set(A), set(B), load.clone(), set(D), wait.clone()]);
        assert_eq!(check(&before, &[0, 1, 2, 3]), Ok(()));
        assert_eq!(check(&before, &[0, 1, 2, 1]), Err(Flaw::Busy(temp(1), 0)));
        assert_eq!(check(&before, &[0, 1, 2, 2]), Err(Flaw::Busy(temp(2), 0)));
        assert_eq!(check(&straight(&[set(A), set(B), load, wait, set(D)]), &[0, 1, 2, 1]), Ok(()));
    }

    #[test]
    fn a_group_reads_before_it_writes_and_writes_a_register_once() {
        let mut program = straight(&[set(A), set(B), Op::copy(C, A)]);
        program.blocks[0].code[2].0.push(Op::copy(D, B));
        assert_eq!(check(&program, &[0, 1, 1, 0]), Ok(()));
        assert_eq!(check(&program, &[0, 1, 2, 2]), Err(Flaw::Busy(temp(2), 0)));
    }

    #[test]
    fn a_repeat_does_not_write_what_it_reads() {
        let copy = Whole::of(Instr::new(Opcode::Mbyp)).reading(0, &[A, B]).writing(0, &[C, D]).repeated(2);
        let program = straight(&[set(A), set(B), copy.op(Access::None)]);
        assert_eq!(check(&program, &[0, 1, 2, 3]), Ok(()));
        assert_eq!(check(&program, &[0, 1, 1, 2]), Err(Flaw::Busy(temp(1), 0)));
    }
}
