//! The meaning of each op in SMT-LIB, on bit vectors. A test holds it against [`Op::eval`].

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::egraph::{Fact, Guard, Term};
use crate::isa::constants;
use crate::numerics::{Compare, Conversion, Encoding, Format, Op, Relation, Rounding, TestType, Width};

/// How much of float addition, multiplication and unpacking the solver sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only that they commute, how they treat signs, and which bits they read. That proves many rules at once, and
    /// refutes none.
    Outline,
    Exact,
}

/// An SMT-LIB script, built term by term. Variable `n` of a rule is `vn`.
pub struct Script {
    commands: IndexSet<String>,
    names: FxHashMap<Term, String>,
    rounding: &'static str,
    detail: Detail,
}

pub fn word(bits: u32) -> String {
    format!("#x{bits:08x}")
}

fn sort(width: Width) -> &'static str {
    if width == Width::Wide { "(_ BitVec 64)" } else { "Word" }
}

fn extend(bits: &str, by: u32, signed: bool) -> String {
    format!("((_ {}_extend {by}) {bits})", if signed { "sign" } else { "zero" })
}

fn extract(word: &str, first: u32, width: u32) -> String {
    format!("((_ extract {} {first}) {word})", first + width - 1)
}

/// Folds from the left with an operator that takes two operands.
fn fold(operator: &str, operands: impl Iterator<Item = String>) -> String {
    operands.reduce(|all, next| format!("({operator} {all} {next})")).unwrap_or_default()
}

fn double(number: f64) -> String {
    format!("((_ to_fp 11 53) #x{:016x})", number.to_bits())
}

fn compare(Compare { relation, ty, element }: Compare, a: &str, b: &str) -> String {
    let (equal, less, at_most) = match ty {
        TestType::F32 => ("fp.eq", "fp.lt", "fp.leq"),
        _ if ty.is_signed_integer() => ("=", "bvslt", "bvsle"),
        _ => ("=", "bvult", "bvule"),
    };
    let [a, b] = [a, b].map(|word| match ty {
        TestType::F32 => format!("(value {word})"),
        _ => extract(word, u32::from(element) * ty.bits(), ty.bits()),
    });
    match relation {
        Relation::Eq => format!("({equal} {a} {b})"),
        Relation::Ne => format!("(not ({equal} {a} {b}))"),
        Relation::Lt => format!("({less} {a} {b})"),
        Relation::Le => format!("({at_most} {a} {b})"),
        Relation::Gt => format!("({less} {b} {a})"),
        Relation::Ge => format!("({at_most} {b} {a})"),
    }
}

fn picks_first(op: Op, ty: TestType, a: &str, b: &str) -> String {
    compare(Compare::new(if op == Op::Min(ty) { Relation::Lt } else { Relation::Gt }, ty), a, b)
}

