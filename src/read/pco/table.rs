//! Every op that Mesa puts in the IR before its passes, with its operands and what it becomes.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::call::Call;
use super::syntax::MAX_WORDS;
use crate::error::Result;
use crate::ir::{Effect, Exit, SharedOp};
use crate::isa::{AtomicOp, Opcode};
use crate::numerics::Op;
use crate::read::source::longest_name;

pub struct Row {
    pub name: &'static str,
    /// Their names, with commas between. `…` repeats the one before it.
    pub operands: &'static str,
    pub lower: fn(&mut Call<'_, '_>) -> Result<()>,
}

impl Row {
    pub fn takes(&self, operands: usize) -> bool {
        let named = self.operands.bytes().filter(|&byte| byte == b',').count()
            + usize::from(!self.operands.is_empty());
        if self.operands.ends_with('…') {
            (named..=MAX_WORDS + 1).contains(&operands)
        } else {
            operands == named
        }
    }

    pub fn usage(&self) -> String {
        format!("{} {}", self.name, self.operands).trim_end().to_owned()
    }
}

/// The row with the longest name that the mnemonic starts with.
pub fn find(mnemonic: &str) -> Option<&'static Row> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Row>> =
        LazyLock::new(|| ROWS.iter().map(|row| (row.name, row)).collect());
    longest_name(mnemonic, |name| BY_NAME.get(name).copied())
}

macro_rules! rows {
    ($($name:literal $operands:literal $lower:expr;)+) => {
        pub const ROWS: &[Row] = &[$(Row { name: $name, operands: $operands, lower: $lower }),+];
    };
}

