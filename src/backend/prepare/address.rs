//! Splits each address into a base and a constant, so that neighbouring accesses can be told.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Inserter;
use crate::egraph::Facts;
use crate::ir::{Kind, Shader, Value};
use crate::mir::Extent;
use crate::numerics::{Op, Rounding, Width};

/// A longer chain of offsets starts anew, as a root.
const MAX_TERMS: usize = 4;

/// A word plus a constant, wrapped and then extended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Term {
    word: Value,
    plus: u32,
    signed: bool,
}

#[derive(Clone)]
struct Address {
    root: Value,
    terms: SmallVec<[Term; MAX_TERMS]>,
    constant: i64,
    /// The same for addresses that differ only by their constants.
    base: u32,
}

pub struct Addresses(FxHashMap<Value, Address>);

#[derive(Default)]
struct Analysis<'a> {
    /// For each pure value, the first that is computed in the same way.
    leaders: FxHashMap<Value, Value>,
    expressions: FxHashMap<(Kind, SmallVec<[Value; 4]>), Value>,
    pure: FxHashMap<Value, (Op, &'a [Value])>,
    facts: FxHashMap<Value, Facts>,
    bases: FxHashMap<(Value, SmallVec<[Term; MAX_TERMS]>), u32>,
    addresses: FxHashMap<Value, Address>,
}

impl Addresses {
    pub fn new(shader: &Shader) -> Self {
        let mut analysis = Analysis::default();
        shader.body.for_each_inst(&mut |inst| {
            if inst.effect().is_none() {
                analysis.note(inst.results[0], inst.kind, &inst.args);
            }
        });
        Self(analysis.addresses)
    }

    pub fn extent(&self, address: Value, words: usize) -> Extent {
        let Address { base, constant, .. } = self.0[&address];
        Extent { base, start: constant, end: constant + 4 * words as i64 }
    }

    /// Computes the address with the same base and another constant.
    pub(super) fn rebuild(&self, like: Value, constant: i64, out: &mut Inserter) -> Value {
        let Address { root, ref terms, .. } = self.0[&like];
        let base = terms.iter().fold(root, |base, &Term { word, plus, signed }| {
            let plus = out.constant(plus);
            let sum = out.pure(Op::IAdd, &[word, plus]);
            out.pure(Op::Offset { signed }, &[base, sum])
        });
        let constant = out.constant(constant as u32);
        out.pure(Op::Offset { signed: true }, &[base, constant])
    }
}

impl<'a> Analysis<'a> {
    fn leader(&self, value: Value) -> Value {
        self.leaders.get(&value).copied().unwrap_or(value)
    }

    fn facts(&self, value: Value) -> Facts {
        self.facts.get(&value).copied().unwrap_or_default()
    }

    fn note(&mut self, value: Value, kind: Kind, args: &'a [Value]) {
        let expression = (kind, args.iter().map(|&arg| self.leader(arg)).collect());
        self.leaders.insert(value, *self.expressions.entry(expression).or_insert(value));
        match kind {
            Kind::Const(bits) => _ = self.facts.insert(value, Facts::constant(bits)),
            Kind::Pure(op) if op.result() == Width::Wide => {
                let address = self.address(value, op, args);
                self.addresses.insert(value, address);
                self.pure.insert(value, (op, args));
            }
            Kind::Pure(op) => {
                // Float ops are left out, so the rounding plays no part.
                if !op.operands().contains(&Width::Wide) && !op.is_float_arithmetic() {
                    let facts: SmallVec<[Facts; 4]> = args.iter().map(|&arg| self.facts(arg)).collect();
                    self.facts.insert(value, Facts::of(op, &facts, Rounding::NearestEven));
                }
                self.pure.insert(value, (op, args));
            }
            _ => {}
        }
    }

    fn address(&mut self, value: Value, op: Op, args: &[Value]) -> Address {
        let half = |at: usize, op| self.pure.get(&args[at]).filter(|it| it.0 == op).map(|it| it.1[0]);
        let extended = match op {
            Op::Pair => half(0, Op::Low)
                .filter(|&it| half(1, Op::High) == Some(it))
                .map(|it| self.addresses[&it].clone()),
            Op::AddWide => [(0, 1), (1, 0)].into_iter().find_map(|(base, offset)| {
                self.extend(self.addresses[&args[base]].clone(), self.as_word(args[offset])?, false)
            }),
            Op::Offset { signed } => self.extend(self.addresses[&args[0]].clone(), args[1], signed),
            _ => None,
        };
        let address =
            extended.unwrap_or(Address { root: value, terms: SmallVec::new(), constant: 0, base: 0 });
        let mut terms = address.terms.clone();
        terms.iter_mut().for_each(|term| term.word = self.leader(term.word));
        terms.sort_unstable();
        let (key, next) = ((self.leader(address.root), terms), self.bases.len() as u32);
        Address { base: *self.bases.entry(key).or_insert(next), ..address }
    }

    fn extend(&self, mut address: Address, word: Value, signed: bool) -> Option<Address> {
        if let Some(bits) = self.facts(word).value() {
            address.constant += if signed { i64::from(bits as i32) } else { bits.into() };
        } else {
            let (word, plus) = self.as_sum(word).unwrap_or((word, 0));
            // Only the part that cannot make the sum wrap may be added after the extension.
            let facts = self.facts(word);
            let small = facts.limit() + u64::from(plus) < 1 << 31;
            let outside = if small { plus } else { plus % (1 << facts.alignment().min(31)) };
            address.terms.push(Term { word, plus: plus - outside, signed });
            address.constant += i64::from(outside);
        }
        (address.terms.len() <= MAX_TERMS && address.constant.abs() < 1 << 30).then_some(address)
    }

    /// The word that a wide value extends with zeros.
    fn as_word(&self, wide: Value) -> Option<Value> {
        let &(Op::Pair, &[low, high]) = self.pure.get(&wide)? else { return None };
        (self.facts(high).value() == Some(0)).then_some(low)
    }

    fn as_sum(&self, value: Value) -> Option<(Value, u32)> {
        let &(op, &[a, b]) = self.pure.get(&value)? else { return None };
        let (word, constant) =
            [(a, b), (b, a)].into_iter().find_map(|(it, other)| Some((it, self.facts(other).value()?)))?;
        let disjoint = self.facts(word).limit() & u64::from(constant) == 0;
        (op == Op::IAdd || op == Op::OR && disjoint).then_some((word, constant))
    }
}
