//! Which values some effect depends on: the marking of dead-code elimination.

use super::{Effect, Exit, Receivers, Region, Shader, Statement, Value};

impl Shader {
    /// By value, whether some side effect depends on it.
    pub fn needed_values(&self) -> Vec<bool> {
        self.values_needed_by(Effect::has_side_effect)
    }

    /// By value, whether one of these effects or the end of a loop depends on it.
    pub fn values_needed_by(&self, is_root: fn(Effect) -> bool) -> Vec<bool> {
        let mut marker = Marker { is_root, needed: vec![false; self.widths.len()], again: true };
        while std::mem::take(&mut marker.again) {
            marker.region(&self.body, Receivers::default());
        }
        marker.needed
    }
}

struct Marker {
    is_root: fn(Effect) -> bool,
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
                let matters = inst.effect().is_some_and(self.is_root) || self.count(&inst.results) > 0;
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
