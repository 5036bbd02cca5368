//! The ops that go on until a `wdf`.
//!
//! A request takes effect at once. Its registers are then reserved until the wait, so a binary that could
//! tell the difference is refused.

use smallvec::SmallVec;

use super::binary::Slot;

use super::lanes::{Lanes, each, quad_of};
use super::machine::Machine;
use super::units;
use super::word::Word;
use super::world::{Burst, Client, Fixed, World};
use super::{Fault, Faulty};
use crate::isa::{AtomicOp, Bank, Field, Group, Instr, Opcode, Reg};
use crate::numerics::Op;

type Words = SmallVec<[Word; 24]>;

/// What the requests on one counter are still doing.
#[derive(Default)]
pub struct Pending {
    pub is_any: bool,
    pub has_feedback: bool,
    pub writes_p0: bool,
    /// The lanes and addresses of the words on their way to memory.
    stores: rustc_hash::FxHashSet<(usize, u64)>,
}

impl Pending {
    pub fn clear(&mut self) {
        self.stores.clear();
        (self.is_any, self.has_feedback, self.writes_p0) = (false, false, false);
    }

    pub fn touches_memory(&self) -> bool {
        !self.stores.is_empty()
    }
}

impl Machine<'_> {
    pub fn request(&mut self, instr: Instr, slot: &Slot, lanes: Lanes, world: &mut World) -> Faulty<()> {
        let counter = instr.get(Field::Counter) as usize;
        // No lane's results may land before its neighbours have read its coordinates.
        let mut requests = SmallVec::<[_; 4]>::new();
        for at in each(lanes) {
            let values = self.operands(&slot.circuit, at);
            let mut request =
                Request { machine: self, world, group: &slot.group, instr, at, lent: SmallVec::new() };
            let results = request.perform(&values)?;
            requests.push((at, request.lent, results));
        }
        for (at, lent, results) in requests {
            if let Some(((bank, first), words)) = results {
                for (number, word) in (0..).map(|step| first.wrapping_add(step)).zip(words) {
                    self.registers.write((bank, number), at, word, world, false)?;
                    self.registers.reserve((bank, number), at, counter, true);
                }
            }
            lent.into_iter().for_each(|reg| self.registers.reserve(reg, at, counter, false));
        }
        self.pending[counter].is_any = true;
        Ok(())
    }
}

/// A request in one lane.
struct Request<'a, 'm, 'w> {
    machine: &'a mut Machine<'m>,
    world: &'a mut World<'w>,
    group: &'a Group,
    instr: Instr,
    /// The lane's number in its task.
    at: usize,
    /// The registers that it has read.
    lent: SmallVec<[Fixed; 16]>,
}

