//! The shader IR: scalar SSA values in structured control flow.
//!
//! A value is visible from its definition to the end of its [`Region`], nested regions included. It leaves
//! a region only through the region's [`Exit`]. Vectors are lists of values, and there are no copies.

mod definitions;
mod effect;
mod insert;
mod needed;
mod numbering;
mod print;
mod receivers;
mod registers;
mod temp_limit;
mod uniform;
mod upload;
mod validate;
mod walk;
mod writes;

pub use definitions::Definitions;
pub use effect::{Effect, Memory, SharedOp};
pub use insert::Inserter;
pub use numbering::Numbering;
pub use print::{SIGNATURE, VERSION};
pub use receivers::Receivers;
pub use registers::SharedWords;
pub use temp_limit::BARRIER_MUTEX;
pub use uniform::uniform_statements;
pub use upload::{Upload, descriptor};
#[cfg(test)]
pub use validate::MAX_DEPTH;
pub use validate::check_depth;
pub use writes::Writes;

use crate::choice::choice;
use crate::isa::Reg;
use crate::numerics::{Op, Width};

choice! {
    /// The stage of the pipeline that a shader runs in.
    #[non_exhaustive]
    pub enum Stage {
        /// A vertex shader.
        Vertex = 0 "vertex",
        /// A fragment shader.
        Fragment = 1 "fragment",
        /// A compute shader.
        Compute = 2 "compute",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    pub name: String,
    pub stage: Stage,
    /// Lanes in a workgroup, where the input tells.
    pub workgroup_size: Option<u32>,
    /// The driver asks for no `olchk`, since it knows that fragments do not overlap.
    pub skips_overlap_checks: bool,
    /// How many vertex inputs the input names, dead ones too. Only those may serve as scratch.
    pub vertex_inputs: u16,
    /// Ends with an empty [`Exit::Yield`]. A vertex shader's final emit and end-task are implied.
    pub body: Region,
    /// By value.
    pub widths: Vec<Width>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Region {
    pub statements: Vec<Statement>,
    pub exit: Exit,
    /// Words for the results of the `if` or loop that is left, or for the loop's parameters.
    pub passes: Vec<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// To the end of the enclosing `if`, or of the shader.
    #[default]
    Yield,
    /// Out of the innermost loop.
    Break,
    /// To the top of the innermost loop. A loop's body ends with this or with a break.
    Continue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Inst(Inst),
    If(If),
    Loop(Loop),
}

#[derive(Clone, Debug, PartialEq)]
pub struct If {
    /// The first arm runs where this word is not zero, the second elsewhere.
    pub condition: Value,
    pub arms: [Region; 2],
    pub results: Vec<Value>,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// Visible in the body.
    pub parameters: Vec<Value>,
    pub initial: Vec<Value>,
    pub body: Region,
    pub results: Vec<Value>,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub kind: Kind,
    pub args: Vec<Value>,
    /// One, except for an effect.
    pub results: Vec<Value>,
    /// The input line. Instructions of one line came from one op, and the naive lowering keeps them together.
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Const(u32),
    /// A vertex input or a shared, coefficient or special register that nothing writes while the shader runs.
    Input(Reg),
    Pure(Op),
    Effect(Effect),
}

impl Shader {
    pub fn new(name: impl Into<String>, stage: Stage) -> Self {
        Self {
            name: name.into(),
            stage,
            workgroup_size: None,
            skips_overlap_checks: false,
            vertex_inputs: 0,
            body: Region::default(),
            widths: Vec::new(),
        }
    }

    pub fn new_value(&mut self, width: Width) -> Value {
        self.widths.push(width);
        Value(self.widths.len() as u32 - 1)
    }
}

impl Statement {
    pub fn regions(&self) -> &[Region] {
        match self {
            Self::Inst(_) => &[],
            Self::If(branch) => &branch.arms,
            Self::Loop(repeat) => std::slice::from_ref(&repeat.body),
        }
    }

    pub fn regions_mut(&mut self) -> &mut [Region] {
        match self {
            Self::Inst(_) => &mut [],
            Self::If(branch) => &mut branch.arms,
            Self::Loop(repeat) => std::slice::from_mut(&mut repeat.body),
        }
    }
}

impl Region {
    /// Visits every instruction in program order, those of nested regions too.
    pub fn for_each_inst<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        for statement in &self.statements {
            if let Statement::Inst(inst) = statement {
                visit(inst);
            }
            statement.regions().iter().for_each(|region| region.for_each_inst(visit));
        }
    }

    pub fn has_inst(&self, test: impl Fn(&Inst) -> bool) -> bool {
        let mut found = false;
        self.for_each_inst(&mut |inst| found = found || test(inst));
        found
    }
}
