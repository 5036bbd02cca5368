//! Checks that a shader keeps the IR's rules: scopes, widths, operand counts and exits.

use super::{Effect, Exit, Inst, Kind, Memory, Region, Shader, SharedOp, Stage, Statement, Value, Writes};
use crate::error::{Error, Result, Span};
use crate::isa::{Bank, Field, Instr, Opcode, Reg};
use crate::numerics::Width;

/// How deep ifs and loops may nest. Passes recurse over regions, so this bounds their stack.
/// Mesa nests an if for each case of a switch.
pub const MAX_DEPTH: usize = 1200;
/// What an ordinary thread's stack holds.
const SMALL_STACK_DEPTH: usize = 128;

pub fn check_depth(depth: usize) -> Result<(), String> {
    if depth > MAX_DEPTH {
        Err(format!("ifs and loops nest more than {MAX_DEPTH} deep"))
    } else if depth > SMALL_STACK_DEPTH && crate::stack::is_small() {
        Err(format!(
            "ifs and loops nest more than {SMALL_STACK_DEPTH} deep, and the system gave no thread with the stack for that"
        ))
    } else {
        Ok(())
    }
}

/// What an instruction takes and gives.
struct Shape {
    /// Whether a wide address comes before the words.
    address: bool,
    words: usize,
    results: usize,
}

impl Effect {
    /// The register that the instruction names, if it has one. Its index is the last argument.
    pub fn register(self) -> Option<Reg> {
        match self {
            Self::Read(reg) | Self::Write(reg) | Self::Touch(reg) => Some(reg),
            Self::SharedAtomic(_, reg) | Self::Transfer(_, reg) => Some(reg),
            _ => None,
        }
    }

    /// The only stage in which the instruction means something.
    pub fn stage(self) -> Option<Stage> {
        match self {
            Self::VertexOut(_) => Some(Stage::Vertex),
            Self::Signal(instr) if instr.op == Opcode::UvswEmit => Some(Stage::Vertex),
            Self::Interpolate { .. } | Self::AlphaFeedback | Self::DepthFeedback | Self::AlphaTest => {
                Some(Stage::Fragment)
            }
            _ => self.register().filter(|reg| reg.bank == Bank::PixelOut).map(|_| Stage::Fragment),
        }
    }

    /// Where the effect leaves a count open, the nearest allowed to that of `inst` is given.
    fn shape(self, inst: &Inst) -> Shape {
        let (args, results) = (inst.args.len(), inst.results.len());
        let count = |instr: Instr| instr.get(Field::Count) as usize;
        let (address, words, results) = match self {
            Self::Load(instr, _) => (true, 0, count(instr)),
            Self::Store(instr, _) => (true, count(instr) + usize::from(instr.op == Opcode::StTiled), 0),
            Self::Transfer(..) => (true, 1, 0),
            Self::Flush => (true, 0, 0),
            Self::Atomic(_) => (true, 1, 1),
            Self::Sample(instr, ..) => (false, 8 + instr.sample_inputs(), instr.sample_outputs()),
            Self::Interpolate { instr, .. } => (false, 0, count(instr)),
            Self::Derivative(_) | Self::Vote { .. } | Self::FirstLane => (false, 1, 1),
            Self::Pack(conversion) => (false, args.min(conversion.format.elements().into()).max(2), 1),
            Self::PackProgrammed(_) => (false, args.clamp(2, 5), args.clamp(2, 5) - 1),
            Self::Unpack(conversion, first) => {
                (false, 1, results.min(conversion.format.elements().saturating_sub(first).into()).max(2))
            }
            Self::Read(_) => (false, 0, 1),
            Self::Write(_) | Self::VertexOut(_) => (false, 1, 0),
            Self::Touch(_) | Self::Signal(_) => (false, 0, 0),
            Self::SharedAtomic(op, _) => (false, 1 + usize::from(op == SharedOp::CompareExchange), 1),
            Self::AlphaFeedback => (false, 4, 0),
            Self::DepthFeedback | Self::EmitPixels(_) => (false, 2, 0),
            Self::AlphaTest => (false, 3, 1),
            Self::Coverage(_) => (false, 0, results.clamp(1, 2)),
        };
        let index = usize::from(self.register().is_some_and(|reg| reg.index.is_some()));
        Shape { address, words: words + index, results }
    }

