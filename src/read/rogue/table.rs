//! The ops, operands, modifiers and register classes that Mesa 23.2's `rogue_info.c` defines.

use crate::isa::Bank;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Ssa,
    Bank(Bank),
    VertexOut,
}

/// Each class's prefix, and how many registers it has.
pub const CLASSES: &[(&str, Class, u32)] = &[
    ("R", Class::Ssa, u32::MAX),
    ("r", Class::Bank(Bank::Temp), 248),
    ("cf", Class::Bank(Bank::Coeff), 4096),
    ("sh", Class::Bank(Bank::Shared), 4096),
    ("sr", Class::Bank(Bank::Special), 240),
    ("i", Class::Bank(Bank::Internal), 8),
    ("sc", Class::Bank(Bank::Const), 240),
    ("po", Class::Bank(Bank::PixelOut), 8),
    ("vi", Class::Bank(Bank::VertexIn), 248),
    ("vo", Class::VertexOut, 256),
];

/// The names of the "io" operands, apart from `p0` and `_`.
pub const BUSES: &[&str] = &[
    "s0", "s1", "s2", "s3", "s4", "s5", "w0", "w1", "is0", "is1", "is2", "is3", "is4/w0", "is5/w1", "ft0",
    "ft1", "ft2", "fte", "ft3", "ft4", "ft5", "ftt",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Register,
    Array,
    /// `rogue_info.c` has both immediates and plain values, which read alike.
    Number,
    Io,
    Counter,
    Label,
}

impl Form {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Register => "a register",
            Self::Array => "a register array",
            Self::Number => "a number",
            Self::Io => "an io",
            Self::Counter => "a counter",
            Self::Label => "a block's name",
        }
    }
}

/// How many registers an operand has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Exactly(usize),
    /// One for each repeat.
    Repeated,
    /// As many as the op's count or modifiers need, or more.
    Open,
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub name: &'static str,
    pub forms: &'static [Form],
    pub size: Size,
    pub modifiers: &'static [&'static str],
}

impl Slot {
    const fn sized(self, size: Size) -> Self {
        Self { size, ..self }
    }

    const fn with(self, modifiers: &'static [&'static str]) -> Self {
        Self { modifiers, ..self }
    }
}

const fn slot(name: &'static str, forms: &'static [Form]) -> Slot {
    Slot { name, forms, size: Size::Exactly(1), modifiers: &[] }
}

const fn array(name: &'static str, registers: usize) -> Slot {
    slot(name, ARRAY).sized(Size::Exactly(registers))
}

pub struct Row {
    /// The tag that a dump prints before the op.
    pub unit: &'static str,
    pub name: &'static str,
    pub modifiers: &'static [&'static [&'static str]],
    pub destinations: &'static [Slot],
    pub sources: &'static [Slot],
}

impl Row {
    pub fn slots(&self) -> impl Iterator<Item = &'static Slot> + Clone + use<> {
        self.destinations.iter().chain(self.sources)
    }

    pub fn all_modifiers(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.modifiers.iter().flat_map(|list| list.iter().copied())
    }

    pub fn usage(&self) -> String {
        let operands: Vec<&str> = self.slots().map(|slot| slot.name).collect();
        format!("{} {}", self.name, operands.join(", ")).trim_end().to_owned()
    }
}

const REG: &[Form] = &[Form::Register];
const ARRAY: &[Form] = &[Form::Array];
const REGS: &[Form] = &[Form::Register, Form::Array];
const REGS_IO: &[Form] = &[Form::Register, Form::Array, Form::Io];
const REGS_NUMBER: &[Form] = &[Form::Register, Form::Array, Form::Number];
const ANY: &[Form] = &[Form::Register, Form::Array, Form::Io, Form::Number];
const REG_IO: &[Form] = &[Form::Register, Form::Io];
const IO: &[Form] = &[Form::Io];
const NUMBER: &[Form] = &[Form::Number];

const ABS: &[&str] = &["abs"];
const SIGN: &[&str] = &["abs", "neg"];
const FLOOR_SIGN: &[&str] = &["flr", "abs", "neg"];
pub const ELEMENTS: &[&str] = &["e0", "e1", "e2", "e3"];

const ARITHMETIC: &[&str] = &["lp", "sat"];
const TESTS: &[&str] = &["z", "gz", "gez", "c", "e", "g", "ge", "ne", "l", "le"];
const TYPES: &[&str] = &["f32", "u16", "s16", "u8", "s8", "u32", "s32"];
const LANES: &[&str] = &["allinst", "anyinst"];
const LEVELS: &[&str] = &["bias", "replace", "gradient"];
const RETURNS: &[&str] = &["data", "info", "both"];
const CACHES: &[&str] = &["bypass", "forcelinefill", "writethrough", "writeback", "lazywriteback"];
const SYSTEM_CACHES: &[&str] = &["slcbypass", "slcwriteback", "slcwritethrough", "slcnoalloc"];
const SAMPLE_FLAGS: &[&str] = &[
    "proj",
    "fcnorm",
    "nncoords",
    "pplod",
    "tao",
    "soo",
    "sno",
    "wrt",
    "array",
    "integer",
    "schedswap",
    "f16",
];
const SAMPLE: &[&[&str]] = &[SAMPLE_FLAGS, LEVELS, RETURNS, CACHES, SYSTEM_CACHES];

