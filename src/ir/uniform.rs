//! Finds the `if`s and loops that all lanes of a task go through together.

use super::{Effect, Exit, Inst, Kind, Memory, Receivers, Region, Shader, Statement, Value};
use crate::isa::Bank;

/// For each `if` and loop, in the order in which they begin.
pub fn uniform_statements(shader: &Shader, written_banks: &[Bank]) -> Vec<bool> {
    let varying = vec![false; shader.widths.len()];
    let mut analysis = Analysis { written_banks, varying, uniform: Vec::new(), next: 0, again: true };
    while std::mem::take(&mut analysis.again) {
        analysis.next = 0;
        analysis.region(&shader.body, true, Receivers::default());
    }
    analysis.uniform
}

/// Takes all to be uniform, until it shows otherwise.
struct Analysis<'a> {
    written_banks: &'a [Bank],
    varying: Vec<bool>,
    uniform: Vec<bool>,
    next: usize,
    again: bool,
}

impl Analysis<'_> {
    fn pass(&mut self, values: &[Value], receivers: &[Value], together: bool) {
        for (value, receiver) in values.iter().zip(receivers) {
            if !together || self.varying[value.index()] {
                self.again |= !std::mem::replace(&mut self.varying[receiver.index()], true);
            }
        }
    }

    fn begin(&mut self, uniform: bool) -> usize {
        self.next += 1;
        self.uniform.resize(self.uniform.len().max(self.next), true);
        self.uniform[self.next - 1] &= uniform;
        self.next - 1
    }

    fn varies(&self, inst: &Inst) -> bool {
        let follows_arguments = match inst.kind {
            Kind::Const(_) | Kind::Pure(_) => true,
            Kind::Input(reg) => reg.bank == Bank::Shared,
            Kind::Effect(Effect::Read(reg)) => {
                reg.bank == Bank::Shared && !self.written_banks.contains(&reg.bank)
            }
            Kind::Effect(Effect::Vote { .. }) => return false,
            Kind::Effect(effect) if effect.is_coherent() => false,
            Kind::Effect(effect) => {
                matches!(effect, Effect::Load(_, Memory::ReadOnly) | Effect::Pack(_) | Effect::Unpack(..))
            }
        };
        !follows_arguments || inst.args.iter().any(|arg| self.varying[arg.index()])
    }

    /// Says whether some lanes may leave the loop's body without the others.
    fn region(&mut self, region: &Region, together: bool, receivers: Receivers) -> bool {
        let mut parts = !together && region.exit != Exit::Yield;
        for statement in &region.statements {
            match statement {
                Statement::Inst(inst) => {
                    let varies = self.varies(inst);
                    inst.results.iter().for_each(|result| self.varying[result.index()] = varies);
                }
                Statement::If(branch) => {
                    let number = self.begin(together && !self.varying[branch.condition.index()]);
                    for arm in &branch.arms {
                        parts |= self.region(arm, self.uniform[number], receivers.in_arm(&branch.results));
                    }
                }
                Statement::Loop(repeat) => {
                    let number = self.begin(together);
                    self.pass(&repeat.initial, &repeat.parameters, together);
                    if self.region(
                        &repeat.body,
                        self.uniform[number],
                        Receivers::in_loop(&repeat.parameters, &repeat.results),
                    ) {
                        self.again |= std::mem::take(&mut self.uniform[number]);
                    }
                }
            }
        }
        self.pass(&region.passes, receivers.of(region.exit), together);
        parts
    }
}