/// The meanings that need nothing declared.
fn plain_meaning(op: Op, [a, b, c, d]: [&str; 4]) -> Option<String> {
    let bit = |word, at| extract(word, at, 1);
    Some(match op {
        Op::FNeg | Op::ModNeg => format!("(bvxor {a} #x80000000)"),
        Op::FAbs | Op::ModAbs => format!("(magnitude {a})"),
        Op::FSat | Op::ModSat => format!("(saturate {a})"),
        Op::FSign => format!(
            "(ite (bvslt {a} #x00000000) #xbf800000 (ite (= (saturate {a}) #x00000000) #x00000000 #x3f800000))"
        ),
        Op::CopySign => format!("(bvor (magnitude {a}) (sign {b}))"),
        Op::Min(ty) | Op::Max(ty) => format!("(ite {} {a} {b})", picks_first(op, ty, a, b)),
        Op::IAdd | Op::AddWide => format!("(bvadd {a} {b})"),
        Op::IMul => format!("(bvmul {a} {b})"),
        Op::IMad => format!("(bvadd (bvmul {a} {b}) {c})"),
        Op::INeg | Op::ModINeg | Op::ModNegWide => format!("(bvneg {a})"),
        Op::IAbs | Op::ModIAbs => format!("(ite (bvslt {a} #x00000000) (bvneg {a}) {a})"),
        Op::ISign => format!("(ite (bvsgt {a} #x00000000) #x00000001 (bvashr {a} #x0000001f))"),
        Op::Pair => format!("(concat {b} {a})"),
        Op::Low => extract(a, 0, 32),
        Op::High => extract(a, 32, 32),
        Op::Offset { signed } => format!("(bvadd {a} {})", extend(b, 32, signed)),
        Op::MadWide { signed } => {
            format!("(bvadd (bvmul {} {}) {c})", extend(a, 32, signed), extend(b, 32, signed))
        }
        Op::Compare(test) => format!("(ite {} #xffffffff #x00000000)", compare(test, a, b)),
        Op::Select => format!("(ite (= {a} #x00000000) {c} {b})"),
        Op::SelectBytes(bytes) => format!("(merge {} {a} {b})", word(Op::byte_mask(bytes))),
        Op::Not => format!("(bvnot {a})"),
        Op::Logic(logic) => format!("(bv{logic} {a} {b})"),
        Op::Merge => format!("(merge {a} {b} {c})"),
        Op::Mask => format!("(mask {a} {b})"),
        Op::Shl => format!("(bvshl {a} (count {b}))"),
        Op::Shr => format!("(bvlshr {a} (count {b}))"),
        Op::Sar => format!("(bvashr {a} (count {b}))"),
        Op::Rol => format!("(bvor (bvshl {a} (count {b})) (bvlshr {a} (count (bvneg {b}))))"),
        Op::UBitField => format!("(bvlshr (bvand {a} (mask {c} {b})) (count {b}))"),
        Op::SBitField => format!(
            "(shift-signed (bvand {a} (mask {c} {b})) {b} (bvadd (six-bits {c}) (six-bits {b}) #xffffffff))"
        ),
        Op::InsertField => format!("(merge (mask {d} {c}) (bvshl {b} (count {c})) {a})"),
        Op::PopCount => extend(&fold("bvadd", (0..32).map(|at| extend(&bit(a, at), 5, false))), 26, false),
        Op::TopBit => (0..32)
            .fold(word(u32::MAX), |lower, at| format!("(ite (= {} #b1) {} {lower})", bit(a, at), word(at))),
        Op::Reverse => fold("concat", (0..32).map(|at| bit(a, at))),
        Op::Interleave => fold("concat", (0..16).rev().flat_map(|at| [bit(b, at), bit(a, at)])),
        _ => return None,
    })
}

impl Script {
    pub fn new(variables: &[(String, Width)], rounding: Rounding, detail: Detail) -> Self {
        let declare = |(at, (_, width)): (usize, &(_, _))| format!("(declare-const v{at} {})", sort(*width));
        Self {
            commands: variables.iter().enumerate().map(declare).collect(),
            names: FxHashMap::default(),
            rounding: if rounding == Rounding::TowardZero { "RTZ" } else { "RNE" },
            detail,
        }
    }

    pub fn assert(&mut self, claim: &str) {
        self.commands.insert(format!("(assert {claim})"));
    }

    pub fn text(&self) -> String {
        self.commands.iter().fold(include_str!("meaning.smt2").to_owned(), |text, line| text + line + "\n")
    }

    pub fn term(&mut self, term: &Term) -> String {
        let (op, operands) = match term {
            Term::Variable(at) => return format!("v{at}"),
            Term::Const(bits) => return word(*bits),
            Term::Apply(op, operands) => (*op, operands),
        };
        if let Some(name) = self.names.get(term) {
            return name.clone();
        }
        let args: Vec<_> = operands.iter().map(|operand| self.term(operand)).collect();
        let args = std::array::from_fn(|at| args.get(at).map_or("", String::as_str));
        let meaning = plain_meaning(op, args).unwrap_or_else(|| self.float_meaning(op, args));
        let name = format!("t{}", self.names.len());
        self.commands.insert(format!("(define-fun {name} () {} {meaning})", sort(op.result())));
        self.names.insert(term.clone(), name.clone());
        name
    }

    pub fn guard(&mut self, guard: &Guard) -> String {
        let a = self.term(guard.term());
        let in_bank =
            || constants().fold("(or".to_owned(), |any, bits| format!("{any} (= {a} {})", word(bits))) + ")";
        match guard {
            Guard::If(_) => format!("(distinct {a} #x00000000)"),
            Guard::Is(Fact::Const, _) => "true".into(),
            Guard::Is(Fact::Bank, _) => in_bank(),
            Guard::Is(Fact::Literal, _) => format!("(not {})", in_bank()),
            Guard::Is(Fact::Mask, _) => format!("(or (= {a} #x00000000) (= {a} #xffffffff))"),
            Guard::Is(Fact::Bit, _) => format!("(= (bvand {a} (bvsub {a} #x00000001)) #x00000000)"),
            Guard::Is(Fact::Flushed, _) => format!("(= {a} (flush {a}))"),
            Guard::Is(Fact::Number, _) => format!("(not (is-nan {a}))"),
            Guard::Is(Fact::Unit, _) => format!("(= {a} (saturate {a}))"),
            Guard::Is(Fact::NotMinusZero, _) => format!("(distinct {a} #x80000000)"),
        }
    }

