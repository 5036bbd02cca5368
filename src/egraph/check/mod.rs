//! Whether rules are exact: [`test`] tries inputs, and [`Solver::prove`] covers them all.
//!
//! A rule is exact if both sides give the same bits wherever its guards hold, in both rounding modes.
//! Only where the left side is a NaN made by float arithmetic may the right side be another NaN.

mod draw;
mod inputs;
mod meaning;
mod property;
mod prover;
mod tester;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use super::RuleSet;
use crate::error::Result;
pub use draw::Draw;
pub use inputs::Inputs;
pub use prover::{Proof, Solver};
pub use tester::{DEFAULT_SEED, test};

impl RuleSet {
    /// The shipped rules and those at a path, as [`RuleSet::load`] finds them. Each must pass its tests.
    pub fn shipped_with(path: &Path) -> Result<Arc<Self>> {
        let added = Self::load(path)?;
        if let Some(error) = added.rules.par_iter().find_map_first(|rule| test(rule, DEFAULT_SEED).err()) {
            return Err(error);
        }
        let mut all = Self::clone(&Self::shipped());
        all.extend(added)?;
        Ok(Arc::new(all))
    }
}
