//! A virtual GPU, which runs the compute jobs that Mesa's driver submits to its DRM shim.
//!
//! It takes what a real one gets, and no IR:
//!
//! ```text
//! job ─▶ control stream ─▶ kernel ─▶ PDS program ─▶ registers, and a task ─▶ the simulator runs its bytes
//!        (cdm)             (kernel)  (pds)          (workgroup)              (crate::sim)
//! ```
//!
//! The CDM is the unit that walks a job's kernels. For each workgroup and each lane it runs a program on the PDS, a small
//! processor that fills registers and starts tasks on the shader core. Workgroups run one after another, so a job always
//! gives the same result. `docs/virtual-gpu.md` says what is modelled and what loses the device.

mod cdm;
mod defect;
mod kernel;
mod memory;
mod pds;
mod shader;
mod tally;
#[cfg(test)]
mod tests;
mod wire;
mod workgroup;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::defect::Defect;
pub use self::tally::Tally;
use crate::error::{Error, Result};
use crate::isa::Core;

const BREAK_VARIABLE: &str = "ROGUEOPT_VIRTUAL_BREAK";
const WATCHDOG_VARIABLE: &str = "ROGUEOPT_VIRTUAL_WATCHDOG";

/// What all the processes of an application share.
pub struct Gpu {
    core: Core,
    defect: Option<Defect>,
    /// How many groups the tasks of one workgroup may issue, before it counts as one that never ends.
    watchdog: u64,
    /// By the code.
    labels: Mutex<HashMap<Vec<u8>, Label>>,
    tally: Mutex<Tally>,
}

/// What the compiler's side knows of some code. No result depends on it.
#[derive(Clone, Debug)]
pub struct Label {
    pub name: String,
    /// The first of the three shared registers that describe the spill area.
    pub spill_info: Option<u16>,
}

impl Gpu {
    const USUAL_WATCHDOG: u64 = 10_000_000;

    /// Takes its settings from the environment.
    pub fn new(core: Core) -> Result<Self> {
        Ok(Self {
            core,
            defect: setting(BREAK_VARIABLE)?,
            watchdog: setting(WATCHDOG_VARIABLE)?.unwrap_or(Self::USUAL_WATCHDOG),
            labels: Mutex::default(),
            tally: Mutex::default(),
        })
    }

    /// Gives code a name for messages. Several shaders may have the same code.
    pub fn label(&self, code: &[u8], label: Label) {
        let mut labels = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        match labels.get_mut(code) {
            Some(known) => known.name += &format!(" or {}", label.name),
            None => drop(labels.insert(code.to_vec(), label)),
        }
    }

    fn label_of(&self, code: &[u8]) -> Option<Label> {
        self.labels.lock().unwrap_or_else(PoisonError::into_inner).get(code).cloned()
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn setting<T: std::str::FromStr<Err: std::fmt::Display>>(variable: &str) -> Result<Option<T>> {
    let value = std::env::var_os(variable).filter(|value| !value.is_empty());
    let parse = |value: std::ffi::OsString| value.to_string_lossy().parse();
    value.map(parse).transpose().map_err(|why| Error::new(format!("{variable} is wrong: {why}")))
}

/// `count` bits of a word, from bit `first` up.
fn bits(word: impl Into<u64>, first: u32, count: u32) -> u32 {
    (word.into() >> first & ((1 << count) - 1)) as u32
}
