//! Divides the saving against Mesa among named causes.
//!
//! A shader is first compiled with only what Mesa does too, which gives code much like Mesa's. The other causes are then
//! turned on one after another, and each is credited with the difference that it makes. So the parts add up to the
//! whole, but for some of the difference between Mesa's code and that first result, which has no name.

mod cause;
mod example;
mod ledger;
mod saving;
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

/// What one cause saves over all the shaders.
#[derive(Debug, Serialize)]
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
        let share = |cause: &Cause| Share {
            name: cause.name().to_owned(),
            kind: cause.kind(),
            what: cause.what().to_owned(),
            saving: Saving::default(),
            shaders: 0,
            smallest_shader: String::new(),
            example: None,
        };
        let mut sum =
            Self { shaders: ledgers.len(), causes: causes.iter().map(share).collect(), ..Self::default() };
        ledgers.sort_by_key(|ledger| Reverse(ledger.mesa_groups));
        for ledger in ledgers {
            let unnamed = ledger.unnamed();
            sum.whole += ledger.whole;
            sum.unnamed += unnamed;
            sum.unnamed_unsigned += Saving { groups: unnamed.groups.abs(), bytes: unnamed.bytes.abs() };
            for Step { cause, saving, example } in ledger.steps {
                let share = &mut sum.causes[cause];
                share.saving += saving;
                share.shaders += 1;
                share.smallest_shader.clone_from(&ledger.name);
                share.example = example.into_iter().chain(share.example.take()).min_by_key(Example::rank);
            }
        }
        sum.causes.retain(|share| share.shaders > 0);
        sum.causes.sort_by_key(|Share { saving: Saving { groups, bytes }, .. }| {
            Reverse(if objective == Objective::Size { (*bytes, *groups) } else { (*groups, *bytes) })
        });
        sum
    }
}
