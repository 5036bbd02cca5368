//! How much `verify` notices: compiled binaries with one bit of an operand or a modifier flipped.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::compile::{self, Compiled, compile};
use crate::isa::{Group, decode, listing_lines};
use crate::sim::{self, verify};
use crate::testing::{self, Sample};

const MUTANTS: usize = 1000;
/// A mutant that passes is checked again with this effort, to see whether it was only missed.
const SECOND_EFFORT: u32 = 20;

struct Mutant {
    binary: Vec<u8>,
    change: String,
}

/// A group's text without its attributes, which hold its padding and the slots that no op reads.
fn clauses(group: Group) -> String {
    listing_lines(&[group])[0].text.split(" {").next().unwrap().to_owned()
}

/// Flips a bit, unless that gives other ops or none, or changes nothing in their text.
fn mutant(compiled: &Compiled, bit: usize) -> Option<Mutant> {
    let (mut binary, groups) = (compiled.binary.clone(), decode(&compiled.binary).unwrap());
    binary[bit / 8] ^= 1 << (bit % 8);
    let changed = decode(&binary).ok().filter(|changed| changed.len() == groups.len())?;
    let (at, (&old, &new)) = groups.iter().zip(&changed).enumerate().find(|(_, (old, new))| old != new)?;
    let has_same_ops = old.ops().map(|(_, instr)| instr.op).eq(new.ops().map(|(_, instr)| instr.op));
    let [old, new] = [old, new].map(clauses);
    (has_same_ops && old != new).then(|| Mutant { binary, change: format!("group {at}: {old}  =>  {new}") })
}

fn passes(sample: &Sample, binary: &[u8], effort: u32) -> bool {
    let options = sim::Options { core: sample.core, effort, ..sim::Options::default() };
    verify(&sample.shader, binary, &options).is_ok_and(|verdict| verdict.conclusive)
}

#[test]
#[ignore = "needs the corpus"]
fn four_in_five_mutants_are_refused() {
    let compiled = |sample: Sample| {
        let options = compile::Options { core: sample.core, ..compile::Options::default() };
        (compile(&sample.shader, &options).unwrap(), sample)
    };
    let corpus: Vec<_> =
        testing::corpus(&["bxs-4-64/straight", "bxs-4-64/branching"]).map(compiled).collect();
    let (mut refused, mut refused_later) = (0, 0);
    for number in 0..MUTANTS {
        let (compiled, sample) = &corpus[number * corpus.len() / MUTANTS];
        let bit =
            |attempt: u32| FxBuildHasher.hash_one((number, attempt)) as usize % (8 * compiled.binary.len());
        let Mutant { binary, change } = (0..).find_map(|attempt| mutant(compiled, bit(attempt))).unwrap();
        if !passes(sample, &binary, 1) {
            refused += 1;
        } else if passes(sample, &binary, SECOND_EFFORT) {
            println!("passes: {}, {change}", sample.name);
        } else {
            println!("missed: {}, {change}", sample.name);
            refused_later += 1;
        }
    }
    println!("{refused} of {MUTANTS} mutants refused, and {refused_later} more at effort {SECOND_EFFORT}");
    assert!(5 * refused >= 4 * MUTANTS);
}
