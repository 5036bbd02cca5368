//! A program that assigns to variables, as `builder` collects it and `ssa` takes it.

use std::ops::Range;

use crate::ir::{Exit, Inst, Kind, Value};

/// A word or a wide value in the program being built. Those that the builder hands out never change.
pub type Var = Value;

pub struct Variable {
    /// What a read gives on a path that has not assigned it.
    pub unset: Kind,
    /// The input names it, and may assign it often. Any other has one assignment, which dominates its reads.
    pub is_named: bool,
    pub is_assigned: bool,
    /// How many ifs and loops had ended by its last read.
    pub last_read: u32,
}

pub enum Step {
    /// Its values are variables.
    Inst(Inst),
    Copy {
        to: Var,
        from: Var,
        line: u32,
    },
    Jump(Exit),
    Nest(Nest),
}

/// An if, or with no condition a loop, whose body is the first arm.
pub struct Nest {
    pub condition: Option<Var>,
    pub arms: [Vec<Step>; 2],
    /// Its part of [`Program::assignments`].
    pub assignments: Range<usize>,
    /// How many ifs and loops ended before it did.
    pub end: u32,
    pub line: u32,
}

#[derive(Default)]
pub struct Program {
    pub steps: Vec<Step>,
    pub variables: Vec<Variable>,
    /// The variable of each assignment, in order.
    pub assignments: Vec<Var>,
}
