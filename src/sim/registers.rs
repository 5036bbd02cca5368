//! A task's own registers: which lanes have written each, and which requests still use it.

use super::environment::{Cause, Environment, Fixed};
use super::lanes::{Lanes, Team, each};
use super::word::Word;
use super::{Fault, Faulty};
use crate::isa::{Bank, Reg, constant_value};

/// The banks that each lane has to itself.
const OWN_BANKS: [Bank; 4] = [Bank::Index, Bank::Internal, Bank::Temp, Bank::VertexIn];

#[derive(Clone, Copy, Default)]
struct Status {
    written: Lanes,
    /// By counter, the lanes in which a request is yet to write the register.
    awaited: [Lanes; 2],
    /// By counter, the lanes in which a request may still read it.
    lent: [Lanes; 2],
}

pub struct Registers {
    team: Team,
    /// For each of [`OWN_BANKS`], its first row and how many of its registers may be used.
    extents: [(usize, u32); 4],
    /// By row, then by lane.
    words: Vec<Word>,
    statuses: Vec<Status>,
    /// By counter, the rows that requests use.
    busy: [Vec<usize>; 2],
    /// By counter, the bank outside the lane that a request is filling.
    pub filling: [Option<Bank>; 2],
}

impl Registers {
    pub fn new(team: Team, temps: u32, vertex_inputs: u32) -> Self {
        let mut rows = 0;
        let extents = [2, 8, temps, vertex_inputs].map(|count| {
            rows += count as usize;
            (rows - count as usize, count)
        });
        Self {
            team,
            extents,
            words: vec![Word::default(); rows * team.width()],
            statuses: vec![Status::default(); rows],
            busy: Default::default(),
            filling: [None; 2],
        }
    }

    fn row(&self, (bank, number): Fixed) -> Option<usize> {
        let (first, count) = self.extents[OWN_BANKS.iter().position(|&own| own == bank)?];
        (number < count).then_some(first + number as usize)
    }

    fn fault(&self, lane: usize, (bank, number): Fixed, what: &str) -> Fault {
        Fault::new(format!("{bank}{number} {what}")).in_lane(self.team.first + lane)
    }

    /// The register that an operand means in this lane.
    pub fn resolve(&self, reg: Reg, lane: usize, world: &mut impl Environment) -> Faulty<Fixed> {
        let Some(index) = reg.index else { return Ok((reg.bank, reg.number.into())) };
        let offset = self.read((Bank::Index, index.into()), lane, world)?;
        let offset = world.require(offset, "an index", self.team.first + lane)?;
        Ok((reg.bank, u32::from(reg.number).wrapping_add(offset as u32)))
    }

    pub fn read(&self, reg: Fixed, lane: usize, world: &mut impl Environment) -> Faulty<Word> {
        let outside = self.team.first + lane;
        let too_soon = || self.fault(lane, reg, "is read before the wdf of the request that writes it");
        let Some(row) = self.row(reg) else {
            return match reg.0 {
                Bank::Temp => Err(self.fault(lane, reg, "is past the temps that it may use")),
                Bank::Const => {
                    Ok(constant_value(reg.1 as u16)
                        .map_or_else(|| world.garbage(Cause::Undriven), Word::from))
                }
                bank if self.filling.contains(&Some(bank)) => Err(too_soon()),
                _ => world.read_register(reg, outside),
            };
        };
        let status = self.statuses[row];
        if (status.awaited[0] | status.awaited[1]) >> lane & 1 == 1 {
            Err(too_soon())
        } else if status.written >> lane & 1 == 1 {
            Ok(self.words[row * self.team.width() + lane])
        } else if reg.0 == Bank::VertexIn {
            world.read_register(reg, outside)
        } else {
            Ok(world.garbage(Cause::Unwritten(Reg::new(reg.0, reg.1 as u16))))
        }
    }

    /// Reads an operand whose value may yet be ignored, so that even its index may be garbage.
    pub fn read_operand(&self, reg: Reg, lane: usize, world: &mut impl Environment) -> Faulty<Word> {
        if let Some(index) = reg.index {
            let offset = self.read((Bank::Index, index.into()), lane, world)?;
            if offset.open != 0 {
                return Ok(offset.opened(offset.origin));
            }
        }
        let reg = self.resolve(reg, lane, world)?;
        self.read(reg, lane, world)
    }

    /// A register's words by lane, if these lanes have all written it and no request is about to.
    pub fn plain(&self, reg: Reg, lanes: Lanes) -> Option<&[Word]> {
        let row = self.row((reg.bank, reg.number.into())).filter(|_| reg.index.is_none())?;
        let Status { written, awaited, .. } = self.statuses[row];
        let width = self.team.width();
        (lanes & (!written | awaited[0] | awaited[1]) == 0).then(|| &self.words[row * width..][..width])
    }

    pub fn write(
        &mut self,
        reg: Fixed,
        lane: usize,
        word: Word,
        world: &mut impl Environment,
        atomic: bool,
    ) -> Faulty<()> {
        let Some(row) = self.row(reg) else {
            return match reg.0 {
                Bank::Temp => Err(self.fault(lane, reg, "is past the temps that it may use")),
                Bank::VertexIn => {
                    Err(self.fault(lane, reg, "is past the vertex inputs that the driver allocates"))
                }
                _ => world.write_register(reg, self.team.first + lane, word, atomic),
            };
        };
        let status = &mut self.statuses[row];
        if (status.awaited[0] | status.awaited[1] | status.lent[0] | status.lent[1]) >> lane & 1 == 1 {
            return Err(self.fault(lane, reg, "is overwritten before the wdf of a request that uses it"));
        }
        status.written |= 1 << lane;
        self.words[row * self.team.width() + lane] = word;
        Ok(())
    }

    /// Writes an operand in these lanes, each with its own word.
    pub fn write_lanes(
        &mut self,
        reg: Reg,
        lanes: Lanes,
        words: &[Word],
        world: &mut impl Environment,
        atomic: bool,
    ) -> Faulty<()> {
        let is_free = |status: Status| status.awaited == [0; 2] && status.lent == [0; 2];
        match self.row((reg.bank, reg.number.into())) {
            Some(row) if reg.index.is_none() && is_free(self.statuses[row]) => {
                self.statuses[row].written |= lanes;
                let own = &mut self.words[row * self.team.width()..];
                each(lanes).for_each(|lane| own[lane] = words[lane]);
                Ok(())
            }
            _ => each(lanes).try_for_each(|lane| {
                let fixed = self.resolve(reg, lane, world)?;
                self.write(fixed, lane, words[lane], world, atomic)
            }),
        }
    }

    /// Keeps a register for a request until the wait on its counter, as its result or as an operand.
    pub fn reserve(&mut self, reg: Fixed, lane: usize, counter: usize, is_result: bool) {
        if let Some(row) = self.row(reg) {
            let status = &mut self.statuses[row];
            if status.awaited[counter] | status.lent[counter] == 0 {
                self.busy[counter].push(row);
            }
            (if is_result { &mut status.awaited } else { &mut status.lent })[counter] |= 1 << lane;
        }
    }

    pub fn release(&mut self, counter: usize) {
        self.filling[counter] = None;
        for row in self.busy[counter].drain(..) {
            self.statuses[row].awaited[counter] = 0;
            self.statuses[row].lent[counter] = 0;
        }
    }
}
