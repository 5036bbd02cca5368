//! Turns a rule's machine code into ops. Which modifiers an op takes is for the table of `isa` to say.

use smallvec::smallvec;

use super::chain::{Chain, Input, NOT_CONNECTED};
use super::step::{Fit, Misfit, Source, Sources, Step, WRONG_OPERANDS, with_modifiers};
use super::{Code, Connective};
use crate::egraph::Term;
use crate::isa::{Alu, Condition, Field, Group, Instr, Opcode, ReducePart, TestOp};
use crate::mir::{Binding, Kind, Operand, Sign, Template};
use crate::numerics::{Compare, Relation, TestType};

/// What a part of a rule's code comes to.
#[derive(Clone, Debug)]
pub enum Piece {
    Word(Source),
    /// The low word has the modifiers.
    Wide([Source; 2]),
    Test(Compare, [Source; 2]),
    Chain(Chain),
    Op(Step),
    Sequence(Vec<Step>),
}

/// Gives the leaves of a rule's code their values.
pub trait Leaves {
    fn variable(&self, number: usize) -> Option<Piece>;
    fn register(&self, term: &Term) -> Option<Piece>;
    fn immediate(&self, term: &Term) -> Option<u32>;
    fn result(&self) -> Operand;
}

impl Code {
    pub fn assemble(&self, leaves: &impl Leaves) -> Fit<Piece> {
        let (Self::Op(_, operands) | Self::Connect(_, operands)) = self else {
            let leaf = match self {
                Self::Variable(number) => leaves.variable(*number),
                Self::Register(term) => leaves.register(term),
                Self::Immediate(term) => leaves.immediate(term).map(Chain::immediate).map(Piece::Chain),
                _ => Some(Piece::Word(Source::new(leaves.result()))),
            };
            return leaf.ok_or(Misfit::Operands);
        };
        let apply = |pieces: &[Piece]| match self {
            Self::Op(instr, _) => op(*instr, pieces),
            Self::Connect(connective, _) => connect(*connective, pieces),
            _ => Err(WRONG_OPERANDS),
        };
        let piece = |operand: &Self| operand.assemble(leaves);
        // Pieces are large, and this spares the usual few a move into a list.
        match &operands[..] {
            [a] => apply(&[piece(a)?]),
            [a, b] => apply(&[piece(a)?, piece(b)?]),
            [a, b, c] => apply(&[piece(a)?, piece(b)?, piece(c)?]),
            _ => apply(&operands.iter().map(piece).collect::<Fit<Vec<_>>>()?),
        }
    }
}

impl Piece {
    /// Reports the ops that put the piece into these registers, or with no register into p0.
    pub fn steps(self, results: &[Operand], mut report: impl FnMut(&Step, &[Operand])) -> Fit<()> {
        match (self, results) {
            (Self::Test(compare, [a, b]), []) => {
                report(&Step::new(Kind::Test(compare, [a.sign, b.sign]), &[a, b]), results);
            }
            (Self::Chain(chain), []) if chain.writes_p0() => report(&chain.step()?, results),
            (_, []) => return Err(Misfit::Malformed("p0 takes `tst`, `tz` or `tnz`")),
            (Self::Wide(halves), [_, _]) => {
                for (half, &result) in halves.into_iter().zip(results) {
                    report(&Self::Word(half).step()?, &[result]);
                }
            }
            (Self::Op(step @ Step { kind: Kind::Alu(instr), .. }), [_, _]) if is_wide(instr) => {
                report(&step, results);
            }
            (_, [_, _]) => return Err(Misfit::Malformed("the left side is wide, and the code gives a word")),
            (Self::Sequence(steps), _) => steps.iter().for_each(|step| report(step, results)),
            (piece, _) => report(&piece.step()?, results),
        }
        Ok(())
    }

    fn input(&self) -> Fit<Input> {
        match *self {
            Self::Word(source) => Ok(Input::Register(source)),
            Self::Chain(chain) => Ok(Input::Chain(chain)),
            _ => Err(NOT_CONNECTED),
        }
    }

