//! What a binary owes the driver that launches it: registers within those that it is given, and its feedback.

use super::{Fault, Faulty, Options};
use crate::ir::{Effect, Shader, Statement};
use crate::isa::{Bank, Field, Group, Opcode, Reg};

/// The driver allocates vertex inputs in blocks of this many, and Mesa uses the rest of a block as temps.
const VERTEX_INPUT_BLOCK: u16 = 4;

/// The registers that a lane has.
pub struct Allocation {
    pub temps: u32,
    pub vertex_inputs: u16,
    /// Whose limit the temps are.
    owner: String,
}

impl Allocation {
    pub fn new(shader: &Shader, options: &Options) -> Self {
        let limit = shader.temp_limit(options.core);
        let (temps, owner) = match options.temps {
            Some(temps) if temps < limit.temps => (temps, "the driver's allocation".to_owned()),
            _ => (limit.temps, limit.to_string()),
        };
        Self { temps, vertex_inputs: shader.vertex_inputs.next_multiple_of(VERTEX_INPUT_BLOCK), owner }
    }

    /// Checks the registers that a group names. A run finds those that it reaches from them.
    pub fn check(&self, group: &Group) -> Faulty<()> {
        let Self { temps, vertex_inputs, owner } = self;
        if let Some(reg) =
            group.registers().find(|reg| reg.bank == Bank::Temp && u32::from(reg.number) >= *temps)
        {
            return Err(Fault::new(format!("{reg} is past the {temps} temps of {owner}")));
        }
        let is_foreign = |reg: &&Reg| reg.bank == Bank::VertexIn && reg.number >= *vertex_inputs;
        if let Some(reg) = group.dests.iter().flatten().find(is_foreign) {
            return Err(Fault::new(format!("{reg} is past the vertex inputs that the driver allocates")));
        }
        Ok(())
    }
}

/// The driver tells the hardware to expect feedback, even from a shader in which no lane ever gives it.
pub fn check_feedback(shader: &Shader, groups: &[Group]) -> Faulty<()> {
    for statement in &shader.body.statements {
        let Statement::Inst(inst) = statement else { continue };
        let op = match inst.effect() {
            Some(Effect::AlphaFeedback) => Opcode::Alpha,
            Some(Effect::DepthFeedback) => Opcode::Depthf,
            _ => continue,
        };
        if groups.iter().filter_map(|group| group.find(op)).all(|instr| instr.has(Field::NoFeedback)) {
            return Err(Fault::new(format!(
                "it lacks the `{}` that the IR has at line {}",
                inst.kind, inst.line
            )));
        }
    }
    Ok(())
}
