//! Moves the arithmetic on uniform values into a program of its own.
//!
//! A statement is *uniform* if a preamble can run it: all its operands are uniform, and it does no harm where the
//! shader might not have run it. Of the uniform values that other statements read, those with the most work behind
//! them get shared registers. The preamble is then every uniform statement that those values need.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::access::ADD_OFFSET;
use super::{
    LOAD_CYCLES, Room, after_each_result, input, input_pair, replace_values, results, shared, state_words,
    weight_inside,
};
use crate::ir::{
    Definitions, Effect, Exit, If, Inst, Kind, Numbering, Region, Shader, Stage, Statement, Value, descriptor,
};
use crate::isa::{Bank, Reg};
use crate::numerics::{Op, Relation, TestType, Width};
use crate::prepare::drop_dead_code;

/// Gives the preamble, if any value is worth a register. The shader then reads those registers.
pub fn split_preamble(shader: &mut Shader, room: &mut Room) -> Option<Shader> {
    let mut lane = shader.clone();
    add_dynamic_offsets_first(&mut lane);
    let Analysis { numbering: Numbering { leaders, .. }, work, mut demand, statements, .. } =
        Analysis::of(&lane);
    state_words(&lane).into_iter().for_each(|word| _ = demand.remove(&leaders[word.index()]));

    let size = |value: Value| if lane.widths[value.index()] == Width::Wide { 2 } else { 1 };
    let gain = |(value, weight): (Value, u32)| {
        let work = work[value.index()].filter(|&work| work > 0)?;
        Some((Reverse(u64::from(work) * u64::from(weight) * 2 / size(value) as u64), value))
    };
    let mut ranked: Vec<_> = demand.into_iter().filter_map(gain).collect();
    ranked.sort_unstable();
    let mut free = room.registers.len();
    let fits = |&value: &Value| free.checked_sub(size(value)).map(|left| free = left).is_some();
    let mut chosen: Vec<Value> = ranked.into_iter().map(|(_, value)| value).filter(fits).collect();
    // In the order of the input, the words of a vector stay neighbours.
    chosen.sort_unstable();
    let registers: FxHashMap<Value, u16> =
        chosen.into_iter().map(|value| (value, room.take(size(value)))).collect();
    if registers.is_empty() {
        return None;
    }

    let mut preamble = Shader::new(format!("{} preamble", lane.name), Stage::Compute);
    (preamble.widths, preamble.workgroup_size) = (lane.widths.clone(), Some(1));
    preamble.body.statements = statements;
    preamble.body.rename_uses(|value| leaders[value.index()]);
    write_registers(&mut preamble, &registers);
    replace_values(&mut lane, |value, out| {
        let register = *registers.get(&leaders[value.index()])?;
        Some(match out.widths[value.index()] {
            Width::Word => input(register, out),
            Width::Wide => input_pair(register, out),
        })
    });
    *shader = lane;
    Some(preamble)
}

/// Mesa adds the dynamic offset last, so that no part of an indexed address is uniform.
fn add_dynamic_offsets_first(shader: &mut Shader) {
    let (definitions, mut accesses) = (Definitions::of(shader), FxHashMap::default());
    shader.body.for_each_inst(&mut |inst| {
        if inst.kind == Kind::Pure(ADD_OFFSET) {
            accesses.extend(definitions.access(inst.results[0]).map(|access| (inst.results[0], access)));
        }
    });
    replace_values(shader, |address, out| {
        let access = accesses.get(&address)?;
        let start = [
            input_pair(access.descriptor + descriptor::ADDRESS_LOW, out),
            input(access.descriptor + descriptor::DYNAMIC_OFFSET, out),
        ];
        let base = out.pure(ADD_OFFSET, &start);
        Some(out.pure(ADD_OFFSET, &[base, access.offset]))
    });
}

/// Writes each value as soon as it is there, so that it holds no temp.
fn write_registers(preamble: &mut Shader, registers: &FxHashMap<Value, u16>) {
    after_each_result(preamble, |value, out| {
        let Some(&first) = registers.get(&value) else { return };
        let words = match out.widths[value.index()] {
            Width::Word => vec![value],
            Width::Wide => [Op::Low, Op::High].map(|half| out.pure(half, &[value])).into(),
        };
        for (register, word) in (first..).zip(words) {
            let kind = Kind::Effect(Effect::Write(shared(register)));
            out.push(Inst { kind, args: vec![word], results: Vec::new(), line: out.line });
        }
    });
    drop_dead_code(preamble);
}

struct Analysis<'a> {
    shader: &'a Shader,
    definitions: Definitions<'a>,
    /// By value.
    is_uniform: Vec<bool>,
    numbering: Numbering<'a>,
    /// By uniform value, the ops behind it. A constant expression, which the compiler folds, has `None`.
    work: Vec<Option<u32>>,
    /// By leader, how often the statements that stay read it.
    demand: BTreeMap<Value, u32>,
    /// The uniform statements, without repeats.
    statements: Vec<Statement>,
}

