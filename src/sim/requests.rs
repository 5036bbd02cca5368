//! The ops that go on until a `wdf`.
//!
//! A request takes effect at once. Its registers are then reserved until the wait, so a binary that could
//! tell the difference is refused.

use smallvec::SmallVec;

use super::environment::{Burst, Environment, Fixed};
use super::lanes::quad_of;
use super::registers::Registers;
use super::units;
use super::word::Word;
use super::{Fault, Faulty};
use crate::isa::{AtomicOp, Bank, Field, Group, Instr, Opcode, Reg};
use crate::numerics::Op;

type Words = SmallVec<[Word; 4]>;

/// No known code has more requests than this behind one wait, and the hardware's limit is not public.
const MOST_PENDING: u8 = 7;

/// The memory that a request in one lane is still reading or writing.
struct Access {
    lane: usize,
    burst: Burst,
    writes: bool,
}

/// What the requests on one counter are still doing.
#[derive(Default)]
pub struct Pending {
    pub requests: u8,
    pub has_feedback: bool,
    pub writes_p0: bool,
    accesses: Vec<Access>,
}

impl Pending {
    pub fn clear(&mut self) {
        self.accesses.clear();
        (self.requests, self.has_feedback, self.writes_p0) = (0, false, false);
    }

    pub fn add_request(&mut self) -> Faulty<()> {
        self.requests += 1;
        if self.requests > MOST_PENDING {
            return Err(Fault::new(format!("more than {MOST_PENDING} requests are behind one wdf")));
        }
        Ok(())
    }
}

/// The registers that a request reads and writes, each with its lane.
#[derive(Default)]
pub struct Uses {
    operands: Vec<(usize, Fixed)>,
    results: Vec<(usize, Fixed, Word)>,
    /// The bank outside the lanes that it loads.
    filled: Option<Bank>,
}

impl Uses {
    /// Writes the results, and reserves every register until the wait on the counter.
    pub fn commit(
        &mut self,
        registers: &mut Registers,
        counter: usize,
        world: &mut impl Environment,
    ) -> Faulty<()> {
        for (at, reg, word) in self.results.drain(..) {
            registers.write(reg, at, word, world, false)?;
            registers.reserve(reg, at, counter, true);
        }
        self.operands.drain(..).for_each(|(at, reg)| registers.reserve(reg, at, counter, false));
        registers.filling[counter] = self.filled.take().or(registers.filling[counter]);
        Ok(())
    }
}

/// A request in one lane.
pub struct Request<'a, E> {
    pub group: &'a Group,
    pub instr: Instr,
    /// The lane's number in its task.
    pub at: usize,
    /// The lane's number in its workgroup.
    pub lane: usize,
    pub registers: &'a Registers,
    pub p0: &'a mut Option<Word>,
    /// By counter.
    pub pending: &'a mut [Pending; 2],
    pub uses: &'a mut Uses,
    pub world: &'a mut E,
}

