//! What each op of the table becomes.

use super::lower::Call;
use crate::error::Result;
use crate::isa::{Dimension, Opcode};
use crate::numerics::{Op, TestType};

pub fn lower(call: &mut Call<'_, '_>) -> Result<()> {
    match call.instruction.row.name {
        "mbyp" | "mov" => call.copy(),
        "fadd" => call.arithmetic(Op::FAdd, Op::FAddLp),
        "fmul" => call.arithmetic(Op::FMul, Op::FMulLp),
        "fmad" => call.arithmetic(Op::FMad, Op::FMadLp),
        "tst" => call.test(),
        "movc" => call.move_conditionally(),
        "add64" => call.add_wide(),
        "pck.u8888" => call.pack(),
        "cmov" => call.select(),
        "fabs" => call.compute(Op::FAbs),
        "fneg" => call.compute(Op::FNeg),
        "fnabs" => call.negated_magnitude(),
        "fmax" => call.compute(Op::Max(TestType::F32)),
        "fmin" => call.compute(Op::Min(TestType::F32)),
        "byp" => call.bypass(),
        "uvsw.write" => call.vertex_out(),
        "uvsw.emit" => call.emit(),
        "uvsw.endtask" | "uvsw.emitthenendtask" => call.end_task(),
        "uvsw.writethenemitthenendtask" => call.vertex_out().and(call.end_task()),
        "idf" => call.flush(),
        "emitpix" => call.emit_pixels(),
        "ld" => call.load(),
        "st" => call.store(),
        "fitr.pixel" | "fitrp.pixel" => call.interpolate(),
        "smp1d" => call.sample(Dimension::One),
        "smp2d" => call.sample(Dimension::Two),
        "smp3d" => call.sample(Dimension::Three),
        "wop" => call.signal(Opcode::Wop),
        // `flow` reads the branches and ends, and the backend places its own waits.
        "end" | "nop" | "br" | "ba" | "wdf" => Ok(()),
        name => unreachable!("`{name}` is in the table, and has no lowering"),
    }
}
