//! Lets a group be tried before allocation.

use smallvec::SmallVec;

use super::op::{Operand, VReg};
use crate::isa::Reg;

/// Gives each virtual register of a group a low temp of its own.
#[derive(Default)]
pub struct StandIns(SmallVec<[VReg; 12]>);

impl StandIns {
    pub fn register(&mut self, operand: Operand) -> Option<Reg> {
        match operand {
            Operand::Fixed(reg) => Some(reg),
            Operand::Virtual(vreg) => {
                let known = self.0.iter().position(|&other| other == vreg);
                self.0.extend(known.is_none().then_some(vreg));
                Some(Reg::temp(known.unwrap_or(self.0.len() - 1) as u16))
            }
            Operand::Wire { .. } | Operand::Unused => None,
        }
    }
}
