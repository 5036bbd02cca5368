//! The measure of attribution.

use std::ops::{AddAssign, SubAssign};

use serde::Serialize;

use crate::isa::Group;

/// Less code. It is negative where the code grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Saving {
    pub groups: i64,
    pub bytes: i64,
}

impl Saving {
    /// What it would save to be rid of these groups.
    pub fn of<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Self {
        let mut sum = Self::default();
        groups
            .into_iter()
            .for_each(|group| sum += Self { groups: 1, bytes: group.size().unwrap_or(0) as i64 });
        sum
    }

    pub fn between<'a, G: IntoIterator<Item = &'a Group>>(before: G, after: G) -> Self {
        let mut saving = Self::of(before);
        saving -= Self::of(after);
        saving
    }
}

impl AddAssign for Saving {
    fn add_assign(&mut self, other: Self) {
        self.groups += other.groups;
        self.bytes += other.bytes;
    }
}

impl SubAssign for Saving {
    fn sub_assign(&mut self, other: Self) {
        *self += Self { groups: -other.groups, bytes: -other.bytes };
    }
}
