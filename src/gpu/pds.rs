//! The PDS, whose programs fill registers and start tasks. The encodings are those of Mesa's `pvr_rogue_pds_defs.h`.
//!
//! A program's constants are its data segment, and its first temps hold the IDs of a workgroup or a lane. It acts only
//! through its `DOUT` instructions. Those that Mesa has in no compute program, such as `DDMAD` and `LD`, are refused.

use super::bits;
use super::memory::Memory;
use crate::error::{Error, Result};

/// Where the kernel's driver puts the heap that holds shaders.
pub const USC_HEAP: u64 = 0xe0_0000_0000;

/// No program of Mesa's has a hundredth of this many instructions.
const MOST_STEPS: u32 = 100_000;

/// The numbers of the first temp and the first persistent temp in a 32-bit operand. Constants start at 0.
const TEMPS: u32 = 128;
const PERSISTENT: u32 = 192;
const BANK_SIZE: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Program {
    pub code: u64,
    pub data: u64,
    pub data_words: u32,
}

/// For whom a program runs.
#[derive(Clone, Copy)]
pub enum Occasion {
    /// Once before a workgroup's lanes, to fill its coefficient registers.
    Workgroup([u32; 3]),
    /// Mesa starts a task when its last lane has its inputs.
    Lane { id: u32, ends_task: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// Shared or coefficient registers.
    Common,
    /// The lane's vertex inputs.
    Unified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    pub code: u64,
    pub temps: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Write { store: Store, register: u32, word: u32 },
    Launch(Launch),
}

/// The temps that last from one program to the next.
pub type Persistent = [u32; BANK_SIZE];

struct Processor<'a> {
    program: Program,
    memory: &'a Memory,
    occasion: Occasion,
    temps: [u32; BANK_SIZE],
    persistent: &'a mut Persistent,
    /// The predicate on which conditional instructions run.
    condition: u32,
    outputs: &'a mut Vec<Output>,
}

/// The codes of the predicates.
const IF0: u32 = 1;
const IF1: u32 = 2;
const KEEP: u32 = 8;

impl Program {
    /// Adds what the program gives to `outputs`.
    pub fn run(
        self,
        occasion: Occasion,
        memory: &Memory,
        persistent: &mut Persistent,
        outputs: &mut Vec<Output>,
    ) -> Result<()> {
        let mut temps = [0; BANK_SIZE];
        match occasion {
            Occasion::Workgroup([x, y, z]) => temps[..4].copy_from_slice(&[x, y, 0, z]),
            Occasion::Lane { id, .. } => temps[0] = id,
        }
        let mut processor =
            Processor { program: self, memory, occasion, temps, persistent, condition: IF0, outputs };
        let mut address = self.code;
        for _ in 0..MOST_STEPS {
            let step = memory.load(address).and_then(|instruction| processor.step(instruction));
            match step.map_err(|why| Error::new(format!("the PDS instruction at {address:#x}: {why}")))? {
                Some(distance) => address = address.wrapping_add_signed(4 * i64::from(distance)),
                None => return Ok(()),
            }
        }
        Err(Error::new(format!("the PDS program at {:#x} does not end", self.code)))
    }
}

