//! The Rogue instruction set: registers, the op tables, groups, and their bytes.

mod constants;
mod core;
mod decode;
mod encode;
mod field;
mod group;
mod instr;
mod layout;
mod operands;
mod reg;
mod table;

pub use constants::{constant_register, constant_value, constants};
pub use core::Core;
pub use decode::decode;
pub use encode::{align_end, encode};
pub use field::*;
pub use group::{Alu, Bus, Condition, Forms, Group, Phase, Route};
pub use instr::Instr;
pub use operands::{Half, sources_size};
pub use reg::{Bank, Reg, special};
pub use table::{OpInfo, Opcode};
