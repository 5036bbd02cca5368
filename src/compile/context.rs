//! Applies what a driver's request says to the options.

use super::Options;
use crate::hoist::Limits;
use crate::isa;
use crate::read::Context;

impl Options {
    /// The options for one shader. If a driver has sent it, the core, the temp limit, the spill area and the free
    /// shared registers are that driver's, and `max_temps` can only lower the limit.
    pub fn within(&self, context: Option<&Context>) -> Self {
        let Some(context) = context else { return self.clone() };
        Self {
            core: context.core,
            max_temps: Some(context.temp_limit.min(self.max_temps.unwrap_or(u32::MAX))),
            spill_info: context.spill_info.filter(|&first| isa::check_spill_info(first).is_ok()),
            shared: Limits { free_shared: Some(context.free_shared), shared_limit: context.shared_limit },
            ..self.clone()
        }
    }
}
