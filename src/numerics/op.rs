//! The pure operations, shared by the IR, the rules and the e-graph.

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::float::Wave;
use super::pack::{Conversion, Format};
use crate::choice::{Choice, choice};

/// The size of a value. A wide one is an address or a product, and takes two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    pub enum Logic { Or = 0 "or", And = 1 "and", Xor = 2 "xor", Nor = 4 "nor", Nand = 5 "nand", Xnor = 6 "xnor" }
}

/// A pure operation with one result. [`Op::eval`] says what each computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    FNeg,
    FAbs,
    FFloor,
    FCeil,
    FSign,
    FSat,
    IAdd,
    IMul,
    INeg,
    IAbs,
    ISign,
    Not,
    Min(TestType),
    Max(TestType),
    /// Value, offset, count.
    UBitField,
    /// Base, insert, offset, count.
    InsertField,
    /// The first operand's magnitude with the second's sign.
    CopySign,

    ModNeg,
    ModAbs,
    ModFloor,
    ModSat,
    ModINeg,
    ModIAbs,
    ModNegWide,

    FAdd,
    FMul,
    FMad,
    /// The low-precision forms exist only where the input asks for them. They are modelled as exact.
    FAddLp,
    FMulLp,
    FMadLp,
    FRcp,
    FRsq,
    FLog,
    FLogCn,
    FExp,
    ReduceA(Wave),
    /// The angle, and the result of [`Op::ReduceA`].
    ReduceB(Wave),
    Sinc,
    /// 1 where `fsinc` sets p0, else 0.
    SincScales,
    /// `fsinc` and its conditional multiply.
    Sine,
    IMad,
    /// Low word, high word.
    Pair,
    Low,
    High,
    AddWide,
    /// A wide value plus an extended word.
    Offset {
        signed: bool,
    },
    /// The full product of two words plus a wide value.
    MadWide {
        signed: bool,
    },
    /// All ones where the comparison holds, else zero.
    Compare(Compare),
    /// The second operand where the first is not zero, else the third.
    Select,
    /// The bytes named by the four-bit set from the first operand, the others from the second.
    SelectBytes(u8),
    /// Converts to element 0. The other elements are undefined.
    Pack(Conversion),
    Unpack(Conversion, u8),
    Logic(Logic),
    /// Mask, the value under its ones, the value under its zeros.
    Merge,
    /// Count, offset: that many ones, starting there.
    Mask,
    Shl,
    Shr,
    Sar,
    Rol,
    /// Value, offset, count.
    SBitField,
    PopCount,
    TopBit,
    Reverse,
    /// The low halves, the first operand's in the even bits.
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
