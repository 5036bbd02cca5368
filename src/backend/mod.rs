//! From the IR's skeleton and the extracted tiles to groups with real registers.

mod assign;
mod bound;
mod check;
mod coalesce;
mod control;
mod dead;
mod elaborate;
mod emit;
mod liveness;
mod naive;
mod order;
mod pack;
pub mod prepare;
mod profile;
mod reorder;
mod repeat;
mod share;
mod spill;
mod uniform;
mod waits;

pub use assign::{Assignment, assign};
pub use bound::{Bound, bound};
pub use check::check_assignment;
pub use coalesce::{Coalescing, coalesce};
pub use control::{Layout, lay_out};
pub use dead::drop_dead_ops;
pub use elaborate::elaborate;
pub use emit::{Code, emit};
pub use liveness::Ranges;
pub use naive::{issue_singly, lower_naively};
pub use pack::{Exact, Packing, Region, Tactic, pack};
pub use reorder::reorder;
pub use repeat::{Repeats, repeat_copies, repeat_outputs, spread_fills};
pub use share::share;
pub use spill::spill;
