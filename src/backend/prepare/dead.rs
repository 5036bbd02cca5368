//! Drops the instructions, results and `if`s that nothing needs.

use crate::ir::{Exit, Receivers, Region, Shader, Statement, Value};

/// Whether some side effect depends on each value.
pub fn needed_values(shader: &Shader) -> Vec<bool> {
    let mut marker = Marker { needed: vec![false; shader.widths.len()], again: true };
    while std::mem::take(&mut marker.again) {
        marker.region(&shader.body, Receivers::default());
    }
    marker.needed
}

pub fn drop_dead_code(shader: &mut Shader) {
    let needed = needed_values(shader);
    sweep(&mut shader.body, Receivers::default(), &needed);
}

struct Marker {
    needed: Vec<bool>,
    /// A loop's parameter was found to be needed after the end of its body was seen.
    again: bool,
}

impl Marker {
    fn count(&self, values: &[Value]) -> usize {
        values.iter().filter(|value| self.needed[value.index()]).count()
    }

    fn pass(&mut self, values: &[Value], receivers: &[Value]) {
        for (value, receiver) in values.iter().zip(receivers) {
            self.needed[value.index()] |= self.needed[receiver.index()];
        }
    }

    /// Walks backward, and says whether the region does anything.
    fn region(&mut self, region: &Region, receivers: Receivers) -> bool {
        self.pass(&region.passes, receivers.of(region.exit));
        let matters = |so_far, statement| self.statement(statement, receivers) | so_far;
        region.statements.iter().rev().fold(region.exit != Exit::Yield, matters)
    }

    fn statement(&mut self, statement: &Statement, receivers: Receivers) -> bool {
        match statement {
            Statement::Inst(inst) => {
                let matters =
                    inst.effect().is_some_and(|it| it.has_side_effect()) || self.count(&inst.results) > 0;
                inst.args.iter().for_each(|arg| self.needed[arg.index()] |= matters);
                matters
            }
            Statement::If(branch) => {
                let arms =
                    branch.arms.each_ref().map(|arm| self.region(arm, receivers.in_arm(&branch.results)));
                let matters = arms.contains(&true) || self.count(&branch.results) > 0;
                self.needed[branch.condition.index()] |= matters;
                matters
            }
            Statement::Loop(repeat) => {
                let before = self.count(&repeat.parameters);
                self.region(&repeat.body, Receivers::in_loop(&repeat.parameters, &repeat.results));
                self.again |= self.count(&repeat.parameters) > before;
                self.pass(&repeat.initial, &repeat.parameters);
                true
            }
        }
    }
}

fn keep_for(values: &mut Vec<Value>, receivers: &[Value], needed: &[bool]) {
    let mut receivers = receivers.iter();
    values.retain(|_| receivers.next().is_some_and(|receiver| needed[receiver.index()]));
}

fn sweep(region: &mut Region, receivers: Receivers, needed: &[bool]) {
    let is_needed = |value: &Value| needed[value.index()];
    keep_for(&mut region.passes, receivers.of(region.exit), needed);
    region.statements.retain_mut(|statement| match statement {
        Statement::Inst(inst) => {
            inst.effect().is_some_and(|it| it.has_side_effect()) || inst.results.iter().any(is_needed)
        }
        Statement::If(branch) => {
            for arm in &mut branch.arms {
                sweep(arm, receivers.in_arm(&branch.results), needed);
            }
            branch.results.retain(is_needed);
            branch.arms.iter().any(|arm| *arm != Region::default())
        }
        Statement::Loop(repeat) => {
            sweep(&mut repeat.body, Receivers::in_loop(&repeat.parameters, &repeat.results), needed);
            keep_for(&mut repeat.initial, &repeat.parameters, needed);
            repeat.parameters.retain(is_needed);
            repeat.results.retain(is_needed);
            true
        }
    });
}
