//! What `compile` and `explain` gather from the shaders of one input, which is also their JSON.

use serde::Serialize;

use super::{Diagnostic, Outcome, output};
use crate::read::Entry;
use crate::report::{Failure, JSON_VERSION, Settings};

#[derive(Serialize)]
pub struct Results<Record> {
    version: u32,
    settings: Settings,
    pub shaders: Vec<Record>,
    failures: Vec<Failure>,
}

impl<Record: Serialize> Results<Record> {
    pub fn new(settings: Settings) -> Self {
        Self { version: JSON_VERSION, settings, shaders: Vec::new(), failures: Vec::new() }
    }

    /// Records and prints the failure of one of `entries` shaders.
    pub fn fail(&mut self, entry: &Entry, entries: usize, diagnostic: Diagnostic) {
        self.failures.push(Failure { name: entry.name.clone(), error: diagnostic.message() });
        diagnostic.about(entry, entries).print_error();
    }

    pub fn finish(self, prints_json: bool) -> Outcome {
        if prints_json {
            output::print_json(&self)?;
        }
        Ok(super::status(self.failures.is_empty()))
    }
}