    /// What is wrong with the effect's own op, registers or format.
    fn fault(self) -> Option<&'static str> {
        use Bank::{Coeff, PixelOut, Shared, Special, VertexIn};
        use Opcode::{Ditr, Fitr, LdCounted, Mutex, St, StCounted, StTiled, UvswEmit, Wop};
        let within = |reg: Reg, banks: &[Bank]| reg.exists() && banks.contains(&reg.bank);
        let require = |holds: bool, fault| (!holds).then_some(fault);
        let op = |op: Opcode, ops: &[Opcode]| require(ops.contains(&op), "has the wrong machine op");
        match self {
            Self::Load(instr, _) => op(instr.op, &[Opcode::Ld]),
            Self::Store(instr, memory) => op(instr.op, &[St, StTiled])
                .or(require(memory != Memory::ReadOnly, "writes read-only memory")),
            Self::Transfer(instr, reg) => op(instr.op, &[LdCounted, StCounted])
                .or(require(within(reg, &[Shared, Coeff, PixelOut]), "needs an sh, cf or po register")),
            Self::Sample(instr, level, memory) => op(instr.op, &[Opcode::Smp])
                .or(require(
                    matches!(memory, Memory::Global | Memory::Coherent),
                    "needs an image in `.global` or `.coherent` memory",
                ))
                .or(require(instr.has(Field::Dimension), "needs `.1d`, `.2d` or `.3d`"))
                .or(require(instr.get(Field::SampleCache) < 3, "has no such cache mode"))
                .or(require(
                    level.is_none_or(|reg| reg.index.is_none() && within(reg.plus(1), &[Shared])),
                    "needs its level in two sh registers",
                )),
            Self::Interpolate { instr, coefficients, w } => {
                // `ditr` reaches the varyings past cf255 through an index register.
                let w_limit = if instr.op == Ditr { Reg::OFFSET_LIMIT } else { Reg::DIRECT_LIMIT };
                op(instr.op, &[Fitr, Ditr])
                    .or(require(
                        coefficients % 4 == 0 && w % 4 == 0,
                        "needs coefficients that start at a multiple of 4",
                    ))
                    .or(require(
                        coefficients < Reg::DIRECT_LIMIT && w < w_limit,
                        "cannot reach these coefficients",
                    ))
            }
            Self::Derivative(opcode) => require(opcode.is_derivative(), "has the wrong machine op"),
            Self::Pack(conversion) => {
                require(conversion.format.elements() > 1, "needs a format of several elements")
            }
            Self::Unpack(conversion, first) => require(
                conversion.unpacks() && conversion.format.elements().saturating_sub(first) > 1,
                "needs a format that unpacks, with two elements or more left",
            ),
            Self::PackProgrammed(instr) => {
                op(instr.op, &[Opcode::Pck]).or(require(instr.has(Field::Programmable), "needs `.prog`"))
            }
            Self::Read(reg) => require(
                within(reg, &[Shared, Coeff, PixelOut, Special, VertexIn]),
                "needs an sh, cf, po, sr or vi register",
            ),
            Self::Write(reg) => {
                require(within(reg, &[Shared, Coeff, PixelOut]), "needs an sh, cf or po register")
            }
            Self::Touch(reg) => {
                require(within(reg, &[PixelOut]) && reg.index.is_none(), "needs a po register")
            }
            Self::SharedAtomic(_, reg) => require(within(reg, &[Coeff]), "needs a cf register"),
            Self::Coverage(instr) => op(instr.op, &[Opcode::Savmsk]),
            Self::EmitPixels(instr) => op(instr.op, &[Opcode::Emitpix]),
            Self::Signal(instr) => op(instr.op, &[Mutex, Wop, UvswEmit]),
            _ => None,
        }
    }
}

/// How many words each exit passes, or `None` where a region may not end with it.
#[derive(Clone, Copy)]
struct Targets {
    yields: Option<usize>,
    breaks: Option<usize>,
    continues: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Undefined,
    Visible,
    OutOfScope,
}

struct Validator<'a> {
    shader: &'a Shader,
    writes: Writes,
    sights: Vec<Sight>,
    /// The visible values, in order of definition.
    scope: Vec<Value>,
    line: u32,
}

impl Shader {
    /// An error's span has the line of the statement at fault, and no length.
    pub fn validate(&self) -> Result<()> {
        let sights = vec![Sight::Undefined; self.widths.len()];
        let mut validator =
            Validator { shader: self, writes: Writes::of(&self.body), sights, scope: Vec::new(), line: 0 };
        let targets = Targets { yields: Some(0), breaks: None, continues: None };
        validator.region(&self.body, &[], targets, 0).map_err(|message| match validator.line {
            0 => Error::new(message),
            line => Error::new(message).at(Span { line, column: 1, length: 0 }),
        })
    }
}

fn expect_count(
    what: impl std::fmt::Display,
    noun: &str,
    expected: usize,
    found: usize,
) -> Result<(), String> {
    let plural = if expected == 1 { "" } else { "s" };
    (expected == found).then_some(()).ok_or_else(|| format!("{what} {expected} {noun}{plural}, not {found}"))
}

