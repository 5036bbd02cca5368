//! The e-graph: rules, their checks, saturation, selection and extraction.

mod candidates;
pub mod check;
mod components;
mod cost;
mod derivation;
mod extract;
mod facts;
mod language;
mod load;
mod machine;
mod naive;
mod rule;
mod saturate;
mod search;
mod selection;
mod sketch;
mod snapshot;
mod sources;
mod syntax;
mod terms;
mod tiles;

pub use candidates::Candidates;
pub use cost::{Price, Target};
pub use extract::Extraction;
pub use facts::Facts;
pub use language::Node;
pub use load::RuleSet;
pub use naive::lower_naively;
pub use rule::{Fact, Guard, Rule, Term};
pub use saturate::{Budget, saturate, saturate_given};
pub use selection::Grammar;
pub use terms::Terms;
pub use tiles::{Reach, Selector, Tile, Truth, class_of, value_number};
