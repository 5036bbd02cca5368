//! Where the values go that a region passes on.

use super::{Exit, Value};

/// The values that take what each kind of exit passes, from some place in a shader.
#[derive(Clone, Copy, Default)]
pub struct Receivers<'a> {
    yields: &'a [Value],
    breaks: &'a [Value],
    continues: &'a [Value],
}

impl<'a> Receivers<'a> {
    pub fn in_loop(parameters: &'a [Value], results: &'a [Value]) -> Self {
        Self { yields: &[], breaks: results, continues: parameters }
    }

    pub fn in_arm(self, results: &'a [Value]) -> Self {
        Self { yields: results, ..self }
    }

    pub fn of(self, exit: Exit) -> &'a [Value] {
        match exit {
            Exit::Yield => self.yields,
            Exit::Break => self.breaks,
            Exit::Continue => self.continues,
        }
    }
}
