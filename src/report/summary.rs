//! Totals and means over many shaders, in the manner of Mesa's shader-db.

use serde::Serialize;

use super::{Figures, Metric, Row, Verification};
use crate::choice::Choice;

/// One figure of many shaders, before and after.
#[derive(Clone, Debug, Serialize)]
pub struct Total {
    pub metric: Metric,
    pub shaders: usize,
    pub before: u64,
    pub after: u64,
    /// The geometric mean of after over before.
    pub ratio: f64,
    pub helped: usize,
    pub hurt: usize,
}

impl Total {
    fn of(metric: Metric, pairs: &[(u32, u32)]) -> Option<Self> {
        let log_sum: f64 = pairs.iter().map(|&(before, after)| ratio(before, after).ln()).sum();
        (!pairs.is_empty()).then(|| Self {
            metric,
            shaders: pairs.len(),
            before: pairs.iter().map(|pair| u64::from(pair.0)).sum(),
            after: pairs.iter().map(|pair| u64::from(pair.1)).sum(),
            ratio: (log_sum / pairs.len() as f64).exp(),
            helped: pairs.iter().filter(|(before, after)| after < before).count(),
            hurt: pairs.iter().filter(|(before, after)| after > before).count(),
        })
    }

    /// A total for each metric that some pair has on both sides.
    pub fn all(pairs: impl Iterator<Item = (Figures, Figures)> + Clone) -> Vec<Self> {
        let total = |&metric: &Metric| {
            let known = pairs.clone().filter_map(|(before, after)| before.get(metric).zip(after.get(metric)));
            Self::of(metric, &known.collect::<Vec<_>>())
        };
        Metric::ALL.iter().filter_map(total).collect()
    }
}

/// Zero counts as one, so that a shader with no temps does not decide a mean alone.
fn ratio(before: u32, after: u32) -> f64 {
    f64::from(after.max(1)) / f64::from(before.max(1))
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub against_naive: Vec<Total>,
    pub against_mesa: Vec<Total>,
    /// The same with the preambles and the literals. Empty if hoisting was off.
    pub total_against_mesa: Vec<Total>,
    /// The geometric mean of cycles over their lower bound.
    pub cycles_over_bound: Option<f64>,
    pub compile_ms: f64,
    pub verified: usize,
    pub inconclusive: usize,
    /// How many of those that passed did so with a warning.
    pub low_reach: usize,
    pub least_reach_percent: Option<usize>,
}

impl Summary {
    pub fn of(rows: &[Row]) -> Self {
        let distinct = Row::distinct(rows);
        let bounds: Vec<_> =
            distinct.iter().map(|row| (row.facts.cycle_bound, row.optimized.census.cycles)).collect();
        let count = |verification| rows.iter().filter(|row| row.facts.verification == verification).count();
        let reaches = rows.iter().filter_map(|row| row.facts.reach.as_ref());
        let with_hoisted = |row: &&Row| Some((row.mesa?, row.facts.hoisting.as_ref()?.total(row.optimized)));
        Self {
            against_naive: Total::all(distinct.iter().filter_map(|row| Some((row.naive?, row.optimized)))),
            against_mesa: Total::all(distinct.iter().filter_map(|row| Some((row.mesa?, row.optimized)))),
            total_against_mesa: Total::all(distinct.iter().filter_map(with_hoisted)),
            cycles_over_bound: Total::of(Metric::Cycles, &bounds).map(|total| total.ratio),
            compile_ms: rows.iter().fold(0.0, |sum, row| sum + row.facts.compile_ms),
            verified: count(Verification::Passed),
            inconclusive: count(Verification::Inconclusive),
            low_reach: reaches
                .clone()
                .filter(|reach| reach.verdict.conclusive && reach.warning.is_some())
                .count(),
            least_reach_percent: reaches.map(|reach| reach.percent).min(),
        }
    }
}
