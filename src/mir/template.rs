//! A group whose registers are not chosen yet.

use std::hash::{Hash, Hasher};

use crate::isa::Group;

/// An operand of the op that a template belongs to, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    Arg(u8),
    Result(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Template {
    /// It names no register.
    pub group: Group,
    /// What goes in s0..s5, and what w0 and w1 write.
    pub sources: [Option<Binding>; 6],
    pub dests: [Option<Binding>; 2],
}

/// The ops tell nearly all templates apart, and are a small part of one.
impl Hash for Template {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.group.ops().for_each(|(_, instr)| instr.hash(state));
    }
}

impl Template {
    pub fn new(group: Group) -> Self {
        Self { group, sources: [None; 6], dests: [None; 2] }
    }
}