    /// Whether float arithmetic made the term's value, looking through signs and selects.
    pub fn is_arithmetic(&mut self, term: &Term) -> String {
        let Term::Apply(op, operands) = term else { return "false".into() };
        let (condition, arms) = match *op {
            Op::FNeg | Op::FAbs | Op::ModNeg | Op::ModAbs | Op::CopySign => {
                return self.is_arithmetic(&operands[0]);
            }
            Op::Select => (format!("(distinct {} #x00000000)", self.term(&operands[0])), &operands[1..]),
            Op::Min(ty @ TestType::F32) | Op::Max(ty @ TestType::F32) => {
                (picks_first(*op, ty, &self.term(&operands[0]), &self.term(&operands[1])), &operands[..])
            }
            _ => return op.is_float_arithmetic().to_string(),
        };
        format!("(ite {condition} {} {})", self.is_arithmetic(&arms[0]), self.is_arithmetic(&arms[1]))
    }

    fn float_meaning(&mut self, op: Op, [a, b, c, d]: [&str; 4]) -> String {
        let rounding = self.rounding;
        let floor = format!("(fp.roundToIntegral RTN (value {a}))");
        let sign = format!("(sign (bvxor {a} {b}))");
        let [smaller, larger] = ["smaller", "larger"].map(|which| format!("({which} (tidy {a}) (tidy {b}))"));
        let [x, y, z] = [a, b, c].map(|word| format!("(tidy {word})"));
        let outline = self.detail == Detail::Outline;
        let exact = match op {
            Op::FFloor | Op::ModFloor => floor,
            Op::FCeil => format!(
                "(fp.add {rounding} {floor} (value (ite (fp.eq (value {a}) {floor}) #x00000000 #x3f800000)))"
            ),
            Op::FAdd | Op::FAddLp if outline => {
                let [first, second] =
                    ["bvult", "bvuge"].map(|order| format!("(ite ({order} {x} {y}) {x} {y})"));
                return format!("(tidy {})", self.unknown(Op::FAdd, &[&first, &second]));
            }
            Op::FMul | Op::FMulLp if outline => {
                return format!(
                    "(tidy (bvor {sign} (magnitude {})))",
                    self.unknown(Op::FMul, &[&smaller, &larger])
                );
            }
            Op::FMad | Op::FMadLp if outline => {
                return format!("(tidy {})", self.unknown(Op::FMad, &[&sign, &smaller, &larger, &z]));
            }
            Op::FAdd | Op::FAddLp => format!("(fp.add {rounding} (value {a}) (value {b}))"),
            Op::FMul | Op::FMulLp => format!("(fp.mul {rounding} (value {a}) (value {b}))"),
            Op::FMad | Op::FMadLp => format!("(fp.fma {rounding} (value {a}) (value {b}) (value {c}))"),
            Op::Pack(conversion) => return self.pack(conversion, a),
            Op::Unpack(conversion, element) if outline => {
                let read = format!("(bvand {a} {})", word(conversion.format.element_bits(element)));
                return format!("(tidy {})", self.unknown(op, &[&read]));
            }
            Op::Unpack(conversion, element) => return self.unpack(conversion, element, a),

            // The hardware approximates the rest, so a proof may not lean on their values.
            Op::FRcp => {
                let size = self.unknown(op, &[&format!("(magnitude {x})")]);
                return format!("(tidy (bvor (sign {a}) (magnitude {size})))");
            }
            Op::SincScales => return format!("(bvand {} #x00000001)", self.unknown(op, &[&x])),
            Op::Sine => {
                let [scales, sinc] = [Op::SincScales, Op::Sinc].map(|part| self.float_meaning(part, [a; 4]));
                let product = self.float_meaning(Op::FMul, [&sinc, a, "", ""]);
                return format!("(ite (= {scales} #x00000000) {sinc} {product})");
            }
            _ if op.is_float_arithmetic() || matches!(op, Op::ReduceA(_) | Op::ReduceB(_)) => {
                return format!("(tidy {})", self.unknown(op, &[&*x, &y, &z][..op.operands().len()]));
            }
            // An op with no meaning here is some function of its operands, which is enough to prove its selection.
            _ => return self.unknown(op, &[a, b, c, d][..op.operands().len()]),
        };
        format!("(tidy {})", self.bits(&exact, 8, 24))
    }