rows! {
    "mov" "d, a" |it| it.copy();
    "mbyp" "d, a" |it| it.copy();
    "movs1" "d, a" |it| it.copy();
    "movi32" "d, immediate" |it| it.immediate();
    "mov.offset" "d, a, index" |it| it.copy_indexed();
    "dynidx" "d0, d1, a, b, element, stride" |it| it.copy_element();
    "vec" "d, a…" |it| it.concatenate();
    "comp" "d, vector, position" |it| it.component();

    "fadd" "d, a, b" |it| it.arithmetic(Op::FAdd, Op::FAddLp);
    "fmul" "d, a, b" |it| it.arithmetic(Op::FMul, Op::FMulLp);
    "fmad" "d, a, b, c" |it| it.arithmetic(Op::FMad, Op::FMadLp);
    "fneg" "d, a" |it| it.float_op(Op::FNeg);
    "fabs" "d, a" |it| it.float_op(Op::FAbs);
    "fflr" "d, a" |it| it.float_op(Op::FFloor);
    "fceil" "d, a" |it| it.float_op(Op::FCeil);
    "fsign" "d, a" |it| it.float_op(Op::FSign);
    "frcp" "d, a" |it| it.float_op(Op::FRcp);
    "frsq" "d, a" |it| it.float_op(Op::FRsq);
    "flog" "d, a" |it| it.float_op(Op::FLog);
    "flogcn" "d, a" |it| it.float_op(Op::FLogCn);
    "fexp" "d, a" |it| it.float_op(Op::FExp);
    "fred" "b_result, a_result, _, angle, a_result, 0" |it| it.reduce();
    "fsinc" "d, p0, t" |it| it.sinc();
    "psel_trig" "d, p0, sinc, t" |it| it.finish_sine();
    "fdsx" "d, a" |it| it.derivative(Opcode::Fdsx);
    "fdsy" "d, a" |it| it.derivative(Opcode::Fdsy);
    "fdsxf" "d, a" |it| it.derivative(Opcode::FdsxFine);
    "fdsyf" "d, a" |it| it.derivative(Opcode::FdsyFine);
    "pck" "d, floats" |it| it.pack();
    "pck.prog" "d, floats, format" |it| it.pack_programmed();
    "unpck" "d, a" |it| it.unpack();

    "iadd32" "d, a, b, _" |it| it.integer_op(Op::IAdd);
    "imul32" "d, a, b, _" |it| it.integer_op(Op::IMul);
    "imadd32" "d, a, b, c, _" |it| it.integer_op(Op::IMad);
    "isign" "d, a" |it| it.plain_op(Op::ISign);
    "add64_32" "low, high, a_low, a_high, b, _" |it| it.offset();
    "imadd64" "low, high, a, b, c_low, c_high, _" |it| it.wide_mad();
    "uadd_carry" "sum, carry, a, b" |it| it.add_with_carry();
    "uadd_sat" "d, a, b, on_carry" |it| it.add_saturating();

    "bcmp" "d, a, b" |it| it.compare();
    "scmp" "d, a, b" |it| it.compare_to_float();
    "tstz" "d, p0, a" |it| it.test_zero();
    "bcsel" "d, condition, a, b" |it| it.select();
    "psel" "d, p0, a, b" |it| it.select();
    "csel" "d, tested, a, b" |it| it.test_and_select();
    "min" "d, a, b" |it| it.extreme(Op::Min);
    "max" "d, a, b" |it| it.extreme(Op::Max);

    "logical" "d, _, a, _, b" |it| it.logical();
    "shift" "d, a, count, _" |it| it.shift();
    "copysign" "d, magnitude, sign" |it| it.plain_op(Op::CopySign);
    "ubfe" "d, a, offset, count" |it| it.plain_op(Op::UBitField);
    "ibfe" "d, a, offset, count" |it| it.plain_op(Op::SBitField);
    "bfi" "d, base, insert, offset, count" |it| it.plain_op(Op::InsertField);
    "cbs" "d, a" |it| it.plain_op(Op::PopCount);
    "ftb" "d, a" |it| it.plain_op(Op::TopBit);
    "rev" "d, a" |it| it.plain_op(Op::Reverse);
    "shuffle" "d, even, odd" |it| it.plain_op(Op::Interleave);

    "ld" "d, drc, count, address" |it| it.load();
    "st32" "data, drc, count, address, _" |it| it.store();
    "st.tiled" "data, 2, drc, count, address, coverage" |it| it.store_tiled();
    "ld.regbl" "registers, drc, count, address" |it| it.transfer(Opcode::LdCounted);
    "st32.regbl" "registers, drc, count, address, _" |it| it.transfer(Opcode::StCounted);
    "idf" "drc, address" |it| it.flush();
    "flush.dma" "d, address" |it| it.load_and_flush();
    "atomic" "old, drc, address_and_operand" |it| it.atomic();
    "iadd32.atomic" "old, cf, cf, operand, _" |it| it.shared_add();
    "xchg.atomic" "old, cf, cf, operand" |it| it.shared_atomic(SharedOp::Update(AtomicOp::Exchange), None);
    "cmpxchg.atomic" "old, cf, cf, expected, replacement" |it| it.shared_compare_exchange();
    "min.atomic" "old, cf, cf, operand" |it| it.shared_extreme(AtomicOp::UMin, AtomicOp::SMin);
    "max.atomic" "old, cf, cf, operand" |it| it.shared_extreme(AtomicOp::UMax, AtomicOp::SMax);
    "logical.atomic" "old, cf, cf, operand" |it| it.shared_logical();
    "op.atomic.offset" "old, cf, cf, operand, replacement, index" |it| it.shared_indexed();
    "mutex" "id" |it| it.mutex();

    "smp" "d, drc, image, data, sampler, level, channels" |it| it.sample(false);
    "smp.wrt" "drc, image, data, sampler, level, channels" |it| it.sample(true);
    "smp.dynidx" "d, drc, image, data, sampler, level, channels, element, stride, element, stride" |it| it.sample(false);
    "smp.wrt.dynidx" "drc, image, data, sampler, level, channels, element, stride, element, stride" |it| it.sample(true);
    "fitr" "d, drc, coefficients, count" |it| it.interpolate(Opcode::Fitr);
    "fitrp" "d, drc, coefficients, w, count" |it| it.interpolate(Opcode::Fitr);
    "ditr" "d, drc, coefficients, count" |it| it.interpolate(Opcode::Ditr);
    "ditrp" "d, drc, coefficients, w, count" |it| it.interpolate(Opcode::Ditr);
    "uvsw.write" "a, address" |it| it.vertex_out();
    "alphaf" "_, drc, a, b, c" |it| it.alpha_feedback();
    "alphatst" "p0, drc, a, b, c" |it| it.alpha_test();
    "depthf" "drc, depth" |it| it.feedback(Effect::DepthFeedback, 0);
    "savmsk" "d0, d1" |it| it.coverage();
    "emitpix" "a, b" |it| it.emit_pixels();
    "wop" "" |it| it.signal(Opcode::Wop);
    "vote" "d, a" |it| it.vote();
    "setl" "a" |it| it.set_link();
    "savl" "d" |it| it.save_link();

    "break" "" |it| it.builder.jump(Exit::Break);
    "continue" "" |it| it.builder.jump(Exit::Continue);
}