impl Processor<'_> {
    /// Gives the distance to the next instruction, unless this is the last.
    fn step(&mut self, instruction: u32) -> Result<Option<i32>> {
        let field = |first, count| bits(instruction, first, count);
        let unknown = || Err(Error::new(format!("{instruction:#010x} is not modelled")));
        let sum = |a: u64, b: u64| if field(24, 1) == 1 { a.wrapping_sub(b) } else { a.wrapping_add(b) };
        match field(28, 4) {
            // BRA
            0xc => {
                let is_taken = self.predicate(field(24, 4))? != (field(23, 1) == 1);
                if field(19, 4) != KEEP {
                    self.condition = field(19, 4);
                }
                return Ok(Some(if is_taken { (instruction << 13) as i32 >> 13 } else { 1 }));
            }
            0x8.. if field(27, 1) == 1 && !self.predicate(self.condition)? => {}
            // ADD64
            0x8 => {
                let result = sum(self.wide(field(12, 7))?, self.wide(field(5, 7))?);
                self.set(2 * field(0, 5), result as u32);
                self.set(2 * field(0, 5) + 1, (result >> 32) as u32);
            }
            // ADD32
            0x9 => self.set(
                field(0, 6),
                sum(self.word(field(14, 8))?.into(), self.word(field(6, 8))?.into()) as u32,
            ),
            0xd => match field(23, 4) {
                // WDF, LOCK, RELEASE and NOP have nothing to wait for.
                0x2 | 0x4 | 0x5 | 0xf => {}
                // HALT
                0x6 => return Ok(None),
                _ => return unknown(),
            },
            0xf => {
                match field(0, 3) {
                    0 => self.dout_dma(self.wide(field(8, 7))?, self.word(field(16, 8))?)?,
                    1 => self.dout_words(self.wide(field(8, 7))?, self.word(field(16, 8))?),
                    2 => self.dout_task(self.wide(field(8, 7))?),
                    // DOUTC is a fence, and all earlier work is done.
                    5 => {}
                    _ => return unknown(),
                }
                if field(26, 1) == 1 {
                    return Ok(None);
                }
            }
            _ => return unknown(),
        }
        Ok(Some(1))
    }

    fn predicate(&self, code: u32) -> Result<bool> {
        match code {
            IF0 => Ok(matches!(self.occasion, Occasion::Lane { ends_task: true, .. })),
            IF1 => Ok(matches!(self.occasion, Occasion::Workgroup(_))),
            _ => Err(Error::new(format!("predicate {code} is not modelled"))),
        }
    }

    fn word(&self, operand: u32) -> Result<u32> {
        let Program { data, data_words, .. } = self.program;
        let register = match operand {
            ..TEMPS if operand < data_words => return self.memory.load(data + 4 * u64::from(operand)),
            ..TEMPS => {
                return Err(Error::new(format!("constant {operand} is past the {data_words} that it has")));
            }
            TEMPS..PERSISTENT => self.temps.get((operand - TEMPS) as usize),
            PERSISTENT.. => self.persistent.get((operand - PERSISTENT) as usize),
        };
        register.copied().ok_or_else(|| Error::new(format!("operand {operand} names no register")))
    }

    fn wide(&self, operand: u32) -> Result<u64> {
        Ok(u64::from(self.word(2 * operand)?) | u64::from(self.word(2 * operand + 1)?) << 32)
    }

    /// A destination counts the temps, and then the persistent ones.
    fn set(&mut self, dest: u32, word: u32) {
        let bank = if (dest as usize) < BANK_SIZE { &mut self.temps } else { &mut *self.persistent };
        bank[dest as usize % BANK_SIZE] = word;
    }

    /// Writes the register that lies `step` past the one in a control word.
    fn write(&mut self, control: u32, step: u32, word: u32) {
        let store = if bits(control, 28, 1) == 1 { Store::Common } else { Store::Unified };
        self.outputs.push(Output::Write { store, register: bits(control, 13, 13) + step, word });
    }

    /// DOUTD
    fn dout_dma(&mut self, source: u64, control: u32) -> Result<()> {
        if bits(control, 12, 1) == 1 {
            return Err(Error::new("a repeating DOUTD is not modelled"));
        }
        let address = source & ((1 << 40) - 1);
        for step in 0..bits(control, 0, 12) {
            let word = self.memory.load(address + 4 * u64::from(step))?;
            self.write(control, bits(source, 40, 13) + step, word);
        }
        Ok(())
    }

    /// DOUTW
    fn dout_words(&mut self, source: u64, control: u32) {
        let halves = [source as u32, (source >> 32) as u32];
        let chosen = [&halves[..1], &halves[1..], &halves[..], &[]][bits(control, 0, 2) as usize];
        (0..).zip(chosen).for_each(|(step, &word)| self.write(control, step, word));
    }

    /// DOUTU
    fn dout_task(&mut self, control: u64) {
        let code = USC_HEAP + 4 * u64::from(bits(control, 2, 30));
        self.outputs.push(Output::Launch(Launch { code, temps: 4 * bits(control, 35, 6) }));
    }
}
