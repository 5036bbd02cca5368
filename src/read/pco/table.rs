//! Every op that Mesa puts in the IR before its passes, with its operands and what it becomes.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::call::Call;
use super::syntax::{Instruction, MAX_WORDS, Operand, Parts};
use crate::error::Result;
use crate::ir::{Effect, Exit, SharedOp};
use crate::isa::{AtomicOp, Opcode};
use crate::numerics::Op;
use crate::read::modifiers::Modifiers;
use crate::read::source::{Line, items, longest_name, quoted};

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

/// Parses an instruction, and checks the number of its operands against its row.
pub fn parse(line: Line<'_>) -> Result<(&'static Row, Instruction<'_>)> {
    let Parts { condition, repeat, mnemonic, operands: list } = Parts::parse(line)?;
    let row = find(mnemonic).ok_or_else(|| match mnemonic {
        "" => line.expected(mnemonic, "an op"),
        _ => line
            .error(mnemonic, format!("unknown op {}", quoted(mnemonic)))
            .help("docs/pco-ir.md lists the ops"),
    })?;
    let operands = Operand::parse_list(line, list)?;
    if !row.takes(operands.len()) {
        let message = format!("expected `{}`, found {} operands", row.usage(), items(list).count());
        return Err(line.error(if list.is_empty() { mnemonic } else { list }, message));
    }
    let modifiers = Modifiers::new(line, mnemonic, row.name.len());
    Ok((row, Instruction { condition, repeat, modifiers, operands }))
}

macro_rules! rows {
    ($($name:literal $operands:literal $lower:expr;)+) => {
        pub const ROWS: &[Row] = &[$(Row { name: $name, operands: $operands, lower: $lower }),+];
    };
}

