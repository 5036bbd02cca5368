//! The fields of ops: their names, their values' names, and how a value becomes bits.

use crate::choice::{Choice, choice};
use crate::numerics::{Format, TestType, Wave};

use super::Bus;

choice! {
    pub enum TestOp {
        Zero = 0 "z", AboveZero = 1 "gz", NotBelowZero = 2 "gez", Carry = 3 "c",
        Eq = 4 "e", Gt = 5 "g", Ge = 6 "ge", Ne = 7 "ne", Lt = 8 "l", Le = 9 "le",
    }
}
choice! { pub enum ReducePart { A = 0 "a", B = 1 "b" } }
choice! { pub enum Slot { S0 = 0 "s0", S1 = 1 "s1", S2 = 2 "s2", S3 = 3 "s3", S4 = 4 "s4", S5 = 5 "s5" } }
choice! { pub enum Output { W0 = 0 "w0", W1 = 1 "w1" } }
choice! { pub enum LoadCache { Normal = 0 "normal", Bypass = 1 "bypass", LineFill = 2 "forcelinefill" } }
choice! {
    pub enum StoreCache { Through = 0 "writethrough", Back = 1 "writeback", LazyBack = 2 "lazywriteback" }
}
choice! { pub enum DataSize { Byte = 0 "b8", Half = 1 "b16", Word = 2 "b32" } }
choice! { pub enum Dimension { One = 1 "1d", Two = 2 "2d", Three = 3 "3d" } }
choice! {
    pub enum LodMode { Implicit = 0 "implicit", Bias = 1 "bias", Replace = 2 "replace", Gradients = 3 "gradients" }
}
choice! {
    /// What a sample returns.
    pub enum SampleData { Filtered = 0 "filtered", Raw = 1 "rawdata", Coefficients = 2 "coeffs", Both = 3 "both" }
}
choice! { pub enum Location { Pixel = 0 "pixel", Sample = 1 "sample", Centroid = 2 "centroid" } }
choice! {
    pub enum Perspective { None = 0 "linear", Multiply = 1 "persp", Store = 2 "persp_store", Stored = 3 "persp_stored" }
}
choice! { pub enum Scheduling { None = 0 "nosched", Swap = 1 "schedswap", Wait = 2 "schedwdf" } }
choice! {
    pub enum AtomicOp {
        Add = 0 "add", Sub = 1 "sub", Exchange = 2 "xchg", UMin = 4 "umin", SMin = 5 "imin", UMax = 6 "umax",
        SMax = 7 "imax", And = 8 "and", Or = 9 "or", Xor = 10 "xor",
    }
}
choice! {
    pub enum MaskKind { Valid = 0 "vm", Coverage = 1 "icm", Outer = 2 "icmoc", Inner = 3 "icmi", Centroid = 4 "caxy" }
}
choice! { pub enum CountOp { Population = 0 "cbs", Bypass = 1 "nocount", TopBit = 2 "ftb" } }
choice! { pub enum Shift1 { Bypass = 0 "noshift", Interleave = 1 "shfl", Reverse = 2 "rev", Left = 3 "lsl" } }
choice! {
    pub enum LogicOp {
        Or = 0 "or", And = 1 "and", Xor = 2 "xor", Nor = 4 "nor", Nand = 5 "nand", Xnor = 6 "xnor", Bypass = 7 "byp",
    }
}
choice! {
    pub enum Shift2 {
        Left = 0 "lsl", Right = 1 "shr", Rotate = 2 "rol", CopyP0 = 3 "cps", SignAt31 = 4 "asr_twb",
        SignAt15 = 5 "asr_pwb", SignAtMask = 6 "asr_mtb", SignAtCount = 7 "asr_ftb",
    }
}
choice! { pub enum BranchKind { Plain = 0 "plain", NoneEnabled = 1 "allinst", AnyEnabled = 2 "anyinst" } }
choice! {
    /// The condition of a mask op.
    pub enum MaskCondition { Always = 0 "always", P0 = 1 "p0", Never = 2 "never", NotP0 = 3 "notp0" }
}
choice! {
    pub enum MutexOp { Release = 0 "release", Sleep = 1 "sleep", Wake = 2 "wakeup", Lock = 3 "lock" }
}

/// The values that a field takes.
#[derive(Clone, Copy, Debug)]
pub enum Values {
    Flag,
    Named(&'static [(u32, &'static str)]),
    Number,
    /// 1..=16, with 16 stored as 0.
    Count16,
    /// 1..=4, stored less one.
    Count4,
    /// A multiple of this, stored as the quotient.
    Multiple(u32),
}

impl Values {
    #[inline]
    pub(super) fn store(self, value: u32) -> Option<u32> {
        match self {
            Self::Flag | Self::Number => Some(value),
            Self::Named(names) => names.iter().any(|&(code, _)| code == value).then_some(value),
            Self::Count16 => (1..=16).contains(&value).then_some(value % 16),
            Self::Count4 => value.checked_sub(1),
            Self::Multiple(step) => value.is_multiple_of(step).then_some(value / step),
        }
    }

