//! Makes a failing program smaller, one edit at a time, for as long as it still fails.

use rustc_hash::FxHashSet;

use super::builder::UNIFORMS;
use super::program::Program;
use crate::ir::{Exit, Inst, Kind, Region, Shader, Statement, Value};
use crate::isa::{Bank, Reg};
use crate::numerics::Width;

/// An edit to one statement.
#[derive(Clone, Copy)]
enum Edit {
    /// Uniforms stand in for its results.
    Remove,
    /// An `if` becomes this arm.
    Flatten(usize),
    /// The users of a pure op's result get this operand instead.
    Bypass(usize),
}

const EDITS: [Edit; 6] =
    [Edit::Remove, Edit::Flatten(0), Edit::Flatten(1), Edit::Bypass(0), Edit::Bypass(1), Edit::Bypass(2)];

pub fn shrink(Program { mut shader, fixed }: Program, fails: impl Fn(&Shader) -> bool) -> Shader {
    loop {
        let before = weight(&shader.body);
        // From the end, since dropping a use leaves its operands dead.
        for place in (0..size(&shader.body)).rev() {
            let smaller = EDITS.into_iter().filter_map(|edit| edited(&shader, &fixed, place, edit));
            let mut smaller = smaller
                .filter(|edited| weight(&edited.body) < weight(&shader.body) && edited.validate().is_ok());
            shader = smaller.find(&fails).unwrap_or_else(|| shader.clone());
        }
        if weight(&shader.body) == before {
            return shader;
        }
    }
}

fn size(region: &Region) -> usize {
    region.statements.iter().map(|statement| 1 + statement.regions().iter().map(size).sum::<usize>()).sum()
}

/// The measure that each accepted edit must lower, so that shrinking ends.
fn weight(region: &Region) -> usize {
    let own = |statement: &Statement| match statement {
        Statement::Inst(Inst { kind: Kind::Input(_) | Kind::Const(_), .. }) => 1,
        Statement::Inst(inst) => 2 + inst.results.len(),
        _ => 8,
    };
    region
        .statements
        .iter()
        .map(|statement| own(statement) + statement.regions().iter().map(weight).sum::<usize>())
        .sum()
}

/// The region and position of a statement, by its number in program order.
fn find<'a>(region: &'a mut Region, place: &mut usize) -> Option<(&'a mut Region, usize)> {
    for at in 0..region.statements.len() {
        let inside: usize = region.statements[at].regions().iter().map(size).sum();
        if *place == 0 {
            return Some((region, at));
        }
        *place -= 1;
        if *place < inside {
            return region.statements[at].regions_mut().iter_mut().find_map(|inner| find(inner, place));
        }
        *place -= inside;
    }
    None
}

fn results(statement: &Statement) -> &[Value] {
    match statement {
        Statement::Inst(inst) => &inst.results,
        Statement::If(branch) => &branch.results,
        Statement::Loop(repeat) => &repeat.results,
    }
}

fn edited(shader: &Shader, fixed: &FxHashSet<Value>, mut place: usize, edit: Edit) -> Option<Shader> {
    let mut edited = shader.clone();
    let (region, at) = find(&mut edited.body, &mut place)?;
    let old = region.statements.remove(at);
    let results = results(&old);
    let is_needed = match &old {
        Statement::If(branch) => fixed.contains(&branch.condition),
        _ => results.iter().any(|value| fixed.contains(value)),
    };
    let (statements, replacements) = match (edit, &old) {
        _ if is_needed => return None,
        (Edit::Remove, _) if results.iter().all(|value| shader.widths[value.index()] == Width::Word) => {
            (results.iter().map(|&value| stand_in(value)).collect(), &[][..])
        }
        (Edit::Flatten(arm), Statement::If(branch)) if branch.arms[arm].exit == Exit::Yield => {
            (branch.arms[arm].statements.clone(), &branch.arms[arm].passes[..])
        }
        (Edit::Bypass(operand), Statement::Inst(Inst { kind: Kind::Pure(_), args, .. })) => {
            (Vec::new(), args.get(operand..=operand)?)
        }
        _ => return None,
    };
    region.statements.splice(at..at, statements);
    let rename = |value: &mut Value| {
        *value =
            results.iter().zip(replacements).find(|(old, _)| *old == value).map_or(*value, |(_, &new)| new);
    };
    sweep(&mut edited.body, &rename, &mut FxHashSet::default());
    Some(edited)
}

fn stand_in(value: Value) -> Statement {
    let kind = Kind::Input(Reg::new(Bank::Shared, (value.index() % UNIFORMS) as u16));
    Statement::Inst(Inst { kind, args: Vec::new(), results: vec![value], line: 0 })
}

/// Renames each use, and drops the pure instructions that have none.
fn sweep(region: &mut Region, rename: &impl Fn(&mut Value), used: &mut FxHashSet<Value>) {
    let note = |values: &mut [Value], used: &mut FxHashSet<Value>| {
        values.iter_mut().for_each(rename);
        used.extend(&*values);
    };
    note(&mut region.passes, used);
    for at in (0..region.statements.len()).rev() {
        let statement = &mut region.statements[at];
        statement.regions_mut().iter_mut().for_each(|inner| sweep(inner, rename, used));
        match statement {
            Statement::If(branch) => note(std::slice::from_mut(&mut branch.condition), used),
            Statement::Loop(repeat) => note(&mut repeat.initial, used),
            Statement::Inst(inst)
                if matches!(inst.kind, Kind::Effect(_)) || used.contains(&inst.results[0]) =>
            {
                note(&mut inst.args, used);
            }
            Statement::Inst(_) => drop(region.statements.remove(at)),
        }
    }
}
