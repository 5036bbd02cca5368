//! What a shader's IR tells of its work, whichever compiler takes it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Effect, Kind, Memory, Shader, Stage};
use crate::isa::{Bank, Field};

/// The input lines that load or compute from uniforms and constants alone, and so give the same for a whole draw.
pub fn uniform_lines(shader: &Shader) -> FxHashSet<u32> {
    let (mut is_uniform, mut lines) = (vec![false; shader.widths.len()], FxHashMap::default());
    shader.body.for_each_inst(&mut |inst| {
        let follows_arguments = match inst.kind {
            Kind::Const(_) | Kind::Pure(_) => true,
            Kind::Input(reg) => reg.bank == Bank::Shared,
            Kind::Effect(effect) => {
                !effect.is_coherent()
                    && matches!(
                        effect,
                        Effect::Load(_, Memory::ReadOnly) | Effect::Pack(_) | Effect::Unpack(..)
                    )
            }
        };
        let uniform = follows_arguments && inst.args.iter().all(|arg| is_uniform[arg.index()]);
        inst.results.iter().for_each(|result| is_uniform[result.index()] = uniform);
        if !matches!(inst.kind, Kind::Const(_) | Kind::Input(_)) {
            *lines.entry(inst.line).or_insert(true) &= uniform;
        }
    });
    lines.into_iter().filter_map(|(line, uniform)| uniform.then_some(line)).collect()
}

/// The words that a vertex shader writes, or that a fragment shader takes from it.
pub fn varyings(shader: &Shader) -> u32 {
    /// A varying has this many coefficient registers.
    const STRIDE: u16 = 4;
    let mut words = FxHashSet::default();
    shader.body.for_each_inst(&mut |inst| match inst.kind {
        Kind::Effect(Effect::VertexOut(address)) => _ = words.insert(u16::from(address)),
        Kind::Effect(Effect::Interpolate { instr, coefficients, .. }) => {
            words.extend((coefficients / STRIDE..).take(instr.get(Field::Count) as usize));
        }
        Kind::Input(reg) | Kind::Effect(Effect::Read(reg))
            if reg.bank == Bank::Coeff && shader.stage == Stage::Fragment =>
        {
            words.insert(reg.number / STRIDE);
        }
        _ => {}
    });
    words.len() as u32
}