    /// A function of which the solver knows nothing.
    fn unknown(&mut self, op: Op, args: &[&str]) -> String {
        self.commands.insert(format!("(declare-fun op.{op} ({}) Word)", "Word ".repeat(args.len())));
        format!("(op.{op} {})", args.join(" "))
    }

    /// The bits of a float. SMT-LIB converts only the other way, since a NaN has many patterns.
    fn bits(&mut self, float: &str, exponent: u32, significand: u32) -> String {
        let name = format!("b{}", self.commands.len());
        self.commands.insert(format!("(declare-const {name} (_ BitVec {}))", exponent + significand));
        self.assert(&format!("(= ((_ to_fp {exponent} {significand}) {name}) {float})"));
        name
    }

    fn pack(&mut self, conversion: Conversion, a: &str) -> String {
        let rounding = if conversion.toward_zero { "RTZ" } else { "RNE" };
        let (encoding, width) = match (conversion.format, conversion.format.element(0)) {
            (_, Some((encoding, _, width))) => (encoding, width),
            (Format::Zero, _) => return "#x00000000".into(),
            (Format::One, _) => return "#x3f800000".into(),
            (Format::F32, _) => return a.into(),
            (Format::Coverage, _) => {
                return self.unknown(Op::Pack(conversion), &[&format!("(saturate {a})")]);
            }
            _ => return self.unknown(Op::Pack(conversion), &[&format!("(ite (is-nan {a}) #x7fc00000 {a})")]),
        };
        let field = if encoding == Encoding::Float {
            let half = self.bits(&format!("((_ to_fp 5 11) {rounding} (value {a}))"), 5, 11);
            let half = format!("(ite (is-nan {a}) #x7e00 {half})");
            let unsigned = format!("(ite (bvslt (tidy {a}) #x00000000) #x0000 {half})");
            if width == 16 { half } else { extract(&unsigned, 15 - width, width) }
        } else {
            let (min, max) = encoding.integer_range(width);
            let mut x = format!("((_ to_fp 11 53) RNE (value {a}))");
            if conversion.scale {
                x = format!("(fp.mul RNE {x} {})", double(max));
            }
            let min = double(if conversion.scale { min.max(-max) } else { min });
            let clamped = format!("(ite (fp.lt x {min}) {min} (ite (fp.gt x {0}) {0} x))", double(max));
            let whole = extract(&format!("((_ fp.to_sbv 34) {rounding} {clamped})"), 0, width);
            format!("(let ((x {x})) (ite (is-nan {a}) (_ bv0 {width}) {whole}))")
        };
        let word = extend(&field, 32 - width, false);
        match conversion.format.bits_past(1) {
            0 => word,
            undefined => {
                let junk = self.unknown(Op::Pack(conversion), &["packed"]);
                format!("(let ((packed {word})) (bvor packed (bvand {junk} #x{undefined:08x})))")
            }
        }
    }

    fn unpack(&mut self, conversion: Conversion, element: u8, a: &str) -> String {
        let Some((encoding, first, width)) = conversion.format.element(element) else {
            return self.unknown(Op::Unpack(conversion, element), &[a]);
        };
        let field = extract(a, first, width);
        let rounding = if conversion.toward_zero { "RTZ" } else { "RNE" };
        let mut x = match encoding {
            Encoding::Float if width == 16 => format!("((_ to_fp 8 24) RNE ((_ to_fp 5 11) {field}))"),
            Encoding::Float => {
                format!(
                    "((_ to_fp 8 24) RNE ((_ to_fp 5 11) (concat #b0 (concat {field} (_ bv0 {})))))",
                    15 - width
                )
            }
            _ => format!("((_ to_fp 8 24) {rounding} {})", extend(&field, 2, encoding == Encoding::Signed)),
        };
        if conversion.scale && encoding != Encoding::Float {
            let max = word((encoding.integer_range(width).1 as f32).to_bits());
            x = format!("(fp.max (fp.div RNE {x} (value {max})) (value #xbf800000))");
        }
        format!("(tidy {})", self.bits(&x, 8, 24))
    }
}
