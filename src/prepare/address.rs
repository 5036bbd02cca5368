//! Splits each address into a base and a constant, so that neighbouring accesses can be told.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::words::{Sum, Words};
use crate::egraph::Facts;
use crate::ir::{Inserter, Kind, Shader, Value};
use crate::mir::Extent;
use crate::numerics::{Op, Width};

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

struct Analysis<'a> {
    words: Words<'a>,
    bases: FxHashMap<(Value, SmallVec<[Term; MAX_TERMS]>), u32>,
    addresses: FxHashMap<Value, Address>,
}

impl Addresses {
    pub fn new(shader: &Shader) -> Self {
        let mut wide = Vec::new();
        shader.body.for_each_inst(&mut |inst| match inst.kind {
            Kind::Pure(op) if op.result() == Width::Wide => wide.push((inst.results[0], op, &inst.args)),
            _ => {}
        });
        let words = Words::new(shader, wide.iter().map(|&(value, ..)| value), |_| Facts::default());
        let mut analysis = Analysis { words, bases: FxHashMap::default(), addresses: FxHashMap::default() };
        for (value, op, args) in wide {
            let address = analysis.address(value, op, args);
            analysis.addresses.insert(value, address);
        }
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

impl Analysis<'_> {
    fn address(&mut self, value: Value, op: Op, args: &[Value]) -> Address {
        let Words { definitions, numbering, .. } = &self.words;
        let extended = match op {
            Op::Pair => self.addresses.get(&definitions.whole(value)).cloned(),
            Op::AddWide => [(0, 1), (1, 0)].into_iter().find_map(|(base, offset)| {
                self.extend(self.addresses[&args[base]].clone(), self.as_word(args[offset])?, false)
            }),
            Op::Offset { signed } => self.extend(self.addresses[&args[0]].clone(), args[1], signed),
            _ => None,
        };
        let address =
            extended.unwrap_or(Address { root: value, terms: SmallVec::new(), constant: 0, base: 0 });
        let mut terms = address.terms.clone();
        terms.iter_mut().for_each(|term| term.word = numbering.leader(term.word));
        terms.sort_unstable();
        let (key, next) = ((numbering.leader(address.root), terms), self.bases.len() as u32);
        Address { base: *self.bases.entry(key).or_insert(next), ..address }
    }

    fn extend(&self, mut address: Address, word: Value, signed: bool) -> Option<Address> {
        if let Some(bits) = self.words.facts(word).value() {
            address.constant += if signed { i64::from(bits as i32) } else { bits.into() };
        } else {
            let Sum { word, inside, outside } = self.words.split(word);
            address.terms.push(Term { word, plus: inside, signed });
            address.constant += i64::from(outside);
        }
        (address.terms.len() <= MAX_TERMS && address.constant.abs() < 1 << 30).then_some(address)
    }

    /// The word that a wide value extends with zeros.
    fn as_word(&self, wide: Value) -> Option<Value> {
        let halves = self.words.definitions.operands(Op::Pair, wide)?;
        (self.words.facts(halves[1]).value() == Some(0)).then_some(halves[0])
    }
}
