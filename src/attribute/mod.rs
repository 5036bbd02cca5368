//! Divides the saving against Mesa among named causes.
//!
//! A shader is first compiled with only what Mesa does too, which gives code much like Mesa's. The other causes are then
//! turned on one after another, and each is credited with the difference that it makes. So the parts add up to the
//! whole, but for some of the difference between Mesa's code and that first result, which has no name.

mod cause;
mod example;
mod ledger;
mod saving;
mod surplus;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use serde::Serialize;

pub use cause::{Cause, HOIST};
pub use example::{Example, Subject};
pub use ledger::Ledger;
pub use saving::Saving;

use crate::compile::Objective;
use ledger::Step;
use surplus::Surplus;

/// What one cause saves over all the shaders.
#[derive(Debug, Default, Serialize)]
pub struct Share {
    pub name: String,
    pub kind: &'static str,
    pub what: String,
    #[serde(flatten)]
    pub saving: Saving,
    /// Those whose code it changes.
    pub shaders: usize,
    /// The one of them for which Mesa has the fewest groups.
    pub smallest_shader: String,
    pub example: Option<Example>,
    /// For a cause that covers several things, the share of each.
    pub parts: Vec<Share>,
}

impl Share {
    fn new(name: &str, kind: &'static str, what: &str) -> Self {
        Self { name: name.to_owned(), kind, what: what.to_owned(), ..Self::default() }
    }

    /// Shaders must come from the largest to the smallest.
    fn add(&mut self, shader: &str, step: &Step) {
        self.saving += step.saving;
        self.shaders +=
            usize::from(std::mem::replace(&mut self.smallest_shader, shader.to_owned()) != shader);
        self.example = step.example.clone().into_iter().chain(self.example.take()).min_by_key(Example::rank);
    }

    fn part(&mut self, name: &str, what: &str) -> &mut Self {
        let at = self.parts.iter().position(|part| part.name == name).unwrap_or_else(|| {
            self.parts.push(Self::new(name, "part", what));
            self.parts.len() - 1
        });
        &mut self.parts[at]
    }
}

/// Drops those that change no shader, and puts the greatest first.
fn rank(shares: &mut Vec<Share>, objective: Objective) {
    shares.retain(|share| share.shaders > 0);
    shares.iter_mut().for_each(|share| rank(&mut share.parts, objective));
    shares.sort_by_key(|&Share { saving: Saving { groups, bytes }, .. }| {
        Reverse(if objective == Objective::Size { (bytes, groups) } else { (groups, bytes) })
    });
}

#[derive(Debug, Default, Serialize)]
pub struct Attribution {
    pub shaders: usize,
    /// Mesa's code less ours.
    pub whole: Saving,
    /// What is left of that, after the causes.
    pub unnamed: Saving,
    /// The same, where no shader's difference offsets another's.
    pub unnamed_unsigned: Saving,
    /// Those that change some shader, the greatest first.
    pub causes: Vec<Share>,
}

impl Attribution {
    pub fn new(mut ledgers: Vec<Ledger>, causes: &[Cause], objective: Objective) -> Self {
        let shares = causes.iter().map(|cause| Share::new(cause.name(), cause.kind(), cause.what()));
        let mut sum = Self { shaders: ledgers.len(), causes: shares.collect(), ..Self::default() };
        ledgers.sort_by_key(|ledger| Reverse(ledger.mesa_groups));
        for ledger in &ledgers {
            let unnamed = ledger.unnamed();
            sum.whole += ledger.whole;
            sum.unnamed += unnamed;
            sum.unnamed_unsigned += Saving { groups: unnamed.groups.abs(), bytes: unnamed.bytes.abs() };
            for step in &ledger.steps {
                let share = &mut sum.causes[step.cause];
                share.add(&ledger.name, step);
                if let Some((name, what)) = step.surplus.and_then(Surplus::part) {
                    share.part(name, what).add(&ledger.name, step);
                }
            }
        }
        rank(&mut sum.causes, objective);
        sum
    }
}