    /// The one op that gives the piece as a word.
    fn step(self) -> Fit<Step> {
        match self {
            Self::Word(source) => Ok(Step::new(Kind::Copy, &[source.unmodified()?])),
            Self::Chain(chain) if !chain.writes_p0() => chain.step(),
            Self::Op(step) => Ok(step),
            _ => Err(Misfit::Malformed("the code gives no word")),
        }
    }
}

fn is_wide(instr: Instr) -> bool {
    instr.op.is_integer() && instr.op != Opcode::Imadd32
}

fn connect(connective: Connective, operands: &[Piece]) -> Fit<Piece> {
    use Piece::{Op, Test, Wide, Word};
    let when = |condition, piece: &Piece| Ok(Op(Step { condition, ..piece.clone().step()? }));
    Ok(match (connective, operands) {
        (Connective::Neg, [Word(source)]) => Word(source.negated()),
        (Connective::Neg, [Wide([low, high])]) => Wide([low.negated(), *high]),
        (Connective::Abs, [Word(source)]) => {
            Word(Source { sign: Sign { abs: true, ..source.sign }, ..*source })
        }
        (Connective::Floor, [Word(source)]) => Word(Source { floor: true, ..*source }),
        (Connective::Saturate, [Op(step @ Step { kind: Kind::Alu(instr), .. })]) => {
            let instr = instr.try_with(Field::Saturate, true);
            Op(Step {
                kind: Kind::Alu(instr.ok_or(Misfit::Malformed("this op cannot saturate"))?),
                ..step.clone()
            })
        }
        (Connective::Pair, [Word(low), Word(high)]) => Wide([low.unmodified()?, high.unmodified()?]),
        (Connective::Low, [Wide([low, _])]) => Word(low.unmodified()?),
        (Connective::High, [Wide([low, high])]) => low.unmodified().map(|_| Word(*high))?,
        (Connective::Inverse, [Test(compare, sources)]) => {
            Test(compare.inverted().ok_or(Misfit::NoInverse)?, *sources)
        }
        (Connective::MaskA, [value, mask]) => Piece::Chain(Chain::masked(value.input()?, mask.input()?)?),
        (Connective::TestZero, [value]) => Piece::Chain(Chain::tested(value.input()?, false)?),
        (Connective::TestNonZero, [value]) => Piece::Chain(Chain::tested(value.input()?, true)?),
        (Connective::IfP0, [piece]) => when(Condition::P0, piece)?,
        (Connective::IfNotP0, [piece]) => when(Condition::NotP0, piece)?,
        (Connective::Then, [_, _, ..]) => {
            let steps: Vec<Step> = operands.iter().map(|piece| piece.clone().step()).collect::<Fit<_>>()?;
            // A second plain write would leave the first op with a dead result.
            if steps[1..].iter().any(|step| step.condition == Condition::Enabled) {
                return Err(Misfit::Malformed(
                    "each op after the first must be under `if-p0` or `if-not-p0`",
                ));
            }
            Piece::Sequence(steps)
        }
        _ => return Err(WRONG_OPERANDS),
    })
}

