//! What is counted of a binary.

use serde::{Deserialize, Serialize};

use crate::choice::choice;
use crate::isa::{Census, Group};

/// What one compiler's result costs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    #[serde(flatten)]
    pub census: Census,
    /// Absent for Mesa if the log has no statistics.
    pub temps: Option<u32>,
}

choice! {
    /// The figures that are compared. Less is better.
    #[derive(Serialize)]
    #[serde(rename_all = "lowercase")]
    pub enum Metric { Bytes = 0 "bytes", Groups = 1 "groups", Cycles = 2 "cycles", Temps = 3 "temps" }
}

impl Figures {
    pub fn new(groups: &[Group], temps: Option<u32>) -> Self {
        Self { census: Census::of(groups), temps }
    }

    pub(super) fn get(&self, metric: Metric) -> Option<u32> {
        match metric {
            Metric::Bytes => Some(self.census.bytes),
            Metric::Groups => Some(self.census.groups),
            Metric::Cycles => Some(self.census.cycles),
            Metric::Temps => self.temps,
        }
    }
}
