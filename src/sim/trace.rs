//! What each lane did that can be seen from outside it.

use std::fmt;

use super::ordering::Accesses;
use super::word::Word;
use crate::ir::Memory;
use crate::isa::{Bank, Field, Instr, Opcode};

/// Within a lane, the events of one place keep their order. Those of different places need not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// Mutexes, atomics, feedback, flushes and emits.
    Signals,
    Workgroup,
    Images,
    Memory(u64),
    Register(Bank, u32),
    VertexOutput(u32),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signals => f.write_str("the sequence of mutexes, atomics, feedback and emits"),
            Self::Workgroup => f.write_str("workgroup memory"),
            Self::Images => f.write_str("the sequence of image writes"),
            Self::Memory(address) => write!(f, "memory at {address:#x}"),
            Self::Register(bank, number) => write!(f, "{bank}{number}"),
            Self::VertexOutput(address) => write!(f, "vertex output {address}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Write,
    WriteWorkgroup {
        number: u32,
        atomic: bool,
    },
    /// An op with several operands makes one event for each.
    Op(Instr),
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write => f.write_str("a write"),
            Self::WriteWorkgroup { number, atomic: false } => write!(f, "a write to cf{number}"),
            Self::WriteWorkgroup { number, atomic: true } => write!(f, "an atomic update of cf{number}"),
            Self::Op(instr) => write!(f, "`{instr:?}`"),
        }
    }
}

/// The op without the fields that a compiler may choose.
fn modifiers(instr: Instr) -> Instr {
    use Field::{
        AddressSlot, CoefficientIndex, Coefficients, Count, CountSlot, Counter, DataSlot, Dest, MaskSlot,
        WCoefficientIndex, WCoefficients, WritesP0,
    };
    let fields = instr.op.info().fields.iter();
    fields.fold(instr, |instr, &(_, field)| match field {
        // A count of 16 is stored as zero.
        Count => instr.with(field, 16_u32),
        AddressSlot | DataSlot | MaskSlot | CountSlot | Counter | WritesP0 => instr.with(field, 0_u32),
        Dest | Coefficients | WCoefficients | CoefficientIndex | WCoefficientIndex => {
            instr.with(field, 0_u32)
        }
        _ => instr,
    })
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub lane: usize,
    pub place: Place,
    pub action: Action,
    pub value: Word,
    /// How many signals that this event may not pass came before it in the lane.
    pub epoch: u32,
    /// The IR's line, or the binary's group.
    pub site: u32,
}

/// A read of one word of memory or workgroup memory.
#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub lane: usize,
    pub place: Place,
    pub cache: u32,
    /// Whether the word is the first or the last of its burst.
    pub is_outer: bool,
    /// Only the IR knows this.
    pub memory: Option<Memory>,
    pub epoch: u32,
    pub site: u32,
}

/// How many signals of each kind a lane has given.
#[derive(Clone, Copy, Default)]
struct Clock {
    /// Mutexes, atomics and flushes.
    synchronizations: u32,
    /// Feedback, `wop` and `emitpix`.
    pixel_signals: u32,
    emits: u32,
    workgroup_writes: u32,
}

#[derive(Default)]
pub struct Trace {
    pub events: Vec<Event>,
    pub reads: Vec<Read>,
    pub accesses: Accesses,
    clocks: Vec<Clock>,
    /// Where the task that is running stands.
    pub site: u32,
    /// The op that was recorded last, and its [`modifiers`], which the next lane will want too.
    latest: Option<(Instr, Instr)>,
}

impl Trace {
    /// Makes room for a trace as long as `other`.
    pub fn reserve_like(&mut self, other: &Self) {
        self.events.reserve(other.events.len());
        self.reads.reserve(other.reads.len());
    }

    pub fn modifiers(&mut self, instr: Instr) -> Instr {
        match self.latest {
            Some((latest, known)) if latest == instr => known,
            _ => self.latest.insert((instr, modifiers(instr))).1,
        }
    }

    fn clock(&mut self, lane: usize) -> &mut Clock {
        if self.clocks.len() <= lane {
            self.clocks.resize(lane + 1, Clock::default());
        }
        &mut self.clocks[lane]
    }

    pub fn record(&mut self, lane: usize, place: Place, action: Action, value: Word) {
        let clock = self.clock(lane);
        let epoch = match place {
            Place::Signals => 0,
            Place::Register(Bank::PixelOut, _) => clock.pixel_signals,
            Place::VertexOutput(_) => clock.emits,
            _ => clock.synchronizations + clock.pixel_signals,
        };
        clock.workgroup_writes += u32::from(place == Place::Workgroup);
        self.events.push(Event { lane, place, action, value, epoch, site: self.site });
    }

    pub fn signal(&mut self, lane: usize, instr: Instr, operands: &[Word]) {
        let action = Action::Op(self.modifiers(instr));
        for &operand in if operands.is_empty() { &[Word { bits: 0, open: 0, origin: 0 }] } else { operands } {
            self.record(lane, Place::Signals, action, operand);
        }
        let clock = self.clock(lane);
        match instr.op {
            Opcode::Mutex | Opcode::Atomic | Opcode::Idf => clock.synchronizations += 1,
            Opcode::Alpha | Opcode::Depthf | Opcode::Wop | Opcode::Emitpix => clock.pixel_signals += 1,
            _ => clock.emits += 1,
        }
    }

    pub fn read(&mut self, lane: usize, place: Place, cache: u32, is_outer: bool, memory: Option<Memory>) {
        let clock = self.clock(lane);
        let writes = if matches!(place, Place::Memory(_)) { 0 } else { clock.workgroup_writes };
        let epoch = clock.synchronizations + writes;
        self.reads.push(Read { lane, place, cache, is_outer, memory, epoch, site: self.site });
    }
}
