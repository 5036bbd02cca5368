//! The instructions that stay in their block: effects, requests, and ops on whole register vectors.

use crate::isa::{AtomicOp, Bank, Field, Instr, LoadCache, Opcode, Reg};
use crate::numerics::Conversion;

/// The memory that a load or store touches, by what may write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// Nothing, while the shader runs.
    ReadOnly,
    /// This lane alone.
    Scratch,
    /// Anything.
    Global,
    /// Anything, and a read may synchronize with another lane, as an acquire does: see [`Effect::is_coherent`].
    Coherent,
}

/// An atomic update of workgroup memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SharedOp {
    Update(AtomicOp),
    CompareExchange,
}

/// Each variant gives its arguments, and after an arrow its results. All are words, except that an
/// `address` is wide. An `index` is there only if the register is indexed, and says how many registers
/// further on the one meant lies.
///
/// An [`Instr`] holds the op's modifiers and counts. Its slots, counter and destination are left at zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// `ld`: address → words.
    Load(Instr, Memory),
    /// `st`: address, words. `st.tiled`: address, words, coverage mask.
    Store(Instr, Memory),
    /// `ld.regbl` or `st.regbl`, to or from the registers that start here: address, count, index.
    /// A count of 0 means 1024.
    Transfer(Instr, Reg),
    /// `idf`, which waits until earlier stores have reached memory: address.
    Flush,
    /// address, operand → old word.
    Atomic(AtomicOp),
    /// `smp`: four words of image state, four of sampler state, [`Instr::sample_inputs`] words →
    /// [`Instr::sample_outputs`] words. The register is the first of two that hold a level for all lanes.
    Sample(Instr, Option<Reg>, Memory),
    /// `fitr` or `ditr`, with the first coefficient register of the varyings and of W: → words.
    Interpolate { instr: Instr, coefficients: u16, w: u16 },
    /// `fdsx`, `fdsy` or a fine one: value → derivative.
    Derivative(Opcode),
    /// A repeated `pck`: two to four floats → word.
    Pack(Conversion),
    /// `pck.prog`, repeated for each float: one to four floats, format → as many words.
    PackProgrammed(Instr),
    /// A repeated `unpck`, from this element on: word → two to four floats.
    Unpack(Conversion, u8),

    /// Reads a register that may change, or an indexed one: index → word.
    Read(Reg),
    /// Writes a pixel output or a shared or coefficient register: word, index.
    Write(Reg),
    /// Writes a pixel output to itself, for the sake of the overlap check.
    Touch(Reg),
    /// operand, replacement (for a compare-and-exchange only), index → old word.
    SharedAtomic(SharedOp, Reg),
    /// Writes the vertex output at this address: word.
    VertexOut(u8),

    /// `alphaf`, in the lanes where the first word is not zero: that word, then the op's s0, s1 and s2.
    AlphaFeedback,
    /// `depthf`, in the lanes where the first word is not zero: that word, depth.
    DepthFeedback,
    /// `alphatst`: the op's s0, s1 and s2 → 1 if it passes, else 0.
    AlphaTest,
    /// `savmsk`: → w0, and optionally w1.
    Coverage(Instr),
    /// word → all ones if it is not zero in any running lane, or in all of them; else 0.
    Vote { all: bool },
    /// `setl` and `savl`: word → its value in the first running lane.
    FirstLane,
    /// `emitpix`: its s0 and s2.
    EmitPixels(Instr),
    /// An op with no operands: `mutex`, `wop`, or a `uvsw.emit` before the final one.
    Signal(Instr),
}

impl Effect {
    /// Whether this is a read that other accesses to memory must not pass or overlap.
    ///
    /// Mesa deletes memory barriers and acquires. What is left of them is program order, and a wait after each
    /// request. Its newer versions make such reads go past the cache, and the older ones mark them only in NIR.
    pub fn is_coherent(self) -> bool {
        let (instr, cache, memory) = match self {
            Self::Load(instr, memory) if memory != Memory::Scratch => (instr, Field::LoadCache, memory),
            Self::Sample(instr, _, memory) if !instr.has(Field::Write) => (instr, Field::SampleCache, memory),
            _ => return false,
        };
        memory == Memory::Coherent || !instr.is(cache, LoadCache::Normal)
    }

    /// Whether the instruction does more than compute its results.
    pub fn has_side_effect(self) -> bool {
        match self {
            _ if self.is_coherent() => true,
            Self::Sample(instr, ..) => instr.has(Field::Write),
            // The overlap check of a pixel output's read is repeated by any write.
            Self::Load(..) | Self::Interpolate { .. } | Self::Derivative(_) | Self::Read(_) => false,
            Self::Pack(_) | Self::PackProgrammed(_) | Self::Unpack(..) => false,
            Self::AlphaTest | Self::Coverage(_) | Self::Vote { .. } | Self::FirstLane => false,
            _ => true,
        }
    }

    /// The bank of fixed registers that the instruction writes.
    pub fn written_bank(self) -> Option<Bank> {
        match self {
            Self::Write(reg) | Self::SharedAtomic(_, reg) => Some(reg.bank),
            Self::Transfer(instr, reg) if instr.op == Opcode::LdCounted => Some(reg.bank),
            _ => None,
        }
    }
}
