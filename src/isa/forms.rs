//! The table of evidence: forms of code that Mesa does not emit, and why one may think that it works.
//!
//! What Mesa emits has no row, and is always allowed. Any shader can be compiled with that alone, so the
//! compiler can do without any set of rows. [`Group::forms`](super::Group::forms) says which rows a group
//! uses, and [`forms_by_group`](super::forms_by_group) adds those that depend on its neighbours.

use std::fmt;
use std::ops::{BitOr, Sub};

use crate::choice::{Choice, choice};

choice! {
    /// What speaks for a form, from the strongest.
    pub enum Evidence {
        /// Code from the vendor's compiler contains it.
        Vendor = 0 "the vendor's code",
        /// The manual states it, and another open compiler's code ran right with it on one or two cores.
        Board = 1 "a run on a board",
        Manual = 2 "the manual alone",
        /// It gave wrong results on a board.
        Wrong = 3 "wrong on a board",
    }
}

pub struct Row {
    pub evidence: Evidence,
    /// Whether the compiler ever makes the form. The others occur only in code from elsewhere.
    pub is_emitted: bool,
    pub what: &'static str,
    /// `docs/hardware.md` says who A and G are.
    pub source: &'static str,
}

macro_rules! forms {
    ($($form:ident $code:literal $name:literal $evidence:ident $is_emitted:literal $what:literal $source:literal;)+) => {
        choice! {
            /// A row of the table. Its name is stable, since profiles of boards hold it.
            pub enum Form { $($form = $code $name),+ }
        }

        impl Form {
            pub fn row(self) -> Row {
                match self {
                    $(Self::$form => Row {
                        evidence: Evidence::$evidence, is_emitted: $is_emitted, what: $what, source: $source,
                    }),+
                }
            }
        }
    };
}

forms! {
    ShortHeader 0 "short-header" Vendor true
        "a header of two bytes"
        "The driver's byte arrays. No run by an open compiler is known.";
    ShortImmediate 1 "short-immediate" Vendor true
        "an immediate of 16 bits"
        "The byte arrays.";
    Phase1Arithmetic 2 "phase1-arithmetic" Vendor true
        "an add or a multiply in phase 1, outside Mesa's ceiling and sine"
        "The Series 6 listings. A and G ran it; no run on AXE or BXE is known.";
    Phase1Move 3 "phase1-move" Vendor true
        "a move in phase 1 beside arithmetic, with no test"
        "The listings. A and G ran it.";
    FreeMove 4 "free-move" Vendor true
        "a move through fte beside other work"
        "The byte arrays.";
    ArithmeticWithTest 5 "arithmetic-with-test" Vendor true
        "arithmetic beside a test, in a pairing that Mesa lacks"
        "The byte arrays have it for integers. A found it bit-exact for floats.";
    StoreBesideAlu 6 "store-beside-alu" Vendor true
        "ALU work beside a store"
        "The byte arrays, in which that work often gives the store's address.";
    ImmediateOperand 7 "immediate-operand" Vendor true
        "an immediate that feeds logic or a shift"
        "The byte arrays.";
    LogicThenShift 8 "logic-then-shift" Vendor true
        "logic and then a shift, outside Mesa's bit-field extracts"
        "The byte arrays.";
    BitwiseTest 9 "bitwise-test" Vendor true
        "a bitwise group that sets p0"
        "The byte arrays.";
    BatchedRequests 10 "batched-requests" Vendor true
        "a request while another is pending"
        "The byte arrays, with up to seven behind one `wdf`.";
    WorkBeforeWait 11 "work-before-wait" Vendor true
        "ALU work between a request and its `wdf`"
        "The byte arrays. A and G ran it.";

    Phase1Fmad 12 "phase1-fmad" Board true
        "a multiply-add in phase 1"
        "A on BXM-4-64 and G on GE8320, with unchanged output.";
    ShiftThenLogic 13 "shift-then-logic" Board true
        "the first shift to the left, outside Mesa's bit-field insert"
        "A found `a op (b << n)` bit-exact.";

    ManyReads 14 "many-reads" Manual true
        "more than three temps and vertex inputs read by several ops, or more than four by the bitwise ALU"
        "The manual has no rule on read ports. A and G paired ops without one, but no test isolates it.";
    SharedWithCoefficient 15 "shared-with-coefficient" Manual true
        "shared and coefficient registers read in a group with both phases"
        "The manual has no rule against it.";
    DerivativeBesideWork 16 "derivative-beside-work" Manual true
        "a derivative that shares its group"
        "The manual's examples.";
    Phase1Derivative 17 "phase1-derivative" Manual true
        "a derivative in phase 1"
        "The manual's examples.";
    PackBesideWork 18 "pack-beside-work" Manual true
        "a pack that shares its group, other than as a select's constant"
        "The manual's table of phases.";
    AluBesideOutput 19 "alu-beside-output" Manual true
        "ALU work beside a vertex output, or beside any other backend op but a store"
        "The manual's examples.";
    Phase1BesideBackend 20 "phase1-beside-backend" Manual true
        "phase 1 beside a backend op"
        "The manual's example of six ops.";
    UpperElementTest 21 "upper-element-test" Manual true
        "a test of a byte or a half other than the lowest"
        "The manual's entry for `tst`.";
    BitwiseChain 22 "bitwise-chain" Manual true
        "a count, a reversal or an interleave beside another bitwise op"
        "The manual's table of bitwise units.";
    BitwiseMove 23 "bitwise-move" Manual true
        "a move through the count unit beside other bitwise work, outside an atomic"
        "The manual's table of bitwise units.";
    Rotate 24 "rotate" Manual true
        "a rotation"
        "The manual's entry for `rol`.";
    RareShift 25 "rare-shift" Manual false
        "`cps`, `asr_pwb`, `asr_ftb`, or a test of the count"
        "The manual's entries for them.";

    ComplexBesidePhase1 26 "complex-beside-phase1" Wrong false
        "a complex op beside an op in phase 1"
        "A got wrong results on BXM-4-64.";
    FarRegister 27 "far-register" Wrong false
        "a shared or coefficient register past 255 without an index, or a vector or repeat that runs past 255"
        "G got wrong pixels from a repeat over `sh255..258` on GE8320, and right ones through an index.";

    GeneralMask 28 "general-mask" Manual true
        "a made mask, or a register as a mask, other than in Mesa's merge under a made mask"
        "The manual's table of bitwise units. The byte arrays mask only with an immediate.";
    ComputedIndex 29 "computed-index" Manual true
        "an index register written by other than a move, an immediate or `imadd32`"
        "The manual has no rule against it. Only the newest Mesa uses `imadd32` for it.";
}

