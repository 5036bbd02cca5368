//! Drops the words at the ends of a vector result that nothing reads.

use super::Addresses;
use super::bursts::move_start;
use crate::ir::{Effect, Kind, Shader};
use crate::isa::{Field, Reg, SampleData};
use crate::numerics::Op;

pub fn trim_results(shader: &mut Shader) {
    let (needed, addresses) = (shader.needed_values(), Addresses::new(shader));
    shader.rewrite_insts(|mut inst, out| {
        let first = inst.results.iter().position(|result| needed[result.index()]).unwrap_or(0);
        let end = inst
            .results
            .iter()
            .rposition(|result| needed[result.index()])
            .map_or(inst.results.len(), |last| last + 1);
        match inst.effect().filter(|effect| !effect.is_coherent()) {
            Some(Effect::Load(..)) => {
                // Without a constant to change, a later start would cost an addition.
                let start = addresses.extent(inst.args[0], 0).start;
                let first = if start == 0 { 0 } else { first };
                inst.results = inst.results[first..end].to_vec();
                move_start(&mut inst, start + 4 * first as i64, &addresses, out);
            }
            Some(Effect::Interpolate { instr, coefficients, .. }) if !instr.has(Field::Half) => {
                let first =
                    if usize::from(coefficients) + 4 * first < Reg::OFFSET_LIMIT.into() { first } else { 0 };
                inst.results = inst.results[first..end].to_vec();
                move_start(&mut inst, i64::from(coefficients) + 4 * first as i64, &addresses, out);
            }
            Some(Effect::Sample(instr, level, memory))
                if end > 0
                    && instr.is(Field::SampleData, SampleData::Filtered)
                    && !instr.has(Field::Half) =>
            {
                inst.results.truncate(end);
                inst.kind =
                    Kind::Effect(Effect::Sample(instr.with(Field::Channels, end as u32), level, memory));
            }
            Some(Effect::Unpack(conversion, element)) => {
                let element = element + first as u8;
                inst.results = inst.results[first..end].to_vec();
                inst.kind = match inst.results.len() {
                    1 => Kind::Pure(Op::Unpack(conversion, element)),
                    _ => Kind::Effect(Effect::Unpack(conversion, element)),
                };
            }
            _ => {}
        }
        out.push(inst);
    });
}
