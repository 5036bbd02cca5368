//! How many temps a shader can have on a core.

use std::fmt;

use super::{Effect, Shader, Stage};
use crate::isa::{Core, Field, Opcode};

/// The mutex behind which Mesa counts the tasks that have reached a barrier.
pub const BARRIER_MUTEX: u32 = 1;
/// What Mesa reckons with where it does not know a workgroup's size.
const LARGEST_WORKGROUP: u32 = 512;

/// The most temps that a shader may use. It displays as the core or the workgroup that sets the limit.
#[derive(Clone, Copy, Debug)]
pub struct TempLimit {
    pub temps: u32,
    core: Core,
    workgroup_size: Option<u32>,
}

impl Shader {
    pub fn has_barrier(&self) -> bool {
        let mut found = false;
        self.body.for_each_inst(&mut |inst| {
            found |= matches!(inst.effect(), Some(Effect::Signal(instr))
                if instr.op == Opcode::Mutex && instr.is(Field::MutexId, BARRIER_MUTEX));
        });
        found && self.stage == Stage::Compute
    }

    /// The tasks that meet at a barrier must all be resident at once, or the first waits for ever.
    pub fn temp_limit(&self, core: Core) -> TempLimit {
        let temps = if self.has_barrier() {
            core.max_temps_with_barrier(self.workgroup_size.unwrap_or(LARGEST_WORKGROUP))
        } else {
            core.max_temps()
        };
        TempLimit { temps, core, workgroup_size: self.workgroup_size }
    }
}

impl fmt::Display for TempLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let core = self.core;
        match self.workgroup_size {
            _ if self.temps == core.max_temps() => write!(f, "{core}"),
            Some(lanes) => write!(f, "a workgroup of {lanes} lanes with a barrier on {core}"),
            None => write!(f, "a workgroup of unknown size with a barrier on {core}"),
        }
    }
}
