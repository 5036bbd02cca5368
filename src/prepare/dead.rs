//! Drops the instructions, results and `if`s that nothing needs.

use crate::ir::{Receivers, Region, Shader, Statement, Value};

pub fn drop_dead_code(shader: &mut Shader) {
    let needed = shader.needed_values();
    sweep(&mut shader.body, Receivers::default(), &needed);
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
            inst.effect().is_some_and(|effect| effect.has_side_effect()) || inst.results.iter().any(is_needed)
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
