//! What a binary did wrong, and where.

use crate::error::Error;
use crate::isa::{Group, listing_lines};

/// Boxed, to keep the simulator's results small.
#[derive(Debug)]
pub struct Fault(Box<Details>);

#[derive(Debug, Default)]
struct Details {
    message: String,
    group: Option<u32>,
    lane: Option<usize>,
    /// The group that first computed a word which the IR never has, and that word.
    stray: Option<(u32, u64)>,
}

pub type Faulty<T> = Result<T, Fault>;

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    pub fn in_group(mut self, group: u32) -> Self {
        self.0.group = Some(group);
        self
    }

    pub fn in_lane(mut self, lane: usize) -> Self {
        self.0.lane = Some(lane);
        self
    }

    pub fn after_stray(mut self, stray: Option<(u32, u64)>) -> Self {
        self.0.stray = stray;
        self
    }

    /// The error for a user, with the text of the groups that it names.
    pub fn report(self, groups: &[Group]) -> Error {
        let Details { mut message, group, lane, stray } = *self.0;
        let lines = listing_lines(groups);
        let name = |group: u32| format!("group {group} (`{}`)", lines[group as usize].text);
        if let Some((first, bits)) = stray.filter(|&(first, _)| Some(first) != group) {
            message += &format!("; it comes from {}, where {bits:#010x} is no value of the IR", name(first));
        }
        let place: Vec<_> =
            group.map(name).into_iter().chain(lane.map(|lane| format!("lane {lane}"))).collect();
        Error::new(if place.is_empty() { message } else { format!("{}: {message}", place.join(", ")) })
    }
}
