//! What the simulator needs from outside a task's lanes.
//!
//! A check answers from a `World`, which makes up inputs and keeps a trace. The virtual GPU answers from a driver's
//! real memory. Running groups, and the hazards among them, are the same for both.

use smallvec::SmallVec;

use super::circuit::Circuit;
use super::lanes::Lanes;
use super::word::Word;
use super::{Fault, Faulty};
use crate::ir::Memory;
use crate::isa::{AtomicOp, Bank, Instr, Reg};
use crate::numerics::{Model, Op};

/// The texels that one sample gives.
pub type Texels = SmallVec<[Word; 4]>;

/// A register whose index has been added to its number.
pub type Fixed = (Bank, u32);

/// Why a binary's word is suspect. With every cause but `Stray`, it has undetermined bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    Unwritten(Reg),
    UnwrittenP0,
    UnwrittenSpill,
    NotAnInput(Fixed),
    /// A shared register that is allocated for hoisting.
    Unfilled(u32),
    Undriven,
    LowPrecision,
    /// The IR never has this word.
    Stray(u64),
}

impl Cause {
    /// Names a word that this group met.
    pub fn describe(self, group: u32) -> String {
        match self {
            Self::Unwritten(reg) => format!("{reg}, which is unwritten when group {group} reads it"),
            Self::UnwrittenP0 => format!("p0, which is unwritten when group {group} reads it"),
            Self::UnwrittenSpill => format!("spill memory that is unwritten when group {group} loads it"),
            Self::NotAnInput((bank, number)) => {
                format!("{bank}{number}, which group {group} reads and the IR does not")
            }
            Self::Unfilled(number) => format!("sh{number}, which no upload or preamble fills"),
            Self::Stray(bits) => format!("{bits:#010x}, which group {group} computes"),
            Self::LowPrecision => {
                format!("an op of group {group} with low precision that the IR does not ask for")
            }
            Self::Undriven => format!("a result that no op of group {group} gives"),
        }
    }
}

/// The words that one load or store moves.
#[derive(Clone, Copy)]
pub struct Burst {
    pub instr: Instr,
    pub address: u64,
    pub count: usize,
    /// Only the IR knows this.
    pub memory: Option<Memory>,
}

impl Burst {
    pub fn word(self, at: usize) -> u64 {
        self.address.wrapping_add(4 * at as u64)
    }

    pub fn overlaps(self, other: Self) -> bool {
        let starts_in =
            |inner: Self, outer: Self| inner.address.wrapping_sub(outer.address) < 4 * outer.count as u64;
        starts_in(self, other) || starts_in(other, self)
    }

    /// How many words a count in a register means.
    pub fn counted(register: u64) -> usize {
        register.wrapping_sub(1) as usize % 1024 + 1
    }
}

/// Lanes are numbered within their workgroup.
pub trait Environment {
    fn model(&self) -> Model;

    /// A task is resumed. It may hold the barrier's mutex.
    fn begin_turn(&mut self, _in_barrier: bool) {}
    /// A task comes to the group with this number.
    fn begin_group(&mut self, group: u32) -> Faulty<()>;
    /// Counts a pass through a loop, and gives the number so far.
    fn count_iteration(&mut self) -> u32;
    /// Sees what a group has computed, by gate and then by lane, before any of it is written.
    fn inspect(&mut self, circuit: &Circuit, wires: &mut [Word], width: usize, lanes: Lanes);

    /// What an op with `.lp` gives, where this is its exact result.
    fn low_precision(&mut self, _op: Op, exact: Word) -> Word {
        exact
    }

    /// A word that nothing determines.
    fn garbage(&mut self, cause: Cause) -> Word;
    /// Says where a word's undetermined bits came from.
    fn origin_of(&self, word: Word) -> String;
    /// The bits of a word that must be determined, since `what` depends on it.
    fn require(&self, word: Word, what: &str, lane: usize) -> Faulty<u64> {
        if word.open == 0 {
            return Ok(word.bits);
        }
        Err(Fault::new(format!("{what} depends on {}", self.origin_of(word))).in_lane(lane))
    }

    /// Whether one read of the register may stand for all lanes.
    fn is_uniform(&self, reg: Fixed) -> bool;
    /// Reads a register that the task does not hold, or a vertex input that it has not written.
    fn read_register(&mut self, reg: Fixed, lane: usize) -> Faulty<Word>;
    fn write_register(&mut self, reg: Fixed, lane: usize, word: Word, atomic: bool) -> Faulty<()>;

    /// A request to memory begins. It goes on until [`Environment::wait`] for its counter.
    fn begin_burst(&mut self, _burst: Burst, _lane: usize) {}
    fn wait(&mut self, _counter: usize) {}
    /// Loads word `at` of a burst.
    fn load_word(&mut self, burst: Burst, at: usize, lane: usize) -> Faulty<Word>;
    /// Stores word `at` of a burst. A tiled store has a coverage mask.
    fn store_word(
        &mut self,
        burst: Burst,
        at: usize,
        lane: usize,
        word: Word,
        mask: Option<Word>,
    ) -> Faulty<()>;
    /// Does an atomic op on memory, and gives the old word.
    fn update_word(&mut self, op: AtomicOp, address: u64, operand: Word, lane: usize) -> Faulty<Word>;
    /// An op with no result in the lane: a mutex, a flush, feedback or an emit.
    fn signal(&mut self, instr: Instr, operands: &[Word], lane: usize);
    /// What `savmsk` writes to w0 or w1.
    fn coverage(&mut self, instr: Instr, output: usize, lane: usize) -> Word;

    /// The units that serve images and draws, where they are modelled.
    fn graphics(&mut self) -> Faulty<&mut dyn Graphics>;
}

pub trait Graphics {
    /// Reads or writes an image, as `units::sample` describes.
    fn sample(
        &mut self,
        instr: Instr,
        level: Option<Reg>,
        operands: &[Word],
        quad: &[Word],
        lane: usize,
    ) -> Texels;
    /// The varying whose coefficients start at this register.
    fn interpolate(&mut self, instr: Instr, coefficients: u32, w: u32, lane: usize) -> Word;
    fn alpha_test(&mut self, operands: &[Word], lane: usize) -> Word;
    fn write_vertex_output(&mut self, address: u32, word: Word, lane: usize);
}
