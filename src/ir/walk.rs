//! What the skeleton of effects and control flow defines and reads.

use super::{Effect, Inst, Kind, Region, Statement, Value};

impl Inst {
    pub fn effect(&self) -> Option<Effect> {
        if let Kind::Effect(effect) = self.kind { Some(effect) } else { None }
    }

    /// Whether all that matters of the first argument is whether it is zero.
    fn takes_condition(&self) -> bool {
        matches!(self.effect(), Some(Effect::AlphaFeedback | Effect::DepthFeedback | Effect::Vote { .. }))
    }
}

impl Region {
    /// Visits this region and those inside it.
    pub fn for_each_region<'a>(&'a self, visit: &mut impl FnMut(&'a Region)) {
        visit(self);
        self.statements.iter().flat_map(Statement::regions).for_each(|region| region.for_each_region(visit));
    }

    /// Visits the regions inside this one, and then this one.
    pub fn for_each_region_mut(&mut self, visit: &mut impl FnMut(&mut Region)) {
        for region in self.statements.iter_mut().flat_map(Statement::regions_mut) {
            region.for_each_region_mut(visit);
        }
        visit(self);
    }

    /// Replaces each value where it is read.
    pub fn rename_uses(&mut self, new: impl Fn(Value) -> Value) {
        fn uses(statement: &mut Statement) -> &mut [Value] {
            match statement {
                Statement::Inst(inst) => &mut inst.args,
                Statement::If(branch) => std::slice::from_mut(&mut branch.condition),
                Statement::Loop(repeat) => &mut repeat.initial,
            }
        }
        self.for_each_region_mut(&mut |region| {
            let values = region.statements.iter_mut().flat_map(uses).chain(&mut region.passes);
            values.for_each(|value| *value = new(*value));
        });
    }

    /// Visits each value in program order, with its instruction unless an `if` or a loop defines it.
    pub fn for_each_definition<'a>(&'a self, visit: &mut impl FnMut(Value, Option<&'a Inst>)) {
        for statement in &self.statements {
            match statement {
                Statement::Inst(inst) => inst.results.iter().for_each(|&value| visit(value, Some(inst))),
                Statement::If(branch) => {
                    branch.arms.iter().for_each(|arm| arm.for_each_definition(visit));
                    branch.results.iter().for_each(|&value| visit(value, None));
                }
                Statement::Loop(repeat) => {
                    repeat.parameters.iter().for_each(|&value| visit(value, None));
                    repeat.body.for_each_definition(visit);
                    repeat.results.iter().for_each(|&value| visit(value, None));
                }
            }
        }
    }

    /// The values of which the skeleton only asks whether they are zero.
    pub fn conditions(&self) -> Vec<Value> {
        let condition = |statement: &Statement| match statement {
            Statement::Inst(inst) if inst.takes_condition() => Some(inst.args[0]),
            Statement::If(branch) => Some(branch.condition),
            _ => None,
        };
        let mut conditions = Vec::new();
        self.for_each_region(&mut |region| conditions.extend(region.statements.iter().filter_map(condition)));
        conditions
    }

    /// Visits the values that the skeleton reads, other than as [`Region::conditions`].
    pub fn for_each_skeleton_use(&self, visit: &mut impl FnMut(Value)) {
        fn uses(statement: &Statement) -> &[Value] {
            match statement {
                Statement::Inst(inst) if inst.effect().is_some() => {
                    &inst.args[inst.takes_condition().into()..]
                }
                Statement::Loop(repeat) => &repeat.initial,
                _ => &[],
            }
        }
        self.for_each_region(&mut |region| {
            region.statements.iter().flat_map(uses).chain(&region.passes).for_each(|&value| visit(value));
        });
    }
}
