//! Whether a comparison passes.

use super::Comparison;

pub const NOTHING_CHECKED: &str = "none of these shaders is in the baseline, so nothing was checked";

impl Comparison {
    /// Why the command fails, if it does.
    pub fn objections(&self) -> Vec<String> {
        let counts = [
            ("shaders that gave no result", self.failures.len()),
            (
                "figures that grew past the threshold",
                self.baseline.as_ref().map_or(0, |changes| changes.regressions()),
            ),
            ("figures over their budget", self.budget.as_ref().map_or(0, |budget| budget.over.len())),
        ];
        let counted = counts
            .into_iter()
            .filter(|&(_, count)| count > 0)
            .map(|(what, count)| format!("{what}: {count}"));
        counted.chain(self.misses_its_baseline().then(|| NOTHING_CHECKED.to_owned())).collect()
    }

    pub fn misses_its_baseline(&self) -> bool {
        !self.shaders.is_empty() && self.baseline.as_ref().is_some_and(|changes| changes.totals.is_empty())
    }
}
