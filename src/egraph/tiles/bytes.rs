//! Looks past the ops that leave alone the bytes that an operand's reader sees.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::Tiler;
use crate::numerics::Op;

/// How many ops a reader may look through.
const REACH: usize = 4;

impl Tiler<'_> {
    /// The class, and others that are equal to it in these bits.
    pub(super) fn agreeing(&self, class: Id, read: u32) -> SmallVec<[Id; 4]> {
        let mut classes: SmallVec<[Id; 4]> = smallvec![class];
        for next in 0..if read == u32::MAX { 0 } else { REACH } {
            let Some(&class) = classes.get(next) else { break };
            for (op, args) in self.nodes(class) {
                for (at, &arg) in args.iter().enumerate() {
                    if read & !self.passed_bits(op, args, at) == 0 && !classes.contains(&arg) {
                        classes.push(arg);
                    }
                }
            }
        }
        classes
    }

    /// The bits that the op copies from this operand.
    fn passed_bits(&self, op: Op, args: &[Id], at: usize) -> u32 {
        let constant = |at: usize| self.terms[args[at]].constant();
        match (op, at) {
            (Op::SelectBytes(bytes), 0) => Op::byte_mask(bytes),
            (Op::SelectBytes(bytes), _) => !Op::byte_mask(bytes),
            (Op::AND, _) => constant(1 - at).unwrap_or(0),
            (Op::OR | Op::XOR, _) => constant(1 - at).map_or(0, |bits| !bits),
            (Op::Merge, 1) => constant(0).unwrap_or(0),
            (Op::Merge, 2) => constant(0).map_or(0, |mask| !mask),
            _ => 0,
        }
    }
}
