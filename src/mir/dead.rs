//! Drops the machine ops whose results nothing reads.

use super::liveness::{LiveSet, live_out};
use super::op::Op;
use super::program::Program;

/// Values that die in a later block take another round, and a few rounds catch nearly all.
const ROUNDS: usize = 4;

pub fn drop_dead_ops(program: &mut Program) {
    let mut live = LiveSet::new(program);
    for _ in 0..ROUNDS {
        let (out, mut crosses, mut again) = (live_out(program), vec![false; program.vreg_count], false);
        out.items().iter().for_each(|vreg| crosses[vreg.index()] = true);
        for (block, out) in program.blocks.iter_mut().zip(out.iter()) {
            live.reset(out);
            let mut p0_is_live = block.successors.len() > 1;
            let is_needed = |op: &Op| {
                let needed = op.has_side_effect()
                    || op.writes_p0() && p0_is_live
                    || op.defs().any(|vreg| live.contains(vreg));
                if needed {
                    p0_is_live = op.is_predicated() || p0_is_live && !op.writes_p0();
                    live.step_back(op);
                } else {
                    again |= op.uses().any(|vreg| crosses[vreg.index()]);
                }
                needed
            };
            let mut verdicts: Vec<bool> = block.code.iter().rev().map(is_needed).collect();
            block.code.retain(|_| verdicts.pop() == Some(true));
        }
        if !again {
            break;
        }
    }
}
