//! The Rogue instruction set: registers, the op tables, groups, and their bytes.

mod census;
mod check;
mod classify;
mod constants;
mod core;
mod decode;
mod encode;
mod field;
mod flow;
mod footprint;
mod forms;
mod group;
mod instr;
mod layout;
mod operands;
mod phase;
mod reg;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod units;

pub use census::{Census, branch_targets, loads, offsets};
pub use classify::forms_by_group;
pub use constants::{constant_value, constants};
pub use core::{Core, TEMP_STEP};
pub use decode::{MAX_BINARY_MEBIBYTES, decode, decode_to_end};
pub use encode::{align_end, encode, is_end_aligned};
pub use field::*;
pub use forms::{Form, FormSet, Forms};
pub use group::{Bus, Condition, Group, Route};
pub use instr::Instr;
pub use phase::{Alu, Phase};
pub use reg::{Bank, Reg, check_spill_info, constant_register, special};
pub use table::Opcode;
pub use text::{Assembly, ListingLine, assemble, listing, listing_lines, mnemonic_text, parse_mnemonic};
pub use units::Unit;
