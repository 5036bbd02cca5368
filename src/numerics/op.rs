//! The pure operations, shared by the IR, the rules and the e-graph.

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::float::Wave;
use super::pack::{Conversion, Format};
use crate::choice::{Choice, choice};

/// The size of a value. A wide one is an address or a product, and takes two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Width {
    Word,
    Wide,
}

/// How an op reaches machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Must be lowered first.
    Pseudo,
    /// Is free on an operand or result that takes it, and costs a move or an add elsewhere.
    Modifier,
    Machine,
}

choice! {
    #[derive(Serialize, Deserialize)]
    pub enum Relation { Eq = 0 "eq", Ne = 1 "ne", Lt = 2 "lt", Le = 3 "le", Gt = 4 "gt", Ge = 5 "ge" }
}

impl Relation {
    /// The relation that holds with the operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            Self::Eq | Self::Ne => self,
        }
    }
}

choice! {
    /// The codes are those of the `tst` op.
    #[derive(Serialize, Deserialize)]
    pub enum TestType {
        F32 = 0 "f32", U16 = 1 "u16", S16 = 2 "s16", U8 = 3 "u8", S8 = 4 "s8", U32 = 5 "u32", S32 = 6 "s32",
    }
}

impl TestType {
    pub fn bits(self) -> u32 {
        match self {
            Self::U8 | Self::S8 => 8,
            Self::U16 | Self::S16 => 16,
            Self::F32 | Self::U32 | Self::S32 => 32,
        }
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32)
    }
}

/// A comparison. The narrow types look at the same element of both operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Compare {
    pub relation: Relation,
    pub ty: TestType,
    pub element: u8,
}

impl Compare {
    pub fn new(relation: Relation, ty: TestType) -> Self {
        Self { relation, ty, element: 0 }
    }

    pub fn mirrored(self) -> Self {
        Self { relation: self.relation.mirrored(), ..self }
    }

    /// The bits of each operand that count.
    pub fn bits_read(self) -> u32 {
        u32::MAX >> (32 - self.ty.bits()) << (u32::from(self.element) * self.ty.bits())
    }

    /// The comparison that holds exactly when this one fails. A float ordering has none, because of NaN.
    pub fn inverted(self) -> Option<Self> {
        let relation = match self.relation {
            Relation::Eq => Relation::Ne,
            Relation::Ne => Relation::Eq,
            _ if self.ty == TestType::F32 => return None,
            Relation::Lt => Relation::Ge,
            Relation::Le => Relation::Gt,
            Relation::Gt => Relation::Le,
            Relation::Ge => Relation::Lt,
        };
        Some(Self { relation, ..self })
    }
}

choice! {
    /// The codes are those of the bitwise ALU's logic unit.
    #[derive(Serialize, Deserialize)]
    pub enum Logic { Or = 0 "or", And = 1 "and", Xor = 2 "xor", Nor = 4 "nor", Nand = 5 "nand", Xnor = 6 "xnor" }
}

/// A pure operation with one result, which [`Op::eval`] computes.
///
/// Each comment gives the result for the operands a, b, c and d, and is the op's row in docs/ir.md. The low-precision
/// forms exist only where the input asks for them, and are modelled as exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Op {
    /// a with its sign bit flipped
    FNeg,
    /// a with its sign bit clear
    FAbs,
    /// a rounded down
    FFloor,
    /// a rounded up, never -0
    FCeil,
    /// -1.0 if a's sign bit is set, else 1.0 if a is above 0, else 0.0
    FSign,
    /// a clamped to 0..1, and +0 for NaN and -0
    FSat,
    /// a + b
    IAdd,
    /// a × b
    IMul,
    /// -a
    INeg,
    /// the magnitude of a
    IAbs,
    /// -1, 0 or 1, by a's sign
    ISign,
    /// a with every bit flipped
    Not,
    /// a if it is less, or greater, than b; else b. T has 32 bits.
    Min(TestType),
    /// a if it is less, or greater, than b; else b. T has 32 bits.
    Max(TestType),
    /// c bits of a from bit b, extended with zeros or with their sign
    UBitField,
    /// a, with d bits from bit c taken from the low bits of b
    InsertField,
    /// a with b's sign bit
    CopySign,

    /// a with its sign bit flipped
    ModNeg,
    /// a with its sign bit clear
    ModAbs,
    /// a rounded down
    ModFloor,
    /// a clamped to 0..1, and +0 for NaN and -0
    ModSat,
    /// -a
    ModINeg,
    /// the magnitude of a
    ModIAbs,
    /// -a
    ModNegWide,

    /// a + b, as floats
    FAdd,
    /// a × b, as floats
    FMul,
    /// a × b + c, as floats, rounded once
    FMad,
    /// a + b, as floats
    FAddLp,
    /// a × b, as floats
    FMulLp,
    /// a × b + c, as floats, rounded once
    FMadLp,
    /// 1 / a
    FRcp,
    /// 1 / √a
    FRsq,
    /// log₂ a
    FLog,
    /// log₂ a, but never -∞
    FLogCn,
    /// 2 to the power of a
    FExp,
    /// the first step in reducing the angle a
    ReduceA(Wave),
    /// the reduced angle, from the angle a and the first step b
    ReduceB(Wave),
    /// the hardware's `fsinc` of a reduced angle
    Sinc,
    /// 1 if that result must still be multiplied by a, else 0
    SincScales,
    /// the sine or cosine, from the reduced angle
    Sine,
    /// a × b + c
    IMad,
    /// the wide value with the low word a and the high word b
    Pair,
    /// that word of a
    Low,
    /// that word of a
    High,
    /// a + b
    AddWide,
    /// a + b, with b extended
    Offset { signed: bool },
    /// the full product a × b, plus c
    MadWide { signed: bool },
    /// all ones if the relation holds, else 0
    Compare(Compare),
    /// b if a is not zero, else c
    Select,
    /// the named bytes from a, and the others from b
    SelectBytes(u8),
    /// the float a as element 0, with the other elements undefined
    Pack(Conversion),
    /// an element of a as a float
    Unpack(Conversion, u8),
    /// bit by bit
    Logic(Logic),
    /// b under the ones of a, and c under its zeros
    Merge,
    /// a ones, from bit b
    Mask,
    /// a shifted or rotated by b modulo 32
    Shl,
    /// a shifted or rotated by b modulo 32
    Shr,
    /// a shifted or rotated by b modulo 32
    Sar,
    /// a shifted or rotated by b modulo 32
    Rol,
    /// c bits of a from bit b, extended with zeros or with their sign
    SBitField,
    /// the number of ones in a
    PopCount,
    /// the place of a's highest one, or -1
    TopBit,
    /// a with its bits in reverse order
    Reverse,
    /// the low halves of a and b, in the even and the odd bits
    Interleave,
}

