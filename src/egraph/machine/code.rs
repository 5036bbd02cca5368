//! The machine code of a selection rule, as it is written.

use serde::{Deserialize, Serialize};

use crate::choice::choice;
use crate::egraph::Term;
use crate::isa::{Instr, mnemonic_text};
use crate::numerics::Width;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Code {
    /// What the variable with this number has matched: a register, or a member of its class.
    Variable(usize),
    /// A register that holds the term's value. In a rule, that is a constant.
    Register(Term),
    /// `(bits.imm TERM)`.
    Immediate(Term),
    /// What the groups before this one have computed.
    Result,
    Op(Instr, Vec<Code>),
    Connect(Connective, Vec<Code>),
}

choice! {
    /// What is no op of its own: a modifier, or a way to join ops.
    #[derive(Serialize, Deserialize)]
    pub enum Connective {
        Neg = 0 "neg", Abs = 1 "abs", Floor = 2 "flr", Saturate = 3 "sat",
        Pair = 4 "pair", Low = 5 "low", High = 6 "high",
        Inverse = 7 "inverse",
        MaskA = 8 "mska", TestZero = 9 "tz", TestNonZero = 10 "tnz",
        Then = 11 "then", IfP0 = 12 "if-p0", IfNotP0 = 13 "if-not-p0",
    }
}

impl Code {
    /// The code with each leaf replaced.
    pub fn map_leaves(&self, replace: &impl Fn(&Self) -> Self) -> Self {
        let map = |operands: &[Self]| operands.iter().map(|operand| operand.map_leaves(replace)).collect();
        match self {
            Self::Op(instr, operands) => Self::Op(*instr, map(operands)),
            Self::Connect(connective, operands) => Self::Connect(*connective, map(operands)),
            leaf => replace(leaf),
        }
    }

    /// The code as a rule file has it, with the names of the rule's variables.
    pub fn text(&self, variables: &[(String, Width)]) -> String {
        let (head, operands) = match self {
            Self::Variable(number) => return variables[*number].0.clone(),
            Self::Register(term @ Term::Apply(..)) => return format!("(const {})", term.text(variables)),
            Self::Register(term) => return term.text(variables),
            Self::Immediate(term) => return format!("(bits.imm {})", term.text(variables)),
            Self::Result => return "result".into(),
            Self::Op(instr, operands) => (mnemonic_text(*instr), operands),
            Self::Connect(connective, operands) => (connective.to_string(), operands),
        };
        operands.iter().fold(format!("({head}"), |text, operand| text + " " + &operand.text(variables)) + ")"
    }
}
