//! Drops the results, parameters and pure instructions that are trivial or unused, and renumbers the rest.

use crate::ir::{Kind, Receivers, Region, Shader, Statement, Value};
use crate::numerics::Width;

/// A phi: a result of an if or loop, or a loop's parameter.
pub struct Phi {
    pub value: Value,
    pub incoming: Vec<Value>,
    /// Values below this one were defined before the if or loop.
    pub first_inner: Value,
}

/// Each round removes the trivial phis of one more level of loops. Any that remain are harmless.
const ROUNDS: usize = 8;

/// For each value, itself or an earlier one that always equals it.
fn replacements(values: usize, phis: &[Phi]) -> Vec<Value> {
    let mut same: Vec<Value> = (0..values as u32).map(Value).collect();
    for _ in 0..ROUNDS {
        let mut changed = false;
        for phi in phis {
            let mut others =
                phi.incoming.iter().map(|value| same[value.index()]).filter(|&value| value != phi.value);
            if let Some(only) = others.next()
                && only < phi.first_inner
                && others.all(|other| other == only)
                && same[phi.value.index()] == phi.value
            {
                same[phi.value.index()] = only;
                changed = true;
            }
        }
        if !changed {
            break;
        }
        for at in 0..values {
            same[at] = same[same[at].index()];
        }
    }
    same
}

/// Notes what each pure value is made from, and the values that effects and branches need.
fn collect<'a>(region: &'a Region, sources: &mut [&'a [Value]], needed: &mut Vec<Value>) {
    for statement in &region.statements {
        match statement {
            Statement::Inst(inst) if matches!(inst.kind, Kind::Effect(_)) => needed.extend(&inst.args),
            Statement::Inst(inst) => sources[inst.results[0].index()] = &inst.args,
            Statement::If(branch) => needed.push(branch.condition),
            Statement::Loop(_) => {}
        }
        statement.regions().iter().for_each(|region| collect(region, sources, needed));
    }
}

fn liveness(body: &Region, phis: &[Phi], same: &[Value]) -> Vec<bool> {
    let (mut sources, mut needed) = (vec![[].as_slice(); same.len()], Vec::new());
    collect(body, &mut sources, &mut needed);
    phis.iter().for_each(|phi| sources[phi.value.index()] = &phi.incoming);
    let mut live = vec![false; same.len()];
    while let Some(value) = needed.pop() {
        let at = same[value.index()].index();
        if !std::mem::replace(&mut live[at], true) {
            needed.extend(sources[at]);
        }
    }
    live
}

pub fn prune(shader: &mut Shader, phis: &[Phi]) {
    let same = replacements(shader.widths.len(), phis);
    let live = liveness(&shader.body, phis, &same);
    let (renamed, old_widths) = (same.clone(), std::mem::take(&mut shader.widths));
    let mut rewriter = Rewriter { same, live, renamed, old_widths, widths: Vec::new() };
    rewriter.region(&mut shader.body, Receivers::default());
    shader.widths = rewriter.widths;
}

struct Rewriter {
    same: Vec<Value>,
    live: Vec<bool>,
    renamed: Vec<Value>,
    old_widths: Vec<Width>,
    widths: Vec<Width>,
}

impl Rewriter {
    fn read(&self, value: Value) -> Value {
        self.renamed[self.same[value.index()].index()]
    }

    fn define(&mut self, values: &mut [Value]) {
        for value in values {
            self.renamed[value.index()] = Value(self.widths.len() as u32);
            self.widths.push(self.old_widths[value.index()]);
            *value = self.renamed[value.index()];
        }
    }

    fn define_live(&mut self, values: &mut Vec<Value>) {
        values.retain(|value| self.live[value.index()]);
        self.define(values);
    }

    fn passed(&self, passes: &[Value], receivers: &[Value]) -> Vec<Value> {
        let wanted = passes.iter().zip(receivers).filter(|(_, receiver)| self.live[receiver.index()]);
        wanted.map(|(&value, _)| self.read(value)).collect()
    }

    /// `receivers` has the old numbers.
    fn region(&mut self, region: &mut Region, receivers: Receivers) {
        region.statements.retain_mut(|statement| self.statement(statement, receivers));
        region.passes = self.passed(&region.passes, receivers.of(region.exit));
    }

    fn statement(&mut self, statement: &mut Statement, receivers: Receivers) -> bool {
        match statement {
            Statement::Inst(inst) => {
                if !matches!(inst.kind, Kind::Effect(_)) && !self.live[inst.results[0].index()] {
                    return false;
                }
                inst.args.iter_mut().for_each(|arg| *arg = self.read(*arg));
                self.define(&mut inst.results);
            }
            Statement::If(branch) => {
                branch.condition = self.read(branch.condition);
                let inner = receivers.in_arm(&branch.results);
                branch.arms.iter_mut().for_each(|arm| self.region(arm, inner));
                self.define_live(&mut branch.results);
            }
            Statement::Loop(repeat) => {
                let parameters = repeat.parameters.clone();
                repeat.initial = self.passed(&repeat.initial, &parameters);
                self.define_live(&mut repeat.parameters);
                self.region(&mut repeat.body, Receivers::in_loop(&parameters, &repeat.results));
                self.define_live(&mut repeat.results);
            }
        }
        true
    }
}