const W: Width = Width::Word;
const D: Width = Width::Wide;

/// The ops that have no parameters, with their names.
const PLAIN: &[(Op, &str)] = &[
    (Op::FNeg, "fneg"),
    (Op::FAbs, "fabs"),
    (Op::FFloor, "ffloor"),
    (Op::FCeil, "fceil"),
    (Op::FSign, "fsign"),
    (Op::FSat, "fsat"),
    (Op::IAdd, "iadd"),
    (Op::IMul, "imul"),
    (Op::INeg, "ineg"),
    (Op::IAbs, "iabs"),
    (Op::ISign, "isign"),
    (Op::Not, "not"),
    (Op::UBitField, "ubfe"),
    (Op::InsertField, "bfi"),
    (Op::CopySign, "copysign"),
    (Op::ModNeg, ".neg"),
    (Op::ModAbs, ".abs"),
    (Op::ModFloor, ".flr"),
    (Op::ModSat, ".sat"),
    (Op::ModINeg, ".ineg"),
    (Op::ModIAbs, ".iabs"),
    (Op::ModNegWide, ".neg64"),
    (Op::FAdd, "fadd"),
    (Op::FMul, "fmul"),
    (Op::FMad, "fmad"),
    (Op::FAddLp, "fadd.lp"),
    (Op::FMulLp, "fmul.lp"),
    (Op::FMadLp, "fmad.lp"),
    (Op::FRcp, "frcp"),
    (Op::FRsq, "frsq"),
    (Op::FLog, "flog"),
    (Op::FLogCn, "flogcn"),
    (Op::FExp, "fexp"),
    (Op::Sinc, "fsinc"),
    (Op::SincScales, "fsinc.p"),
    (Op::Sine, "fsinc.mul"),
    (Op::IMad, "imad"),
    (Op::Pair, "pair"),
    (Op::Low, "low"),
    (Op::High, "high"),
    (Op::AddWide, "add64"),
    (Op::Offset { signed: false }, "offset.u"),
    (Op::Offset { signed: true }, "offset.s"),
    (Op::MadWide { signed: false }, "mad64.u"),
    (Op::MadWide { signed: true }, "mad64.s"),
    (Op::Select, "select"),
    (Op::Merge, "merge"),
    (Op::Mask, "mask"),
    (Op::Shl, "shl"),
    (Op::Shr, "shr"),
    (Op::Sar, "sar"),
    (Op::Rol, "rol"),
    (Op::SBitField, "ibfe"),
    (Op::PopCount, "popcount"),
    (Op::TopBit, "topbit"),
    (Op::Reverse, "reverse"),
    (Op::Interleave, "interleave"),
];

impl Op {
    pub const AND: Self = Self::Logic(Logic::And);
    pub const OR: Self = Self::Logic(Logic::Or);
    pub const XOR: Self = Self::Logic(Logic::Xor);

    pub fn compare(relation: Relation, ty: TestType) -> Self {
        Self::Compare(Compare::new(relation, ty))
    }

