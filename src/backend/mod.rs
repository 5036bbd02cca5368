//! From the IR's skeleton and the extracted tiles to groups with real registers. Each stage reads the one before:
//!
//! | Stage | Gives |
//! |---|---|
//! | [`elaborate`] | A `mir::Program`: machine ops on virtual registers. |
//! | [`place`] | Another, with each value computed where the registers allow. |
//! | [`pack`] | A `mir::Packed`, whose ops share groups. |
//! | [`layout`] | A [`Layout`]: the blocks in order, with predicates, branches and masks. |
//! | [`allocate`] | An [`Assignment`] of real registers. |
//! | [`emit`] | The [`Code`]. |

mod allocate;
mod bound;
mod elaborate;
mod emit;
mod layout;
mod pack;
mod place;

pub use allocate::{Assignment, allocate, check_assignment};
pub use bound::{Bound, bound};
pub use elaborate::{alternatives, elaborate};
pub use emit::{Code, emit};
pub use layout::{Branching, Layout, lay_out};
pub use pack::{Packing, SearchedRegion, Tactic, pack, pack_exactly, pack_singly};
pub use place::{Coalescing, Placed, Placement, Placer, Repeats};