impl Request<'_, '_, '_> {
    fn client(&self) -> Client {
        Client { lane: self.machine.team.first + self.at, value: None }
    }

    fn pending(&mut self) -> &mut Pending {
        &mut self.machine.pending[self.instr.get(Field::Counter) as usize]
    }

    fn resolve(&mut self, reg: Reg) -> Faulty<Fixed> {
        self.machine.registers.resolve(reg, self.at, self.world)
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
            self.lent.extend(registers.clone());
        }
        registers.map(|reg| self.machine.registers.read(reg, lane, self.world)).collect()
    }

    fn words(&mut self, slot: Field, count: usize) -> Faulty<Words> {
        self.words_in(self.at, self.instr.get(slot), count)
    }

    fn address(&mut self) -> Faulty<u64> {
        let halves = self.words(Field::AddressSlot, 2)?;
        self.world.require(
            Word::apply(Op::Pair, &halves, self.world.model),
            "its address",
            self.client().lane,
        )
    }

    /// The words that the request moves. It may not read one that the lane is still storing.
    fn burst(&mut self, count: usize, reads: bool, writes: bool) -> Faulty<Burst> {
        let burst = Burst { instr: self.instr, address: self.address()?, count, memory: None };
        let lane = self.at;
        let words = (0..count).map(|at| (lane, burst.word(at)));
        let is_under_way = |word| self.machine.pending.iter().any(|pending| pending.stores.contains(&word));
        if reads && words.clone().any(is_under_way) {
            return Err(
                Fault::new("it reads memory before the wdf of a store to it").in_lane(self.client().lane)
            );
        }
        if writes {
            self.pending().stores.extend(words);
        }
        Ok(burst)
    }

    /// Gives the results, and the register for the first.
    fn perform(&mut self, values: &[Word]) -> Faulty<Option<(Fixed, Words)>> {
        let (instr, client) = (self.instr, self.client());
        let lane = client.lane;
        let count = instr.get(Field::Count) as usize;
        match instr.op {
            Opcode::Ld => {
                let burst = self.burst(count, true, false)?;
                let words = (0..count).map(|at| self.world.load(burst, at, client)).collect::<Faulty<_>>()?;
                return Ok(Some((self.named(3)?, words)));
            }
            Opcode::St | Opcode::StTiled => {
                let burst = self.burst(count, false, true)?;
                let mask =
                    if instr.op == Opcode::StTiled { self.words(Field::MaskSlot, 1)?.pop() } else { None };
                for (at, word) in self.words(Field::DataSlot, count)?.into_iter().enumerate() {
                    self.world.store(burst, at, lane, word, mask)?;
                }
            }
            Opcode::LdCounted | Opcode::StCounted => self.transfer()?,
            Opcode::Idf => {
                let address = Word::exact(self.address()?);
                self.world.trace.signal(lane, instr, &[address]);
            }
            Opcode::Atomic => {
                let address = self.burst(1, true, true)?.address;
                let operand = self.words(Field::AddressSlot, 3)?[2];
                let op = instr.choice(Field::Atomic).unwrap_or(AtomicOp::Add);
                let old = self.world.atomic(op, address, operand, client);
                return Ok(Some((self.named(instr.get(Field::DataSlot))?, [old][..].into())));
            }
            Opcode::Smp => return self.sample(),
            Opcode::Fitr | Opcode::Ditr => return self.interpolate(count).map(Some),
            Opcode::Alpha if instr.has(Field::NoFeedback) => {
                self.machine.p0[self.at] = Some(units::alpha_test(self.world, values, client));
                self.pending().writes_p0 = true;
            }
            _ => {
                self.world.trace.signal(lane, instr, values);
                self.pending().has_feedback = true;
            }
        }
        Ok(None)
    }

    fn transfer(&mut self) -> Faulty<()> {
        let (instr, lane) = (self.instr, self.client().lane);
        let loads = instr.op == Opcode::LdCounted;
        let count = self.words(Field::CountSlot, 1)?[0];
        let count = Burst::counted(self.world.require(count, "its count", lane)?);
        let burst = self.burst(count, loads, !loads)?;
        let first = self.named(if loads { 3 } else { instr.get(Field::DataSlot) })?;
        if matches!(first.0, Bank::Temp | Bank::VertexIn) {
            return Err(Fault::new(
                "a burst of variable length in a lane's own registers cannot be simulated",
            ));
        }
        if loads {
            self.machine.registers.filling[instr.get(Field::Counter) as usize] = Some(first.0);
        }
        units::transfer(self.world, lane, burst, first)
    }

    fn sample(&mut self) -> Faulty<Option<(Fixed, Words)>> {
        let (instr, client) = (self.instr, self.client());
        let mut operands = self.words_in(self.at, 0, 4)?;
        operands.extend(self.words_in(self.at, 2, 4)?);
        operands.extend(self.words_in(self.at, 1, instr.sample_inputs())?);
        let mut quad = Words::new();
        for other in quad_of(self.at) {
            quad.extend(self.words_in(other, 1, units::slope_words(instr))?);
        }
        let level = self.group.sources[3].filter(|reg| reg.bank != Bank::Const);
        let question = units::sample(self.world, client.lane, instr, level, &operands, &quad);
        if instr.has(Field::Write) {
            return Ok(None);
        }
        let texel = (0..instr.sample_outputs()).map(|at| question.answer(at, self.world, client)).collect();
        Ok(Some((self.named(4)?, texel)))
    }

    fn interpolate(&mut self, count: usize) -> Faulty<(Fixed, Words)> {
        let (instr, client) = (self.instr, self.client());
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
        let (first, w) = (number(coefficients?), number(w?));
        let varying = |at| units::interpolate(self.world, instr, first.wrapping_add(4 * at), w, client);
        Ok((dest?, (0..count as u32).map(varying).collect()))
    }
}