    /// Every op, with every choice of parameters.
    pub fn all() -> Vec<Self> {
        let mut ops: Vec<Self> = PLAIN.iter().map(|&(op, _)| op).collect();
        ops.extend(Wave::ALL.iter().flat_map(|&wave| [Self::ReduceA(wave), Self::ReduceB(wave)]));
        ops.extend(Logic::ALL.iter().map(|&logic| Self::Logic(logic)));
        ops.extend((1..15).map(Self::SelectBytes));
        for &ty in TestType::ALL {
            if ty.bits() == 32 {
                ops.extend([Self::Min(ty), Self::Max(ty)]);
            }
            for element in 0..(32 / ty.bits()) as u8 {
                ops.extend(
                    Relation::ALL.iter().map(|&relation| Self::Compare(Compare { relation, ty, element })),
                );
            }
        }
        for conversion in Conversion::all() {
            ops.push(Self::Pack(conversion));
            if conversion.unpacks() {
                ops.extend(
                    (0..conversion.format.elements()).map(|element| Self::Unpack(conversion, element)),
                );
            }
        }
        ops
    }

    pub fn from_name(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<FxHashMap<String, Op>> =
            LazyLock::new(|| Op::all().into_iter().map(|op| (op.to_string(), op)).collect());
        BY_NAME.get(name).copied()
    }

    pub fn role(self) -> Role {
        use Op::*;
        match self {
            FNeg | FAbs | FFloor | FCeil | FSign | FSat | IAdd | IMul | INeg | IAbs | ISign | Not
            | Min(_) | Max(_) | UBitField | InsertField | CopySign => Role::Pseudo,
            ModNeg | ModAbs | ModFloor | ModSat | ModINeg | ModIAbs | ModNegWide => Role::Modifier,
            _ => Role::Machine,
        }
    }

    pub fn operands(self) -> &'static [Width] {
        use Op::*;
        match self {
            Low | High | ModNegWide => &[D],
            AddWide => &[D, D],
            Offset { .. } => &[D, W],
            MadWide { .. } => &[W, W, D],
            InsertField => &[W; 4],
            FMad | FMadLp | IMad | Select | Merge | UBitField | SBitField => &[W; 3],
            IAdd | IMul | Min(_) | Max(_) | CopySign | FAdd | FMul | FAddLp | FMulLp | ReduceB(_) | Pair
            | Compare(_) | SelectBytes(_) | Logic(_) | Mask | Shl | Shr | Sar | Rol | Interleave => &[W; 2],
            _ => &[W],
        }
    }

    pub fn result(self) -> Width {
        match self {
            Self::Pair | Self::AddWide | Self::Offset { .. } | Self::MadWide { .. } | Self::ModNegWide => D,
            _ => W,
        }
    }

    /// Whether neither the result nor an operand is wide.
    pub fn is_on_words(self) -> bool {
        self.result() == W && !self.operands().contains(&D)
    }

    /// Whether the first two operands may be exchanged.
    pub fn commutes(self) -> bool {
        use Op::*;
        match self {
            IAdd
            | IMul
            | FAdd
            | FMul
            | FMad
            | FAddLp
            | FMulLp
            | FMadLp
            | IMad
            | AddWide
            | MadWide { .. }
            | Logic(_) => true,
            Min(ty) | Max(ty) => ty != TestType::F32,
            Compare(compare) => matches!(compare.relation, Relation::Eq | Relation::Ne),
            _ => false,
        }
    }

    pub fn is_low_precision(self) -> bool {
        matches!(self, Self::FAddLp | Self::FMulLp | Self::FMadLp)
    }

    /// Whether the result comes out of float arithmetic: never a denormal, and any NaN stands for all.
    pub fn is_float_arithmetic(self) -> bool {
        use Op::*;
        match self {
            FFloor | FCeil | FSat | ModFloor | ModSat | FAdd | FMul | FMad | FAddLp | FMulLp | FMadLp
            | FRcp | FRsq | FLog | FLogCn | FExp | Sinc | Sine => true,
            Unpack(conversion, _) => matches!(conversion.format, Format::U32 | Format::S32),
            _ => false,
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Min(ty) => write!(f, "min.{ty}"),
            Self::Max(ty) => write!(f, "max.{ty}"),
            Self::ReduceA(wave) => write!(f, "fred.{wave}.a"),
            Self::ReduceB(wave) => write!(f, "fred.{wave}.b"),
            Self::Compare(Compare { relation, ty, .. }) if ty.bits() == 32 => write!(f, "{relation}.{ty}"),
            Self::Compare(Compare { relation, ty, element }) => write!(f, "{relation}.{ty}.e{element}"),
            Self::SelectBytes(bytes) => {
                f.write_str("bytes")?;
                (0..4).filter(|byte| bytes >> byte & 1 == 1).try_for_each(|byte| write!(f, ".e{byte}"))
            }
            Self::Pack(conversion) => write!(f, "pck.{conversion}"),
            Self::Unpack(conversion, _) if conversion.format.elements() == 1 => {
                write!(f, "unpck.{conversion}")
            }
            Self::Unpack(conversion, element) => write!(f, "unpck.{conversion}.e{element}"),
            Self::Logic(logic) => logic.fmt(f),
            plain => f.write_str(PLAIN.iter().find(|(op, _)| *op == plain).ok_or(fmt::Error)?.1),
        }
    }
}
