//! Which shaders try which form. A new row of the table of forms needs a line here.

use super::shaders::{self, Shader};
use crate::isa::{Form, Forms};

pub struct Test {
    pub form: Form,
    /// The form passes if all of them do, and each must contain it.
    pub shaders: &'static [&'static Shader],
    /// The other forms that the code may have, because this one does not occur without them. Their tests come first.
    needs: &'static [Form],
}

impl Test {
    pub fn needs(&self) -> Forms {
        self.needs.iter().copied().collect()
    }
}

macro_rules! tests {
    ($($form:ident: $($shader:ident)+ $(, needs $($need:ident)+)?;)+) => {
        &[$(Test { form: Form::$form, shaders: &[$(&shaders::$shader),+], needs: &[$($(Form::$need),+)?] }),+]
    };
}

pub static TESTS: &[Test] = tests! {
    ShortHeader: VECTORS;
    ShortImmediate: IMMEDIATES;
    Phase1Arithmetic: SUMS;
    Phase1Move: FLOAT_MOVES;
    FreeMove: FLOAT_MOVES;
    ArithmeticWithTest: FLOAT_TESTS INTEGER_TESTS;
    StoreBesideAlu: GATHER;
    ImmediateOperand: IMMEDIATES;
    LogicThenShift: LOGIC_SHIFTS;
    BitwiseTest: BIT_TESTS;
    BatchedRequests: GATHER;
    WorkBeforeWait: OVERLAP;
    Phase1Fmad: PRODUCTS;
    ShiftThenLogic: SHIFTED_LOGIC;
    ManyReads: SELECTS;
    SharedWithCoefficient: BANKS;
    DerivativeBesideWork: DERIVATIVES, needs Phase1Arithmetic;
    Phase1Derivative: DERIVATIVES, needs DerivativeBesideWork;
    PackBesideWork: PACKS;
    AluBesideOutput: OUTPUTS;
    Phase1BesideBackend: OUTPUTS, needs AluBesideOutput Phase1Arithmetic;
    UpperElementTest: ELEMENTS;
    BitwiseChain: COUNTS;
    BitwiseMove: BITWISE_MOVES;
    Rotate: ROTATIONS;
    GeneralMask: MASKS;
    ComputedIndex: INDICES;
};

/// For each level of hoisting. The driver starts the uploads and the preamble in another way for each stage.
pub static HOISTING: [&Shader; 3] =
    [&shaders::UNIFORMS_COMPUTE, &shaders::UNIFORMS_VERTEX, &shaders::UNIFORMS_FRAGMENT];

pub fn all_shaders() -> Vec<&'static Shader> {
    shaders_together().into_iter().chain(HOISTING).collect()
}

/// These try no form, but what else our code does in its own way. The last three are the likeliest to hang.
static GENERAL: &[&Shader] = &[&shaders::COLOURS, &shaders::LOOPS, &shaders::BARRIERS, &shaders::ATOMICS];

/// The shaders of the row `together`: those and each form's, once.
pub fn shaders_together() -> Vec<&'static Shader> {
    let mut shaders: Vec<_> = TESTS.iter().flat_map(|test| test.shaders).chain(GENERAL).copied().collect();
    shaders.sort_by_key(|shader| shader.name);
    shaders.dedup_by_key(|shader| shader.name);
    shaders
}