impl<E: Environment> Request<'_, E> {
    fn pending(&mut self) -> &mut Pending {
        &mut self.pending[self.instr.get(Field::Counter) as usize]
    }

    fn resolve(&mut self, reg: Reg) -> Faulty<Fixed> {
        self.registers.resolve(reg, self.at, self.world)
    }

    /// The register that a slot names.
    fn named(&mut self, slot: u32) -> Faulty<Fixed> {
        let reg = self.group.sources[slot as usize];
        self.resolve(reg.ok_or_else(|| Fault::new(format!("its request needs a register in s{slot}")))?)
    }

    /// The words in the registers from the one that a slot names, in any lane of the task.
    fn words_in(&mut self, lane: usize, slot: u32, count: usize) -> Faulty<Words> {
        let (bank, first) = self.named(slot)?;
        let registers = (0..count as u32).map(|step| (bank, first.wrapping_add(step)));
        if lane == self.at && matches!(bank, Bank::Temp | Bank::VertexIn) {
            self.uses.operands.extend(registers.clone().map(|reg| (lane, reg)));
        }
        let mut words = Words::new();
        for reg in registers {
            words.push(self.registers.read(reg, lane, self.world)?);
        }
        Ok(words)
    }

    fn words(&mut self, slot: Field, count: usize) -> Faulty<Words> {
        self.words_in(self.at, self.instr.get(slot), count)
    }

    fn address(&mut self) -> Faulty<u64> {
        let halves = self.words(Field::AddressSlot, 2)?;
        self.world.require(Word::apply(Op::Pair, &halves, self.world.model()), "its address", self.lane)
    }

    /// The words that the request moves. Requests may finish in any order, so two that overlap must both be loads.
    fn burst(&mut self, count: usize, writes: bool) -> Faulty<Burst> {
        let burst = Burst { instr: self.instr, address: self.address()?, count, memory: None };
        let mut under_way = self.pending.iter().flat_map(|pending| &pending.accesses);
        if under_way
            .any(|other| other.lane == self.at && (writes || other.writes) && other.burst.overlaps(burst))
        {
            let message = if writes {
                "it writes memory before the wdf of a request that uses it"
            } else {
                "it reads memory before the wdf of a store to it"
            };
            return Err(Fault::new(message).in_lane(self.lane));
        }
        self.world.begin_burst(burst, self.lane);
        let lane = self.at;
        self.pending().accesses.push(Access { lane, burst, writes });
        Ok(burst)
    }

    /// Notes the result with this number.
    fn give(&mut self, (bank, first): Fixed, step: usize, word: Word) {
        self.uses.results.push((self.at, (bank, first.wrapping_add(step as u32)), word));
    }

    pub fn perform(&mut self, values: &[Word]) -> Faulty<()> {
        let (instr, lane) = (self.instr, self.lane);
        let count = instr.get(Field::Count) as usize;
        match instr.op {
            Opcode::Ld => {
                let (burst, dest) = (self.burst(count, false)?, self.named(3)?);
                for at in 0..count {
                    let word = self.world.load_word(burst, at, lane)?;
                    self.give(dest, at, word);
                }
            }
            Opcode::St | Opcode::StTiled => {
                let burst = self.burst(count, true)?;
                let mask =
                    if instr.op == Opcode::StTiled { self.words(Field::MaskSlot, 1)?.pop() } else { None };
                for (at, word) in self.words(Field::DataSlot, count)?.into_iter().enumerate() {
                    self.world.store_word(burst, at, lane, word, mask)?;
                }
            }
            Opcode::LdCounted | Opcode::StCounted => self.transfer()?,
            Opcode::Idf => {
                let address = Word::exact(self.address()?);
                self.world.signal(instr, &[address], lane);
            }
            Opcode::Atomic => {
                let address = self.burst(1, true)?.address;
                let operand = self.words(Field::AddressSlot, 3)?[2];
                let op = instr.choice(Field::Atomic).unwrap_or(AtomicOp::Add);
                let old = self.world.update_word(op, address, operand, lane)?;
                let dest = self.named(instr.get(Field::DataSlot))?;
                self.give(dest, 0, old);
            }
            Opcode::Smp => self.sample()?,
            Opcode::Fitr | Opcode::Ditr => self.interpolate(count)?,
            Opcode::Alpha if instr.has(Field::NoFeedback) => {
                *self.p0 = Some(self.world.graphics()?.alpha_test(values, lane));
                self.pending().writes_p0 = true;
            }
            _ => {
                self.world.signal(instr, values, lane);
                self.pending().has_feedback = true;
            }
        }
        Ok(())
    }

    fn transfer(&mut self) -> Faulty<()> {
        let (instr, lane) = (self.instr, self.lane);
        let loads = instr.op == Opcode::LdCounted;
        let count = self.words(Field::CountSlot, 1)?[0];
        let count = Burst::counted(self.world.require(count, "its count", lane)?);
        let burst = self.burst(count, !loads)?;
        let first = self.named(if loads { 3 } else { instr.get(Field::DataSlot) })?;
        if matches!(first.0, Bank::Temp | Bank::VertexIn) {
            return Err(Fault::new(
                "a burst of variable length in a lane's own registers cannot be simulated",
            ));
        }
        if loads {
            self.uses.filled = Some(first.0);
        }
        units::transfer(self.world, lane, burst, first)
    }

    fn sample(&mut self) -> Faulty<()> {
        let (instr, lane) = (self.instr, self.lane);
        let [mut operands, mut quad] = [SmallVec::<[Word; 16]>::new(), SmallVec::new()];
        for (slot, count) in [(0, 4), (2, 4), (1, instr.sample_inputs())] {
            operands.extend_from_slice(&self.words_in(self.at, slot, count)?);
        }
        let derivative_words = units::derivative_words(instr);
        for other in quad_of(self.at).into_iter().filter(|_| derivative_words > 0) {
            quad.extend_from_slice(&self.words_in(other, 1, derivative_words)?);
        }
        let level = self.group.sources[3].filter(|reg| reg.bank != Bank::Const);
        let texels = self.world.graphics()?.sample(instr, level, &operands, &quad, lane);
        for (at, word) in texels.into_iter().enumerate() {
            let dest = self.named(4)?;
            self.give(dest, at, word);
        }
        Ok(())
    }

    fn interpolate(&mut self, count: usize) -> Faulty<()> {
        let (instr, lane) = (self.instr, self.lane);
        let [coefficients, w, dest] = if instr.op == Opcode::Ditr {
            let indexed = |number, index| Reg {
                index: (instr.get(index) as u8).checked_sub(1),
                ..Reg::new(Bank::Coeff, instr.get(number) as u16)
            };
            let coefficients = indexed(Field::Coefficients, Field::CoefficientIndex);
            [
                coefficients,
                indexed(Field::WCoefficients, Field::WCoefficientIndex),
                Reg::temp(instr.get(Field::Dest) as u16),
            ]
            .map(|reg| self.resolve(reg))
        } else {
            [self.named(0), self.named(2).or(Ok((Bank::Const, 0))), self.named(3)]
        };
        // Coefficients from another bank are other coefficients.
        let number = |(bank, number): Fixed| if bank == Bank::Coeff { number } else { !number };
        let (first, w, dest) = (number(coefficients?), number(w?), dest?);
        for at in 0..count {
            let varying =
                self.world.graphics()?.interpolate(instr, first.wrapping_add(4 * at as u32), w, lane);
            self.give(dest, at, varying);
        }
        Ok(())
    }
}
