mod census;
mod corpus;
mod forms;
mod fuzz;
mod legality;

use super::{Group, assemble};

#[track_caller]
fn groups(text: &str) -> Vec<Group> {
    assemble(text, false).unwrap_or_else(|error| panic!("{text}: {error}")).groups
}
