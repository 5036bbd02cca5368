//! What the virtual GPU has run, and what it has not.

use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use crate::error::Error;

/// docs/virtual-gpu.md describes the fields.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    pub dispatches: u64,
    pub lane_groups: u64,
    pub seconds: f64,
    pub buffer_transfers: u64,
    #[serde(serialize_with = "as_list")]
    pub not_executed: IndexSet<String>,
    /// For each device that was lost, why.
    pub lost: Vec<String>,
}

fn as_list<S: Serializer>(set: &IndexSet<String>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(set)
}

impl Tally {
    pub(super) fn skip(&mut self, what: impl Into<String>) {
        self.not_executed.insert(what.into());
    }

    pub(super) fn lose(&mut self, why: &Error) {
        self.lost.push(why.help.as_ref().map_or(why.to_string(), |help| format!("{why}; {help}")));
    }

    /// The lines for the end of a run.
    pub fn summary(&self) -> impl Iterator<Item = String> {
        let (dispatches, transfers) = (self.dispatches, self.buffer_transfers);
        let ran = (dispatches + transfers > 0).then(|| {
            let plurals =
                [(dispatches, "es"), (transfers, "s")].map(|(count, end)| if count == 1 { "" } else { end });
            format!("ran {dispatches} dispatch{} and {transfers} buffer transfer{}", plurals[0], plurals[1])
        });
        let skipped = self.not_executed.iter().map(|what| format!("did not execute {what}"));
        let lost = self.lost.iter().map(|why| format!("lost the device: {why}"));
        ran.into_iter().chain(skipped).chain(lost).map(|line| format!("rogueopt: the virtual GPU {line}"))
    }
}
