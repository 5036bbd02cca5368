//! Checks a register assignment, with none of the allocator's logic.
//!
//! It follows the program forward along every path that a lane can take, and tracks which virtual register
//! each real one holds. Where paths join, a real register holds only what it holds on all of them. Every read
//! must find its own virtual register.

use std::collections::BTreeMap;

use super::control::Layout;
use crate::isa::{Bank, Reg};
use crate::mir::{Kind, Op, Operand, Program, VReg};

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
    program: &Program,
    layout: &Layout,
    register: &dyn Fn(VReg) -> Reg,
    counter: &dyn Fn(usize) -> Reg,
) -> Result<(), Flaw> {
    let touched = program.count(|op| op.uses().chain(op.defs()));
    for pair in program.vectors.iter().flat_map(|vector| vector.windows(2)) {
        if pair.iter().all(|it| touched[it.index()] > 0) && register(pair[0]).plus(1) != register(pair[1]) {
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

    fn block(&self, program: &Program, block: usize, state: &mut State) -> Result<(), Flaw> {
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
