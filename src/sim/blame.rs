//! Finds the group at which a wrong result began.
//!
//! A run that failed is made again, and this time the interpreter notes every word that it computes. In the
//! binary, a word that is not among them is a stray, and what is computed from it keeps its origin.

use rustc_hash::FxHashSet;

use super::circuit::{Circuit, Gate};
use super::environment::Cause;
use super::lanes::{Lanes, each};
use super::word::Word;
use super::world::World;

/// Gives the strays on a circuit's wires their origins.
#[cold]
pub fn mark_strays(circuit: &Circuit, wires: &mut [Word], width: usize, lanes: Lanes, world: &mut World) {
    let Some(usual) = world.ir_words.take() else { return };
    for (at, node) in circuit.nodes.iter().enumerate().filter(|(_, node)| node.is_live) {
        for lane in each(lanes) {
            let word = wires[at * width + lane];
            let inputs = node.inputs.iter().map(|&wire| wires[usize::from(wire) * width + lane]);
            // A modifier or a new constant makes harmless strays, so the latest is the best suspect.
            let inherited = inputs.chain([word]).map(|word| word.origin).max().unwrap_or(0);
            wires[at * width + lane].origin = match (node.gate, inherited) {
                _ if word.open != 0 => word.origin,
                _ if is_usual(word, &usual) => 0,
                (Gate::Const(_), _) | (_, 1..) => inherited,
                _ => world.new_origin(Cause::Stray(word.bits)),
            };
        }
    }
    world.ir_words = Some(usual);
}

fn is_usual(word: Word, usual: &FxHashSet<u64>) -> bool {
    usual.contains(&word.bits) || usual.contains(&word.as_number().bits)
}