impl Form {
    /// Why code may not have the form, where it is not allowed.
    pub fn objection(self) -> String {
        let Row { what, evidence, .. } = self.row();
        let verdict = match evidence {
            Evidence::Vendor => "is not allowed",
            Evidence::Board | Evidence::Manual => "is not attested",
            Evidence::Wrong => "gave wrong results on a board",
        };
        format!("the form `{self}` ({what}) {verdict}")
    }
}

/// A set of rows: those that some code uses, or those that it may use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Forms(u64);

impl Forms {
    /// Only what Mesa emits.
    pub const NONE: Self = Self(0);

    /// The forms with this evidence or better.
    fn down_to(least: Evidence) -> Self {
        Form::ALL.iter().copied().filter(|form| form.row().evidence <= least).collect()
    }

    pub fn attested() -> Self {
        Self::down_to(Evidence::Vendor)
    }

    /// All but those that are known to be wrong.
    pub fn documented() -> Self {
        static DOCUMENTED: std::sync::LazyLock<Forms> =
            std::sync::LazyLock::new(|| Forms::down_to(Evidence::Manual));
        *DOCUMENTED
    }

    pub fn contains(self, form: Form) -> bool {
        self.0 & Self::from(form).0 != 0
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// In the order of the table.
    pub fn iter(self) -> impl Iterator<Item = Form> {
        Form::ALL.iter().copied().filter(move |&form| self.contains(form))
    }
}

impl From<Form> for Forms {
    fn from(form: Form) -> Self {
        Self(1 << form as u32)
    }
}

impl<T: Into<Forms>> BitOr<T> for Forms {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Forms>> Sub<T> for Forms {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl<T: Into<Forms>> FromIterator<T> for Forms {
    fn from_iter<I: IntoIterator<Item = T>>(forms: I) -> Self {
        forms.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

choice! {
    /// How much evidence a group's form needs.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum FormSet {
        /// All that is attested, and also what the vendor's manual states.
        #[default]
        Documented = 0 "documented",
        /// Only what Mesa emits or the vendor's own code contains.
        Attested = 1 "attested",
    }
}

impl From<FormSet> for Forms {
    fn from(set: FormSet) -> Self {
        match set {
            FormSet::Documented => Self::documented(),
            FormSet::Attested => Self::attested(),
        }
    }
}

/// The name of the set if it has one, or else those of its rows, with commas between.
impl fmt::Display for Forms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match FormSet::ALL.iter().find(|&&set| Self::from(set) == *self) {
            Some(set) => set.fmt(f),
            None if self.is_empty() => f.write_str("mesa"),
            None => f.write_str(&self.iter().map(Form::name).collect::<Vec<_>>().join(",")),
        }
    }
}

impl fmt::Debug for Forms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads a list such as `attested,phase1-fmad,no-short-header`, from left to right.
impl std::str::FromStr for Forms {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        list.split(',').map(str::trim).try_fold(Self::NONE, |forms, word| {
            let name = word.strip_prefix("no-").unwrap_or(word);
            let named = match (FormSet::from_name(name), Form::from_name(name)) {
                (Some(set), _) => set.into(),
                (_, Some(form)) => form.into(),
                _ if name == "mesa" => Self::NONE,
                _ => {
                    let rows: Vec<_> = Self::documented().iter().map(Form::name).collect();
                    let rows = rows.join(", ");
                    return Err(format!("`{name}` is not documented, attested, mesa or one of {rows}"));
                }
            };
            match (named - Self::documented()).iter().next() {
                _ if name != word => Ok(forms - named),
                Some(wrong) => Err(wrong.objection()),
                None => Ok(forms | named),
            }
        })
    }
}
