//! Naive, Mesa's and optimized code side by side: as a table, as JSON and as a page.

mod baseline;
mod dot;
pub mod explain;
mod html;
mod row;
pub mod rules;
mod summary;
mod table;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use baseline::{Baseline, Changes};
pub use dot::dot;
pub use row::{Facts, Row, Verification};
pub use table::inert;

use crate::choice::choice;
use crate::isa::{Census, Group};
use summary::Summary;

/// Goes up when a JSON field is removed or changes its meaning. `docs/json.md` has the schema.
pub const JSON_VERSION: u32 = 1;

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

    fn get(&self, metric: Metric) -> Option<u32> {
        match metric {
            Metric::Bytes => Some(self.census.bytes),
            Metric::Groups => Some(self.census.groups),
            Metric::Cycles => Some(self.census.cycles),
            Metric::Temps => self.temps,
        }
    }
}

/// A file or shader that gave no result.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub name: String,
    pub error: String,
}

/// The options that shape the code, by name, as the command line spells them.
pub type Settings = std::collections::BTreeMap<String, String>;

#[derive(Debug, Serialize)]
pub struct Comparison {
    version: u32,
    settings: Settings,
    shaders: Vec<Row>,
    pub failures: Vec<Failure>,
    summary: Summary,
    pub baseline: Option<Changes>,
}

impl Comparison {
    pub fn new(settings: Settings, shaders: Vec<Row>, failures: Vec<Failure>) -> Self {
        let summary = Summary::of(&shaders);
        Self { version: JSON_VERSION, settings, shaders, failures, summary, baseline: None }
    }
}
