//! Every op: its name, the phases that can run it, its fields and its forms.

use super::Field::{self, *};
use super::Phase;
use crate::numerics::Op;

/// One row of the table.
#[derive(Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub phases: &'static [Phase],
    /// How many source slots an op of phase 0 or 1 reads, from the first of its half.
    pub sources: usize,
    /// The letter of each field in the forms.
    pub fields: &'static [(char, Field)],
    /// Pictures as `layout` reads them, shortest first. A field that a form lacks has its default.
    pub forms: &'static [&'static str],
    /// The result as a function of the sources after their float modifiers, if no field has a say in it. The
    /// simulator needs no more than this to run such an op.
    pub computes: Option<Op>,
}

const EITHER: &[Phase] = &[Phase::Zero, Phase::One];
const ZERO: &[Phase] = &[Phase::Zero];
const BACKEND: &[Phase] = &[Phase::Backend];
const CONTROL: &[Phase] = &[Phase::Control];

const NONE: &[(char, Field)] = &[];
const ADD_MUL: &[(char, Field)] =
    &[('p', LowPrecision), ('s', Saturate), ('n', NegA), ('a', AbsA), ('f', FloorA), ('b', AbsB)];
const MAD: &[(char, Field)] = &[
    ('p', LowPrecision),
    ('s', Saturate),
    ('n', NegA),
    ('a', AbsA),
    ('m', NegB),
    ('b', AbsB),
    ('o', NegC),
    ('c', AbsC),
    ('f', FloorC),
];
const SINGLE: &[(char, Field)] = &[('n', NegA), ('a', AbsA)];
const INTEGER: &[(char, Field)] = &[
    ('s', Signed),
    ('i', CarryIn),
    ('n', NegA),
    ('a', AbsA),
    ('m', NegB),
    ('b', AbsB),
    ('o', NegC),
    ('c', AbsC),
];
const VERTEX_OUT: &[(char, Field)] = &[('w', From), ('a', Address)];
const VERTEX_OUT_BY_REGISTER: &[(char, Field)] = &[('w', From), ('a', AddressSlot)];
const STREAM: &[(char, Field)] = &[('s', Stream)];
const STORE: &[(char, Field)] =
    &[('d', Counter), ('a', AddressSlot), ('n', Count), ('c', StoreCache), ('v', DataSlot), ('z', Size)];
const TILED_STORE: &[(char, Field)] = &[
    ('d', Counter),
    ('a', AddressSlot),
    ('n', Count),
    ('c', StoreCache),
    ('v', DataSlot),
    ('z', Size),
    ('m', MaskSlot),
];
const SAMPLE: &[(char, Field)] = &[
    ('x', Dimension),
    ('f', Normalize),
    ('l', LodMode),
    ('p', PerLaneLod),
    ('j', Project),
    ('r', SampleData),
    ('t', TexelCoordinates),
    ('s', SampleNumber),
    ('o', TexelOffset),
    ('a', AddressOverride),
    ('h', Half),
    ('e', Swap),
    ('c', SampleCache),
    ('w', Write),
    ('i', Integer),
    ('y', Array),
    ('n', Channels),
    ('d', Counter),
];
const MASK_OP: &[(char, Field)] = &[('c', When), ('k', Adjust)];

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