/// The modifiers of each of these lists exclude one another.
pub const EXCLUSIVE: &[&[&str]] = &[TESTS, TYPES, LANES, LEVELS, RETURNS, CACHES, SYSTEM_CACHES];
/// Each of these modifiers needs one from its list.
pub const REQUIRED: &[(&str, &[&str])] = &[("pplod", &["bias", "replace"])];

const D: Slot = slot("d", REG);
const A: Slot = slot("a", REG);
const B: Slot = slot("b", REG);
const MOVED: [Slot; 2] = [slot("d", REGS), slot("a", REGS)];
const DRC: Slot = slot("drc", &[Form::Counter]);
const ADDRESS: Slot = array("address", 2);
const COUNT: Slot = slot("count", NUMBER);
const RESULTS: Slot = slot("d", REGS).sized(Size::Open);
const SAMPLE_SOURCES: &[Slot] = &[
    DRC,
    array("image", 4),
    slot("data", REGS).sized(Size::Open),
    array("sampler", 4),
    slot("level", &[Form::Array, Form::Io]).sized(Size::Exactly(2)),
    slot("channels", NUMBER),
];

macro_rules! rows {
    ($($unit:ident $name:literal $modifiers:expr, $destinations:expr, $sources:expr;)+) => {
        pub const ROWS: &[Row] = &[$(Row {
            unit: stringify!($unit),
            name: $name,
            modifiers: &$modifiers,
            destinations: &$destinations,
            sources: &$sources,
        }),+];
    };
}

rows! {
    alu "mbyp" [], [slot("d", REGS_IO)], [slot("a", REGS).with(SIGN)];
    // `rogue_info.c` gives no operand kinds for fadd and the float pseudo-ops. They take those of their kin.
    alu "fadd" [ARITHMETIC], [D], [A.with(FLOOR_SIGN), B.with(ABS)];
    alu "fmul" [ARITHMETIC], [D], [A.with(FLOOR_SIGN), B.with(ABS)];
    alu "fmad" [ARITHMETIC], [D], [A.with(SIGN), B.with(SIGN), slot("c", REG).with(FLOOR_SIGN)];
    alu "tst" [TESTS, TYPES], [slot("ftt", IO), slot("p0", IO)],
        [slot("a", REG_IO).with(ELEMENTS), slot("b", REG_IO).with(ELEMENTS)];
    alu "movc" [], [slot("d0", REGS).with(ELEMENTS), slot("d1", REGS_IO)],
        [slot("condition", IO), slot("a", REGS_IO), slot("b", REGS_IO)];
    alu "add64" [], [slot("low", REGS), slot("high", REGS_IO), slot("carry_out", IO)],
        [slot("a_low", REGS).with(SIGN), slot("a_high", REGS).with(SIGN), slot("b_low", REGS_NUMBER).with(SIGN),
         slot("b_high", ANY).with(SIGN), slot("carry_in", IO)];
    alu "pck.u8888" [&["scale", "roundzero"]], [D], [slot("floats", ARRAY).sized(Size::Repeated)];
    alu "mov" [], [MOVED[0]], [slot("a", REGS_NUMBER)];
    alu "cmov" [], [D], [slot("condition", IO), A, B];
    alu "fabs" [], [MOVED[0]], [MOVED[1]];
    alu "fneg" [], [MOVED[0]], [MOVED[1]];
    alu "fnabs" [], [MOVED[0]], [MOVED[1]];
    alu "fmax" [], [D], [A, B];
    alu "fmin" [], [D], [A, B];

    bitwise "byp" [], [slot("d0", REGS_IO), slot("d1", REGS_IO)], [slot("a", REGS_IO), slot("b", ANY)];

    backend "uvsw.write" [], [slot("vo", REG)], [A];
    backend "uvsw.emit" [], [], [];
    backend "uvsw.endtask" [], [], [];
    backend "uvsw.emitthenendtask" [], [], [];
    backend "uvsw.writethenemitthenendtask" [], [slot("vo", REG)], [A];
    backend "idf" [], [], [DRC, ADDRESS];
    backend "emitpix" [&["freep"]], [], [A, B];
    backend "ld" [&["bypass", "forcelinefill", "slcbypass", "slcnoalloc"]], [RESULTS], [DRC, COUNT, ADDRESS];
    backend "st" [&["tiled", "writethrough", "writeback", "lazywriteback"], SYSTEM_CACHES], [],
        [slot("data", REGS).sized(Size::Open), slot("size", NUMBER), DRC, COUNT, ADDRESS, slot("coverage", IO)];
    backend "fitr.pixel" [&["sat"]], [RESULTS], [DRC, slot("coefficients", ARRAY).sized(Size::Open), COUNT];
    backend "fitrp.pixel" [&["sat"]], [D], [DRC, array("coefficients", 4), slot("w", ARRAY).sized(Size::Open), COUNT];
    backend "smp1d" *SAMPLE, [RESULTS], *SAMPLE_SOURCES;
    backend "smp2d" *SAMPLE, [RESULTS], *SAMPLE_SOURCES;
    backend "smp3d" *SAMPLE, [RESULTS], *SAMPLE_SOURCES;

    ctrl "end" [], [], [];
    ctrl "nop" [&["end"]], [], [];
    ctrl "wop" [], [], [];
    ctrl "br" [&["link"], LANES], [], [slot("block", &[Form::Label])];
    ctrl "ba" [&["link"], LANES], [], [slot("address", &[Form::Number, Form::Label])];
    ctrl "wdf" [], [], [DRC];
}