rows! {
    "mov" "d, a" |call| call.copy();
    "mbyp" "d, a" |call| call.copy();
    "movs1" "d, a" |call| call.copy();
    "movi32" "d, immediate" |call| call.immediate();
    "mov.offset" "d, a, index" |call| call.copy_indexed();
    "dynidx" "d0, d1, a, b, element, stride" |call| call.copy_element();
    "vec" "d, a…" |call| call.concatenate();
    "comp" "d, vector, position" |call| call.component();

    "fadd" "d, a, b" |call| call.arithmetic(Op::FAdd, Op::FAddLp);
    "fmul" "d, a, b" |call| call.arithmetic(Op::FMul, Op::FMulLp);
    "fmad" "d, a, b, c" |call| call.arithmetic(Op::FMad, Op::FMadLp);
    "fneg" "d, a" |call| call.float_op(Op::FNeg);
    "fabs" "d, a" |call| call.float_op(Op::FAbs);
    "fflr" "d, a" |call| call.float_op(Op::FFloor);
    "fceil" "d, a" |call| call.float_op(Op::FCeil);
    "fsign" "d, a" |call| call.float_op(Op::FSign);
    "frcp" "d, a" |call| call.float_op(Op::FRcp);
    "frsq" "d, a" |call| call.float_op(Op::FRsq);
    "flog" "d, a" |call| call.float_op(Op::FLog);
    "flogcn" "d, a" |call| call.float_op(Op::FLogCn);
    "fexp" "d, a" |call| call.float_op(Op::FExp);
    "fred" "b_result, a_result, _, angle, a_result, 0" |call| call.reduce();
    "fsinc" "d, p0, t" |call| call.sinc();
    "psel_trig" "d, p0, sinc, t" |call| call.finish_sine();
    "fdsx" "d, a" |call| call.derivative(Opcode::Fdsx);
    "fdsy" "d, a" |call| call.derivative(Opcode::Fdsy);
    "fdsxf" "d, a" |call| call.derivative(Opcode::FdsxFine);
    "fdsyf" "d, a" |call| call.derivative(Opcode::FdsyFine);
    "pck" "d, floats" |call| call.pack();
    "pck.prog" "d, floats, format" |call| call.pack_programmed();
    "unpck" "d, a" |call| call.unpack();

    "iadd32" "d, a, b, _" |call| call.integer_op(Op::IAdd);
    "imul32" "d, a, b, _" |call| call.integer_op(Op::IMul);
    "imadd32" "d, a, b, c, _" |call| call.integer_op(Op::IMad);
    "isign" "d, a" |call| call.plain_op(Op::ISign);
    "add64_32" "low, high, a_low, a_high, b, _" |call| call.offset();
    "imadd64" "low, high, a, b, c_low, c_high, _" |call| call.wide_mad();
    "uadd_carry" "sum, carry, a, b" |call| call.add_with_carry();
    "uadd_sat" "d, a, b, on_carry" |call| call.add_saturating();

    "bcmp" "d, a, b" |call| call.compare();
    "scmp" "d, a, b" |call| call.compare_to_float();
    "tstz" "d, p0, a" |call| call.test_zero();
    "bcsel" "d, condition, a, b" |call| call.select();
    "psel" "d, p0, a, b" |call| call.select();
    "csel" "d, tested, a, b" |call| call.test_and_select();
    "min" "d, a, b" |call| call.extreme(Op::Min);
    "max" "d, a, b" |call| call.extreme(Op::Max);

    "logical" "d, _, a, _, b" |call| call.logical();
    "shift" "d, a, count, _" |call| call.shift();
    "copysign" "d, magnitude, sign" |call| call.plain_op(Op::CopySign);
    "ubfe" "d, a, offset, count" |call| call.plain_op(Op::UBitField);
    "ibfe" "d, a, offset, count" |call| call.plain_op(Op::SBitField);
    "bfi" "d, base, insert, offset, count" |call| call.plain_op(Op::InsertField);
    "cbs" "d, a" |call| call.plain_op(Op::PopCount);
    "ftb" "d, a" |call| call.plain_op(Op::TopBit);
    "rev" "d, a" |call| call.plain_op(Op::Reverse);
    "shuffle" "d, even, odd" |call| call.plain_op(Op::Interleave);

    "ld" "d, drc, count, address" |call| call.load();
    "st32" "data, drc, count, address, _" |call| call.store();
    "st.tiled" "data, 2, drc, count, address, coverage" |call| call.store_tiled();
    "ld.regbl" "registers, drc, count, address" |call| call.transfer(Opcode::LdCounted);
    "st32.regbl" "registers, drc, count, address, _" |call| call.transfer(Opcode::StCounted);
    "idf" "drc, address" |call| call.flush();
    "flush.dma" "d, address" |call| call.load_and_flush();
    "atomic" "old, drc, address_and_operand" |call| call.atomic();
    "iadd32.atomic" "old, cf, cf, operand, _" |call| call.shared_add();
    "xchg.atomic" "old, cf, cf, operand" |call| call.shared_atomic(SharedOp::Update(AtomicOp::Exchange), None);
    "cmpxchg.atomic" "old, cf, cf, expected, replacement" |call| call.shared_compare_exchange();
    "min.atomic" "old, cf, cf, operand" |call| call.shared_extreme(AtomicOp::UMin, AtomicOp::SMin);
    "max.atomic" "old, cf, cf, operand" |call| call.shared_extreme(AtomicOp::UMax, AtomicOp::SMax);
    "logical.atomic" "old, cf, cf, operand" |call| call.shared_logical();
    "op.atomic.offset" "old, cf, cf, operand, replacement, index" |call| call.shared_indexed();
    "mutex" "id" |call| call.mutex();

    "smp" "d, drc, image, data, sampler, level, channels" |call| call.sample(false);
    "smp.wrt" "drc, image, data, sampler, level, channels" |call| call.sample(true);
    "smp.dynidx" "d, drc, image, data, sampler, level, channels, element, stride, element, stride" |call| call.sample(false);
    "smp.wrt.dynidx" "drc, image, data, sampler, level, channels, element, stride, element, stride" |call| call.sample(true);
    "fitr" "d, drc, coefficients, count" |call| call.interpolate(Opcode::Fitr);
    "fitrp" "d, drc, coefficients, w, count" |call| call.interpolate(Opcode::Fitr);
    "ditr" "d, drc, coefficients, count" |call| call.interpolate(Opcode::Ditr);
    "ditrp" "d, drc, coefficients, w, count" |call| call.interpolate(Opcode::Ditr);
    "uvsw.write" "a, address" |call| call.vertex_out();
    "alphaf" "_, drc, a, b, c" |call| call.alpha_feedback();
    "alphatst" "p0, drc, a, b, c" |call| call.alpha_test();
    "depthf" "drc, depth" |call| call.feedback(Effect::DepthFeedback, 0);
    "savmsk" "d0, d1" |call| call.coverage();
    "emitpix" "a, b" |call| call.emit_pixels();
    "wop" "" |call| call.signal(Opcode::Wop);
    "vote" "d, a" |call| call.vote();
    "setl" "a" |call| call.set_link();
    "savl" "d" |call| call.save_link();

    "break" "" |call| call.builder.jump(Exit::Break);
    "continue" "" |call| call.builder.jump(Exit::Continue);
}