macro_rules! ops {
    ($($(#[$meta:meta])* $op:ident $name:literal $phases:expr, $sources:literal, $fields:expr, $forms:expr $(=> $computes:expr)?;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum Opcode { $($(#[$meta])* $op),+ }

        impl Opcode {
            pub const ALL: &'static [Self] = &[$(Self::$op),+];

            pub fn info(self) -> &'static OpInfo {
                const TABLE: &[OpInfo] = &[$(OpInfo {
                    name: $name, phases: $phases, sources: $sources, fields: $fields, forms: &$forms,
                    computes: optional!($($computes)?),
                }),+];
                &TABLE[self as usize]
            }
        }
    };
}

ops! {
    Fadd "fadd" EITHER, 2, ADD_MUL, ["00psnabf"];
    Fmul "fmul" EITHER, 2, ADD_MUL, ["01psnabf"];
    Fmad "fmad" EITHER, 3, MAD, ["1100naos", "1101naos 000pbmfc"];
    Mbyp "mbyp" EITHER, 1, SINGLE, ["10000111", "10010111 000000na"];
    Fdsx "fdsx" EITHER, 1, SINGLE, ["10001000", "10011000 000000na"];
    Fdsy "fdsy" EITHER, 1, SINGLE, ["10001001", "10011001 000000na"];
    FdsxFine "fdsxf" EITHER, 1, SINGLE, ["10001010", "10011010 000000na"];
    FdsyFine "fdsyf" EITHER, 1, SINGLE, ["10001011", "10011011 000000na"];

    Frcp "frcp" ZERO, 1, SINGLE, ["10000000", "10010000 000000na"] => Op::FRcp;
    Frsq "frsq" ZERO, 1, SINGLE, ["10000001", "10010001 000000na"] => Op::FRsq;
    Flog "flog" ZERO, 1, SINGLE, ["10000010", "10010010 000000na"] => Op::FLog;
    Fexp "fexp" ZERO, 1, SINGLE, ["10000011", "10010011 000000na"] => Op::FExp;
    Flogcn "flogcn" ZERO, 1, SINGLE, ["10000101", "10010101 000000na"] => Op::FLogCn;
    Gamma "gamma" ZERO, 1, &[('e', Expand), ('n', NegA), ('a', AbsA)], ["10000110", "10010110 00000ena"];
    Fsinc "fsinc" ZERO, 1, NONE, ["10001110"];
    Farctanc "farctanc" ZERO, 1, NONE, ["10001111"];
    Fred "fred" ZERO, 1, &[('w', Wave), ('p', Part), ('i', Iteration), ('e', WritesP0), ('n', NegA), ('a', AbsA)],
        ["10011101 piiiwena"];

    Unpck "unpck" ZERO, 1, &[('f', Format), ('s', Scale), ('e', Element)], ["10011100 eesfffff"];
    Add64_32 "add64_32" ZERO, 3, INTEGER, ["1110so00", "1111so00 0imn0abc"];
    /// The addend's high word comes through `is0`.
    Add64 "add64" ZERO, 3, INTEGER, ["1110so01", "1111so01 0imn0abc"];
    Imadd32 "imadd32" ZERO, 3, INTEGER, ["1110so10", "1111so10 0imn0abc"];
    /// The addend's high word comes through `is0`.
    Imadd64 "imadd64" ZERO, 3, INTEGER, ["1110so11", "1111so11 0imn0abc"];

    Pck "pck" &[Phase::Pack], 0, &[('f', Format), ('s', Scale), ('z', TowardZero), ('p', Programmable)],
        ["10011100 pzsfffff"];
    Tst "tst" &[Phase::Test], 0, &[('o', Test), ('t', Type), ('e', Element), ('p', WritesP0), ('x', EndsPhase2)],
        ["1110ooop", "1111ooop tttxee0o"];
    Movc "movc" &[Phase::Move], 0,
        &[('a', MoveW0), ('b', MoveW1), ('m', ByteMask), ('u', Unconditional), ('x', EndsPhase2)],
        ["1100bbaa", "1101bbaa 00mmmmux"];

    UvswWrite "uvsw.write" BACKEND, 0, VERTEX_OUT, ["000w1000 aaaaaaaa"];
    UvswWriteAt "uvsw.writeat" BACKEND, 0, VERTEX_OUT_BY_REGISTER, ["000w0000 00000aaa"];
    UvswWriteEnd "uvsw.write.emit.endtask" BACKEND, 0, VERTEX_OUT, ["000w1110 aaaaaaaa"];
    UvswWriteAtEnd "uvsw.writeat.emit.endtask" BACKEND, 0, VERTEX_OUT_BY_REGISTER, ["000w0110 00000aaa"];
    UvswEmit "uvsw.emit" BACKEND, 0, STREAM, ["00000001", "00001001 000000ss"];
    UvswCut "uvsw.cut" BACKEND, 0, STREAM, ["00000010", "00001010 000000ss"];
    UvswEmitCut "uvsw.emit.cut" BACKEND, 0, STREAM, ["00000011", "00001011 000000ss"];
    UvswEndTask "uvsw.endtask" BACKEND, 0, NONE, ["00000100"];
    UvswEmitEnd "uvsw.emit.endtask" BACKEND, 0, NONE, ["00000101"];
    Savmsk "savmsk" BACKEND, 0, &[('k', MaskKind)], ["00100kkk"];
    Movmsk "movmsk" BACKEND, 0, NONE, ["00110001"];
    Setl "setl" BACKEND, 0, &[('w', From)], ["0110000w"];
    Depthf "depthf" BACKEND, 0, NONE, ["10000000"];
    /// `alphaf`, or without feedback `alphatst`. It reads s0, s1 and s2, and uses counter 0.
    Alpha "alphaf" BACKEND, 0, &[('p', WritesP0), ('n', NoFeedback)], ["10000p1n"];
    Fitr "fitr" BACKEND, 0, &[('l', Location), ('p', Perspective), ('s', Saturate), ('n', Count), ('d', Counter)],
        ["101pd0ll 000snnnn"];
    Emitpix "emitpix" BACKEND, 0, &[('f', FreePartition)], ["110000f0"];
    Idf "idf" BACKEND, 0, &[('d', Counter), ('a', AddressSlot)], ["1110d000 00000aaa"];
    Ld "ld" BACKEND, 0, &[('d', Counter), ('a', AddressSlot), ('n', Count), ('c', LoadCache)],
        ["1111d001 aaannncc 0000000n"];
    LdCounted "ld.regbl" BACKEND, 0, &[('d', Counter), ('a', AddressSlot), ('n', CountSlot), ('c', LoadCache)],
        ["1110d001 aaannncc"];
    St "st" BACKEND, 0, STORE, ["1111d010 aaannncc 0vvvzz0n"];
    StTiled "st.tiled" BACKEND, 0, TILED_STORE, ["1111d010 aaannncc 1vvvzz0n 00000mmm"];
    StCounted "st.regbl" BACKEND, 0,
        &[('d', Counter), ('a', AddressSlot), ('n', CountSlot), ('c', StoreCache), ('v', DataSlot), ('z', Size)],
        ["1110d010 aaannncc 0vvvzz00"];
    Smp "smp" BACKEND, 0, SAMPLE, [
        "111fd100 0xx0nnll",
        "111fd100 0xx1nnll pjrrtsoa",
        "111fd100 1xx1nnll pjrrtsoa 000heccw",
        "111fd100 1xx1nnll pjrrtsoa 100heccw 000000iy",
    ];
    /// The address and the operand are three registers from `addr`, and the old value goes to `data`.
    Atomic "atomic" BACKEND, 0, &[('o', Field::Atomic), ('d', Counter), ('a', AddressSlot), ('v', DataSlot)],
        ["1110d101 oooo0aaa 00000vvv"];

    /// Bitwise phase 0, with s1 or a field mask in ft1.
    Bits "bits" &[Phase::Mask], 0,
        &[('m', MakeMask), ('s', Shift1), ('c', CountOp), ('f', CountShifted), ('x', Spare)], ["xfc0sscm"];
    /// Bitwise phase 0, with an immediate in ft1.
    BitsImmediate "bits.imm" &[Phase::Mask], 0,
        &[('i', Immediate), ('s', Shift1), ('c', CountOp), ('f', CountShifted), ('x', Spare)],
        ["xfc1ssc0 iiiiiiii iiiiiiii", "xfc1ssc1 iiiiiiii iiiiiiii iiiiiiii iiiiiiii"];
    Logical "logical" &[Phase::Logic], 0, &[('o', Logic), ('a', MaskA), ('b', MaskB)], ["01b0aooo"];
    Shift "shift" &[Phase::Shift], 0, &[('s', Shift2), ('p', WritesP0), ('t', TestCount), ('n', TestNonZero)],
        ["00ptnsss"];

    // A control op's first byte is also the last of its group's header.
    Br "br" CONTROL, 0, &[('k', Branch), ('l', Link), ('a', Absolute), ('o', Offset)],
        ["0110000- 000lkka0 ooooooo0 oooooooo oooooooo oooooooo"];
    Lapc "lapc" CONTROL, 0, NONE, ["0110001-"];
    Savl "savl" CONTROL, 0, NONE, ["0110010-"];
    Cndst "cndst" CONTROL, 0, MASK_OP, ["0110011- 0kkcc000"];
    Cndef "cndef" CONTROL, 0, MASK_OP, ["0110011- 0kkcc001"];
    Cndsm "cndsm" CONTROL, 0, MASK_OP, ["0110011- 0kkcc010"];
    Cndlt "cndlt" CONTROL, 0, MASK_OP, ["0110011- 0kkcc011"];
    Cndend "cndend" CONTROL, 0, MASK_OP, ["0110011- 0kkcc100"];
    Wop "wop" CONTROL, 0, NONE, ["0110100-"];
    Wdf "wdf" CONTROL, 0, &[('d', Counter)], ["d110101-"];
    Mutex "mutex" CONTROL, 0, &[('o', Field::Mutex), ('i', MutexId)], ["0110110- oo00iiii"];
    /// The one control op that can end a shader.
    Nop "nop" CONTROL, 0, NONE, ["-110111- 00000000"];
    Sbo "sbo" CONTROL, 0, &[('s', SharedBase), ('a', Address)], ["0111011- aaaaaaas 0000000a"];
    Ditr "ditr" CONTROL, 0,
        &[('l', Location), ('p', Perspective), ('s', Saturate), ('h', Half), ('e', Scheduling), ('t', Dest),
          ('c', Coefficients), ('w', WCoefficients), ('x', CoefficientIndex), ('y', WCoefficientIndex),
          ('n', Count), ('d', Counter)],
        ["0111100- tttttttt ccccccpp wwwwwwll nnnnxxyy 0h00eeds"];
}

impl Opcode {
    /// Whether the op takes the whole main ALU, and writes w0 directly.
    pub fn is_complex(self) -> bool {
        use Opcode::*;
        matches!(self, Frcp | Frsq | Flog | Fexp | Flogcn | Gamma | Fsinc | Farctanc | Fred)
    }

    /// Whether the op is a 32- or 64-bit integer one, beside which fte carries no source.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Add64_32 | Self::Add64 | Self::Imadd32 | Self::Imadd64)
    }

    pub fn is_derivative(self) -> bool {
        matches!(self, Self::Fdsx | Self::Fdsy | Self::FdsxFine | Self::FdsyFine)
    }

    /// Whether the op reads and writes the execution mask's counter.
    pub fn is_mask_op(self) -> bool {
        matches!(self, Self::Cndst | Self::Cndef | Self::Cndsm | Self::Cndlt | Self::Cndend)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::St | Self::StTiled | Self::StCounted)
    }

    /// Whether the op goes on until a `wdf` on its counter.
    pub fn is_request(self) -> bool {
        matches!(self, Self::Depthf | Self::Alpha | Self::Fitr | Self::Ditr)
            || matches!(self, Self::Idf | Self::Ld | Self::LdCounted | Self::Smp | Self::Atomic)
            || self.is_store()
    }
}
