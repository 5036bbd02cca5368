//! How much a check has shown, and when that is too little to go unremarked.

use std::fmt;

/// A check that reaches fewer of the groups than this gets a warning.
const ENOUGH_PERCENT: usize = 90;
/// Below this, most of the binary is untested.
const BARE_PERCENT: usize = 50;

/// How much a check that found no fault has shown. It displays as its reach, in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The groups in the binary, without those of a feedback that can never take place.
    pub groups: usize,
    /// How many of them ran in some lane.
    pub reached: usize,
    /// The instructions of the IR that can be seen from outside: outputs, stores, atomics, feedback and signals.
    pub effects: usize,
    /// How many of them ran in some lane. Whether the binary does the others was not tested.
    pub effects_reached: usize,
    /// The input line of the first effect that never ran.
    pub first_unreached_effect: Option<u32>,
    /// On how many sets of inputs both sides ended and agreed.
    pub runs: usize,
    /// Whether there was such a run. If not, the check is no pass.
    pub conclusive: bool,
}

impl Verdict {
    /// The share of the groups that ran, rounded down.
    pub fn reach_percent(&self) -> usize {
        100 * self.reached / self.groups.max(1)
    }

    pub(super) fn has_enough_groups(&self) -> bool {
        self.reach_percent() >= ENOUGH_PERCENT
    }

    /// Whether the check says too little to rely on: it is inconclusive, or fewer than half of the groups ran,
    /// or fewer than half of the effects.
    pub fn barely_reached(&self) -> bool {
        !self.conclusive
            || self.reach_percent() < BARE_PERCENT
            || 100 * self.effects_reached < BARE_PERCENT * self.effects
    }

    pub(crate) fn sentence(&self) -> String {
        match self.runs {
            0 => "inconclusive: no run came to an end".into(),
            1 => format!("passed: 1 run agreed with the IR, and {self}"),
            runs => format!("passed: {runs} runs agreed with the IR, and {self}"),
        }
    }

    /// What a user should be told, if the check is inconclusive, reached under 90% of the groups, or missed an effect.
    /// The words go on from "the check".
    pub fn warning(&self) -> Option<String> {
        if !self.conclusive {
            return Some("is inconclusive: no simulated run came to an end".into());
        }
        let groups = (!self.has_enough_groups()).then(|| {
            format!("reached only {} of {} groups ({}%)", self.reached, self.groups, self.reach_percent())
        });
        let effects = self.first_unreached_effect.map(|line| match self.effects - self.effects_reached {
            1 => format!("never ran the effect at line {line}"),
            missed => format!("never ran {missed} of {} effects, the first at line {line}", self.effects),
        });
        groups.into_iter().chain(effects).reduce(|groups, effects| format!("{groups}, and {effects}"))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { groups, reached, effects, effects_reached, .. } = self;
        let percent = self.reach_percent();
        write!(
            f,
            "reached {reached} of {groups} groups ({percent}%) and {effects_reached} of {effects} effects"
        )
    }
}