fn op(instr: Instr, operands: &[Piece]) -> Fit<Piece> {
    use Piece::{Test, Wide, Word};
    let step = match (instr.op, operands) {
        _ if instr.op.info().phases[0].alu() == Alu::Bitwise => {
            let chain = match operands {
                [a] => Chain::of(instr, &[a.input()?]),
                [a, b] => Chain::of(instr, &[a.input()?, b.input()?]),
                _ => Err(WRONG_OPERANDS),
            };
            return chain.map(Piece::Chain);
        }
        (Opcode::Tst, _) => return test(instr, &words(operands)?),
        (Opcode::Movc, [Test(compare, [a, b]), Word(yes), Word(no)]) if instr == Instr::new(Opcode::Movc) => {
            let sources = [*a, *b, yes.bypassed()?, no.bypassed()?];
            Step::new(Kind::Select(*compare, sources.map(|source| source.sign)), &sources)
        }
        (Opcode::Movc, [Word(taken), Word(kept)]) if instr.has(Field::Unconditional) => Step::new(
            Kind::Bytes(instr.get(Field::ByteMask) as u8),
            &[taken.unmodified()?, kept.unmodified()?],
        ),
        (Opcode::Pck, [Word(source)]) => Step::new(Kind::Pack(instr), &[source.unmodified()?]),
        (Opcode::Add64_32, [Wide([low, high]), Word(word)]) => Step::alu(instr, &[*low, *high, *word])?,
        (Opcode::Add64, [Wide(a), Wide(b)]) => Step::alu(instr, &[a[0], a[1], b[0], b[1]])?,
        (Opcode::Imadd64, [Word(a), Word(b), Wide([low, high])]) => Step::alu(instr, &[*a, *b, *low, *high])?,
        (Opcode::Imadd32, [Word(a), Word(b), Word(c)]) => {
            // An absolute value has a meaning only for signed operands.
            let signed = instr.has(Field::Signed) || a.sign.abs || b.sign.abs || c.sign.abs;
            Step::alu(instr.with(Field::Signed, signed), &[*a, *b, *c])?
        }
        (op, _) if op.is_complex() => complex(instr, &words(operands)?)?,
        (op, _) if !op.is_integer() && operands.len() == op.info().sources && !operands.is_empty() => {
            Step::alu(instr, &words(operands)?)?
        }
        _ => return Err(WRONG_OPERANDS),
    };
    Ok(Piece::Op(step))
}

fn words(operands: &[Piece]) -> Fit<Sources> {
    let mut sources = smallvec![];
    for operand in operands {
        let Piece::Word(source) = operand else {
            return Err(Misfit::Malformed(
                "this op reads registers; it is packing that joins one op to another",
            ));
        };
        sources.push(*source);
    }
    Ok(sources)
}

fn test(instr: Instr, sources: &[Source]) -> Fit<Piece> {
    let zero = Source::new(Operand::ZERO);
    let (relation, left, right) = match (instr.choice(Field::Test), sources) {
        (Some(TestOp::Zero), &[a]) => (Relation::Eq, a, zero),
        (Some(TestOp::AboveZero), &[a]) => (Relation::Gt, a, zero),
        (Some(TestOp::NotBelowZero), &[a]) => (Relation::Ge, a, zero),
        (Some(TestOp::Eq), &[a, b]) => (Relation::Eq, a, b),
        (Some(TestOp::Ne), &[a, b]) => (Relation::Ne, a, b),
        (Some(TestOp::Lt), &[a, b]) => (Relation::Lt, a, b),
        (Some(TestOp::Le), &[a, b]) => (Relation::Le, a, b),
        (Some(TestOp::Gt), &[a, b]) => (Relation::Gt, a, b),
        (Some(TestOp::Ge), &[a, b]) => (Relation::Ge, a, b),
        _ => return Err(WRONG_OPERANDS),
    };
    let (ty, element) = (instr.choice(Field::Type).unwrap_or(TestType::F32), instr.get(Field::Element));
    if element * ty.bits() >= 32 {
        return Err(Misfit::Malformed("the test's element lies past the word"));
    }
    Ok(Piece::Test(Compare { relation, ty, element: element as u8 }, [left.bypassed()?, right.bypassed()?]))
}

/// A complex op is alone in its group. The first part of `fred` writes w1, and the second also reads s3.
fn complex(instr: Instr, sources: &[Source]) -> Fit<Step> {
    let part = instr.choice(Field::Part).filter(|_| instr.op == Opcode::Fred);
    let mut template = Template::new(Group::of(with_modifiers(instr, sources)?));
    template.sources[0] = Some(Binding::Arg(0));
    template.dests[usize::from(part == Some(ReducePart::A))] = Some(Binding::Result(0));
    match (part, sources.len()) {
        (Some(ReducePart::B), 2) => template.sources[3] = Some(Binding::Arg(1)),
        (Some(ReducePart::A) | None, 1) => {}
        _ => return Err(WRONG_OPERANDS),
    }
    Ok(Step::new(Kind::whole(template), sources))
}