    #[inline]
    pub(super) fn load(self, bits: u32) -> u32 {
        match self {
            Self::Count16 if bits == 0 => 16,
            Self::Count4 => bits + 1,
            Self::Multiple(step) => bits * step,
            _ => bits,
        }
    }
}

macro_rules! fields {
    ($($(#[$meta:meta])* $field:ident $name:literal $values:expr;)+) => {
        /// A modifier or an immediate operand. Operands A, B and C are an op's first, second and third.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Field { $($(#[$meta])* $field),+ }

        impl Field {
            pub const ALL: &'static [Self] = &[$(Self::$field),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$field => $name),+ }
            }

            #[inline(always)]
            pub fn values(self) -> Values {
                use Values::*;
                match self { $(Self::$field => $values),+ }
            }
        }
    };
}

fields! {
    NegA "a.neg" Flag; AbsA "a.abs" Flag; FloorA "a.flr" Flag;
    NegB "b.neg" Flag; AbsB "b.abs" Flag;
    NegC "c.neg" Flag; AbsC "c.abs" Flag; FloorC "c.flr" Flag;
    Saturate "sat" Flag;
    LowPrecision "lp" Flag;
    Signed "s" Flag;
    /// Adds p0.
    CarryIn "cin" Flag;
    WritesP0 "pwen" Flag;
    Part "part" Named(ReducePart::NAMES);
    Iteration "iter" Number;
    Wave "wave" Named(Wave::NAMES);
    Expand "expand" Flag;
    Format "format" Named(Format::NAMES);
    /// For `unpck` of a 32-bit format, this means rounding toward zero.
    Scale "scale" Flag;
    TowardZero "roundzero" Flag;
    /// The format comes from fte.
    Programmable "prog" Flag;
    Element "elem" Number;
    Test "test" Named(TestOp::NAMES);
    Type "type" Named(TestType::NAMES);
    /// No further op of phase 2 follows.
    EndsPhase2 "p2end" Flag;
    MoveW0 "movw0" Named(Bus::NAMES);
    MoveW1 "movw1" Named(Bus::NAMES);
    ByteMask "bytes" Number;
    Unconditional "always" Flag;

    Counter "drc" Number;
    From "from" Named(Output::NAMES);
    Address "address" Number;
    Stream "stream" Number;
    AddressSlot "addr" Named(Slot::NAMES);
    DataSlot "data" Named(Slot::NAMES);
    CountSlot "countreg" Named(Slot::NAMES);
    MaskSlot "mask" Named(Slot::NAMES);
    Count "count" Count16;
    LoadCache "cache" Named(LoadCache::NAMES);
    StoreCache "cache" Named(StoreCache::NAMES);
    Size "size" Named(DataSize::NAMES);
    Atomic "op" Named(AtomicOp::NAMES);
    MaskKind "kind" Named(MaskKind::NAMES);
    NoFeedback "nofeedback" Flag;
    FreePartition "freep" Flag;
    Location "location" Named(Location::NAMES);
    Perspective "perspective" Named(Perspective::NAMES);
    Dimension "dim" Named(Dimension::NAMES);
    Channels "channels" Count4;
    LodMode "lod" Named(LodMode::NAMES);
    SampleData "returns" Named(SampleData::NAMES);
    /// A [`LoadCache`] for a read, a [`StoreCache`] for a write.
    SampleCache "cache" Number;
    Normalize "fcnorm" Flag;
    PerLaneLod "pplod" Flag;
    Project "proj" Flag;
    TexelCoordinates "nncoords" Flag;
    SampleNumber "sno" Flag;
    TexelOffset "soo" Flag;
    AddressOverride "tao" Flag;
    Half "f16" Flag;
    Swap "schedswap" Flag;
    Write "wrt" Flag;
    Integer "integer" Flag;
    Array "array" Flag;

    /// Set by the vendor's compiler and clear in Mesa, with no known effect.
    Spare "spare" Flag;
    CountShifted "countft2" Flag;
    CountOp "count" Named(CountOp::NAMES);
    Shift1 "shift" Named(Shift1::NAMES);
    MakeMask "msk" Flag;
    Immediate "imm" Number;
    MaskA "mska" Flag;
    MaskB "mskb" Flag;
    Logic "op" Named(LogicOp::NAMES);
    TestCount "testft3" Flag;
    TestNonZero "nz" Flag;
    Shift2 "shift" Named(Shift2::NAMES);

    Link "link" Flag;
    Branch "when" Named(BranchKind::NAMES);
    Absolute "abs" Flag;
    /// Bytes from the start of the branch's own group, in two's complement.
    Offset "offset" Multiple(2);
    Adjust "adjust" Number;
    When "when" Named(MaskCondition::NAMES);
    Mutex "op" Named(MutexOp::NAMES);
    MutexId "id" Number;
    Dest "dest" Number;
    Coefficients "coeff" Multiple(4);
    WCoefficients "wcoeff" Multiple(4);
    /// 0 for none, or one more than the number of an index register.
    CoefficientIndex "coeffidx" Number;
    WCoefficientIndex "wcoeffidx" Number;
    Scheduling "sched" Named(Scheduling::NAMES);
    SharedBase "shared" Flag;
}
