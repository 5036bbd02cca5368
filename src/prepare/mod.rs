//! Changes to the skeleton of the IR, made before its values go into the e-graph.

mod address;
mod bursts;
mod dead;
mod elements;
mod flatten;
mod indices;
mod lifetimes;
mod stores;
mod trim;
mod words;

pub use address::Addresses;
pub use bursts::merge_bursts;
pub use dead::drop_dead_code;
pub use elements::lower_upper_element_tests;
pub use flatten::flatten_ifs;
pub use indices::{fold_index_constants, reach_far_registers};
pub use lifetimes::live_words;
pub use stores::merge_stores;
pub use trim::trim_results;
