//! The e-graph: rules, their checks, saturation and extraction.

pub mod check;
mod load;
mod rule;
mod syntax;

pub use load::RuleSet;
pub use rule::{Fact, Guard, Rule, Term};
