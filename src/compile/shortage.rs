//! The error for a shader that does not fit its temps.

use super::options::Options;
use crate::error::Error;
use crate::ir::Shader;

/// A store to the spill area takes an address and a word.
const FEWEST_TO_SPILL: u32 = 3;

/// Says whose limit is in the way, and advises only what can lift it.
pub fn too_few_temps(shader: &Shader, options: &Options, needed: u32) -> Error {
    let (limit, hardware) = (options.temp_limit(shader), shader.temp_limit(options.core));
    let spills = options.spill_info.is_some();
    let temps = if needed == 1 { "temp" } else { "temps" };
    let mut message = if spills {
        format!("{limit} temps are too few even with spills; the best attempt took {needed}")
    } else {
        format!("the shader needs {needed} {temps}, and may use {limit}")
    };
    if needed > hardware.temps && limit < options.core.max_temps() {
        message += &format!("; the limit of {hardware} is {}", hardware.temps);
    }
    let is_lowered = needed > hardware.temps && needed <= options.core.max_temps();
    let remedies = [
        (needed <= hardware.temps, "allow more with --max-temps"),
        (is_lowered && shader.workgroup_size.is_some(), "make the workgroup smaller"),
        (
            is_lowered && shader.workgroup_size.is_none(),
            "give the workgroup's size (`workgroup_size: X, Y, Z` at the top of PCO IR, \
                 `workgroup-size N` in rogueopt's IR, or a log with NIR)",
        ),
        (!spills && limit >= FEWEST_TO_SPILL, "name the driver's spill area with --spill-info"),
    ];
    let remedies: Vec<&str> =
        remedies.into_iter().filter_map(|(helps, remedy)| helps.then_some(remedy)).collect();
    Error { help: (!remedies.is_empty()).then(|| remedies.join(", or ")), ..Error::new(message) }
}
