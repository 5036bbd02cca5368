//! Does without tests of an upper byte or half, for a board that may lack them.

use crate::ir::{Kind, Shader};
use crate::numerics::{Compare, Op};

/// Shifts both operands of such a test down, and tests the lowest element instead.
pub fn lower_upper_element_tests(shader: &mut Shader) {
    shader.rewrite_insts(|mut inst, out| {
        if let Kind::Pure(Op::Compare(compare @ Compare { element: 1.., .. })) = inst.kind {
            let count = out.constant(compare.bits_read().trailing_zeros());
            inst.args.iter_mut().for_each(|arg| *arg = out.pure(Op::Shr, &[*arg, count]));
            inst.kind = Kind::Pure(Op::Compare(Compare { element: 0, ..compare }));
        }
        out.push(inst);
    });
}
