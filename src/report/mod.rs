//! Naive, Mesa's and optimized code side by side: as a table, as JSON and as a page.

mod attribution;
mod baseline;
mod budget;
pub mod cost;
mod dot;
pub mod explain;
mod figures;
mod gate;
mod hoisting;
mod html;
mod identity;
mod row;
pub mod rules;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod view;

use serde::Serialize;

pub use baseline::{Baseline, Changes};
pub use budget::{Budget, Limit};
pub use dot::dot;
pub use figures::{Figures, Metric};
pub use gate::NOTHING_CHECKED;
pub use hoisting::Hoisting;
pub use identity::Identity;
pub use row::{Facts, Row, Verification};
pub use table::inert;
pub use view::View;

use crate::attribute::Attribution;
use summary::Summary;

/// Goes up when a JSON field is removed or changes its meaning. `docs/json.md` has the schema.
pub const JSON_VERSION: u32 = 1;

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
    pub shaders: Vec<Row>,
    pub failures: Vec<Failure>,
    summary: Summary,
    pub baseline: Option<Changes>,
    pub budget: Option<Budget>,
    pub attribution: Option<Attribution>,
}

impl Comparison {
    pub fn new(settings: Settings, shaders: Vec<Row>, failures: Vec<Failure>) -> Self {
        let summary = Summary::of(&shaders);
        Self {
            version: JSON_VERSION,
            settings,
            shaders,
            failures,
            summary,
            baseline: None,
            budget: None,
            attribution: None,
        }
    }
}