impl<'a> Analysis<'a> {
    fn of(shader: &'a Shader) -> Self {
        let count = shader.widths.len();
        let mut analysis = Self {
            shader,
            definitions: Definitions::of(shader),
            is_uniform: vec![false; count],
            numbering: Numbering::new(shader),
            work: vec![None; count],
            demand: BTreeMap::new(),
            statements: Vec::new(),
        };
        analysis.region(&shader.body, 1, true);
        analysis
    }

    /// `always_runs` says that no condition stands between the shader's start and the region.
    fn region(&mut self, region: &'a Region, weight: u32, always_runs: bool) {
        for statement in &region.statements {
            if self.classify(statement, always_runs) {
                self.add(statement);
                continue;
            }
            let (operands, first_arm_runs) = match statement {
                Statement::Inst(inst) => (&inst.args[..], false),
                Statement::If(branch) => (std::slice::from_ref(&branch.condition), self.is_lane_test(branch)),
                Statement::Loop(repeat) => (&repeat.initial[..], false),
            };
            self.read(operands, weight);
            for (arm, inner) in statement.regions().iter().enumerate() {
                self.region(
                    inner,
                    weight_inside(statement, weight),
                    always_runs && first_arm_runs && arm == 0,
                );
            }
        }
        self.read(&region.passes, weight);
    }

    /// Whether this is the `if` that Mesa puts around a compute shader, which every lane of the workgroup passes.
    fn is_lane_test(&self, branch: &If) -> bool {
        let below = Op::compare(Relation::Lt, TestType::S32);
        let Some(&[lane, limit]) = self.definitions.operands(below, branch.condition) else { return false };
        let size = self.shader.workgroup_size.filter(|_| self.shader.stage == Stage::Compute);
        self.definitions.kind(lane) == Some(Kind::Input(Reg::new(Bank::VertexIn, 0)))
            && size.is_some_and(|size| self.definitions.constant(limit) == Some(size))
    }

    fn read(&mut self, values: &[Value], weight: u32) {
        for value in values.iter().filter(|value| self.is_uniform[value.index()]) {
            let demand = self.demand.entry(self.numbering.leader(*value)).or_default();
            *demand = demand.saturating_add(weight);
        }
    }

    /// Says whether the statement is uniform, and notes that for its results.
    fn classify(&mut self, statement: &Statement, may_load: bool) -> bool {
        let work = match statement {
            Statement::Inst(inst) => self.inst_work(inst, may_load),
            Statement::If(branch) => self.branch_work(branch, may_load),
            Statement::Loop(_) => None,
        };
        for result in results(statement) {
            (self.is_uniform[result.index()], self.work[result.index()]) = (work.is_some(), work.flatten());
        }
        work.is_some()
    }

    /// The [`Self::work`] of the values together, if all are uniform.
    fn work_of<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Option<Option<u32>> {
        values.into_iter().try_fold(None, |sum: Option<u32>, value| {
            let work = self.is_uniform[value.index()].then_some(self.work[value.index()])?;
            Some(sum.into_iter().chain(work).reduce(u32::saturating_add))
        })
    }

    fn inst_work(&self, inst: &Inst, may_load: bool) -> Option<Option<u32>> {
        let own = match inst.kind {
            Kind::Const(_) => return Some(None),
            Kind::Input(reg) => return (reg.bank == Bank::Shared).then_some(Some(0)),
            Kind::Pure(Op::FNeg | Op::FAbs | Op::ModNeg | Op::ModAbs | Op::Pair | Op::Low | Op::High) => 0,
            Kind::Pure(_) | Kind::Effect(Effect::Pack(_) | Effect::Unpack(..)) => 1,
            Kind::Effect(_) if may_load && self.is_safe_load(inst) => LOAD_CYCLES,
            Kind::Effect(_) => return None,
        };
        Some(self.work_of(&inst.args)?.map(|work| work.saturating_add(own)))
    }

    /// A preamble runs even if no lane does, as in an indirect dispatch of no workgroups. The buffer may then be too
    /// short for any offset that is not checked.
    fn is_safe_load(&self, inst: &Inst) -> bool {
        self.definitions.read_only_load(inst).is_some_and(|access| self.definitions.is_bounds_checked(access))
    }

    /// An `if` moves whole, so that its condition still guards its loads.
    fn branch_work(&mut self, branch: &If, may_load: bool) -> Option<Option<u32>> {
        self.work_of([&branch.condition])?;
        for arm in &branch.arms {
            (arm.exit == Exit::Yield && arm.statements.iter().all(|inner| self.classify(inner, may_load)))
                .then_some(())?;
        }
        let work = self.work_of(branch.arms.iter().flat_map(|arm| &arm.passes).chain([&branch.condition]))?;
        Some(work.map(|work| work.saturating_add(1)))
    }

    fn add(&mut self, statement: &'a Statement) {
        if let Statement::Inst(inst) = statement {
            let whole = self.definitions.whole(inst.results[0]);
            if whole != inst.results[0] && self.is_uniform[whole.index()] {
                self.numbering.leaders[inst.results[0].index()] = self.numbering.leader(whole);
                return;
            }
            if self.numbering.repeats(inst) {
                return;
            }
        }
        self.statements.push(statement.clone());
    }
}
