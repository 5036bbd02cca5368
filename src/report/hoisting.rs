//! What a driver must do for a result whose uniform work is hoisted, as JSON and as text.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Figures;
use crate::compile::Compiled;
use crate::ir::Upload;
use crate::{isa, sim};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hoisting {
    pub free_shared: u16,
    pub free_shared_is_estimate: bool,
    pub shared_registers: u16,
    pub uploads: Vec<Upload>,
    pub preamble: Option<Preamble>,
    /// Those that each lane still has.
    pub loads_left: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Preamble {
    pub offset: u32,
    #[serde(flatten)]
    pub figures: Figures,
}

impl Hoisting {
    pub fn of(compiled: &Compiled) -> Option<Self> {
        let hoisted = compiled.hoisted.as_ref()?;
        Some(Self {
            free_shared: hoisted.free_shared,
            free_shared_is_estimate: hoisted.is_estimate,
            shared_registers: hoisted.shared_registers,
            uploads: hoisted.uploads.clone(),
            preamble: hoisted.preamble.as_ref().map(|preamble| Preamble {
                offset: preamble.offset,
                figures: Figures::new(&preamble.groups, Some(preamble.temps)),
            }),
            loads_left: isa::loads(&compiled.groups),
        })
    }

    pub fn for_check(&self) -> sim::Hoisting {
        let launch = |Preamble { offset, figures }| sim::Launch {
            offset: offset as usize,
            temps: figures.temps.unwrap_or(0),
        };
        sim::Hoisting {
            registers: self.free_shared.into()..self.shared_registers.into(),
            uploads: self.uploads.clone(),
            preamble: self.preamble.map(launch),
        }
    }

    /// The words that come from buffers, and the literals.
    pub fn uploaded_words(&self) -> [u32; 2] {
        let words = |literals: bool| {
            let wanted = |upload: &&Upload| matches!(upload, Upload::Literals { .. }) == literals;
            self.uploads.iter().filter(wanted).map(|upload| upload.registers().len() as u32).sum()
        };
        [words(false), words(true)]
    }

    /// A lane's figures with all the code and data that hoisting adds: the preamble, and four bytes for a literal.
    pub fn total(&self, mut lane: Figures) -> Figures {
        let preamble = self.preamble.map(|preamble| preamble.figures.census).unwrap_or_default();
        lane.census.bytes += preamble.bytes + 4 * self.uploaded_words()[1];
        lane.census.groups += preamble.groups;
        lane.census.cycles += preamble.cycles;
        lane
    }
}

/// One line.
impl fmt::Display for Hoisting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { free_shared, shared_registers, loads_left, .. } = *self;
        let [words, literals] = self.uploaded_words();
        let results = u32::from(shared_registers - free_shared) - words - literals;
        let estimate = if self.free_shared_is_estimate { " (an estimate)" } else { "" };
        write!(
            f,
            "shared registers from sh{free_shared}{estimate}: {words} from buffers, {literals} literal"
        )?;
        if self.preamble.is_some() {
            write!(f, ", {results} from the preamble")?;
        }
        write!(f, "; loads left: {loads_left}")
    }
}