impl Validator<'_> {
    fn expect_width(&self, value: Value, width: Width) -> Result<(), String> {
        match self.shader.widths.get(value.index()) {
            None => Err(format!("{value} has no width")),
            Some(&found) if found == width => Ok(()),
            Some(Width::Word) => Err("found a word where a wide value is expected; `pair` makes one".into()),
            Some(Width::Wide) => {
                Err("found a wide value where a word is expected; `low` and `high` give its words".into())
            }
        }
    }

    fn read(&self, value: Value, width: Width) -> Result<(), String> {
        self.expect_width(value, width)?;
        match self.sights[value.index()] {
            Sight::Visible => Ok(()),
            Sight::Undefined => Err(format!("{value} is used before it is defined")),
            Sight::OutOfScope => Err(format!("{value} is used outside the region that defines it")),
        }
    }

    fn define(&mut self, values: &[Value], width: Width) -> Result<(), String> {
        for &value in values {
            self.expect_width(value, width)?;
            if std::mem::replace(&mut self.sights[value.index()], Sight::Visible) != Sight::Undefined {
                return Err(format!("{value} is defined twice"));
            }
            self.scope.push(value);
        }
        Ok(())
    }

    fn region(
        &mut self,
        region: &Region,
        parameters: &[Value],
        targets: Targets,
        depth: usize,
    ) -> Result<(), String> {
        check_depth(depth)?;
        let (outer, line) = (self.scope.len(), self.line);
        self.define(parameters, Width::Word)?;
        for statement in &region.statements {
            self.statement(statement, targets, depth)?;
        }
        self.line = line;
        let expected = match region.exit {
            Exit::Yield => targets.yields.ok_or("a loop's body must end with `break` or `continue`")?,
            Exit::Break => targets.breaks.ok_or("`break` is outside any loop")?,
            Exit::Continue => targets.continues.ok_or("`continue` is outside any loop")?,
        };
        expect_count(format_args!("`{}` must pass", region.exit), "value", expected, region.passes.len())?;
        region.passes.iter().try_for_each(|&value| self.read(value, Width::Word))?;
        for value in self.scope.drain(outer..) {
            self.sights[value.index()] = Sight::OutOfScope;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, targets: Targets, depth: usize) -> Result<(), String> {
        match statement {
            Statement::Inst(inst) => self.inst(inst),
            Statement::If(branch) => {
                self.line = branch.line;
                self.read(branch.condition, Width::Word)?;
                let targets = Targets { yields: Some(branch.results.len()), ..targets };
                branch.arms.iter().try_for_each(|arm| self.region(arm, &[], targets, depth + 1))?;
                self.define(&branch.results, Width::Word)
            }
            Statement::Loop(repeat) => {
                self.line = repeat.line;
                let parameters = repeat.parameters.len();
                expect_count("the loop needs", "initial value", parameters, repeat.initial.len())?;
                repeat.initial.iter().try_for_each(|&value| self.read(value, Width::Word))?;
                let targets =
                    Targets { yields: None, breaks: Some(repeat.results.len()), continues: Some(parameters) };
                self.region(&repeat.body, &repeat.parameters, targets, depth + 1)?;
                self.define(&repeat.results, Width::Word)
            }
        }
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), String> {
        self.line = inst.line;
        let kind = inst.kind;
        let leaf = Shape { address: false, words: 0, results: 1 };
        let shape = match kind {
            Kind::Const(_) => leaf,
            Kind::Input(reg) => self.input(reg).map(|()| leaf)?,
            Kind::Pure(op) => Shape { words: op.operands().len(), ..leaf },
            Kind::Effect(effect) => self.effect(effect).map(|()| effect.shape(inst))?,
        };
        let args = usize::from(shape.address) + shape.words;
        expect_count(format_args!("`{kind}` takes"), "value", args, inst.args.len())?;
        expect_count(format_args!("`{kind}` gives"), "result", shape.results, inst.results.len())?;
        for (at, &arg) in inst.args.iter().enumerate() {
            let width = match kind {
                Kind::Pure(op) => op.operands()[at],
                _ if shape.address && at == 0 => Width::Wide,
                _ => Width::Word,
            };
            self.read(arg, width)?;
        }
        self.define(&inst.results, kind.result_width())
    }

    fn input(&self, reg: Reg) -> Result<(), String> {
        let banks = [Bank::VertexIn, Bank::Shared, Bank::Coeff, Bank::Special];
        if !reg.exists() || reg.index.is_some() || !banks.contains(&reg.bank) {
            return Err(format!("{reg} is no input; expected a vi, sh, cf or sr register that exists"));
        }
        if self.writes.may_include(reg) {
            return Err(format!("{reg} is no input, since the shader may write it; `read` it instead"));
        }
        if reg.bank == Bank::VertexIn && reg.number >= self.shader.vertex_inputs {
            return Err(format!("{reg} lies past the shader's {} vertex inputs", self.shader.vertex_inputs));
        }
        Ok(())
    }

    fn effect(&self, effect: Effect) -> Result<(), String> {
        let (kind, stage) = (Kind::Effect(effect), self.shader.stage);
        match (effect.fault(), effect.stage()) {
            (Some(fault), _) => Err(format!("`{kind}` {fault}")),
            (_, Some(only)) if only != stage => {
                Err(format!("`{kind}` here needs a {only} shader, and this is a {stage} shader"))
            }
            _ => Ok(()),
        }
    }
}

impl Kind {
    pub fn result_width(self) -> Width {
        if let Self::Pure(op) = self { op.result() } else { Width::Word }
    }
}
