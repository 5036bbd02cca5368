//! What the compiler would pay for a term: it is saturated, tiled and extracted as a shader of its own.
//!
//! So a term that the known rules derive from an expression is never cheaper than the expression.

use crate::compile::{Options, SATURATION};
use crate::egraph::{self, Candidates, Extraction, Facts, Grammar, Reach, Rule, Selector, Target, Term};
use crate::error::Result;
use crate::ir::{If, Inst, Kind, Loop, Region, Shader, Stage, Statement, Value};
use crate::numerics::Width;
use crate::pass::Passes;

use super::harvest::Expression;

/// In tenths of a byte. A smaller gain is lost in how the ops happen to pack.
pub const LEAST_GAIN: u32 = 20;

pub struct Pricer<'a> {
    options: &'a Options,
    grammar: Grammar<'a>,
}

/// Prices for terms on the inputs of one expression.
pub struct Quotes<'a> {
    pricer: &'a Pricer<'a>,
    expression: &'a Expression,
    target: Target,
}

impl<'a> Pricer<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        Ok(Self { options, grammar: Grammar::new(&options.rules.selection)? })
    }

    pub fn quotes(&'a self, expression: &'a Expression) -> Quotes<'a> {
        Quotes {
            pricer: self,
            expression,
            target: Target::new(self.options.forms, self.options.core.rounding()),
        }
    }
}

impl Quotes<'_> {
    /// The highest price stands for a term that has no machine code.
    pub fn of(&self, term: &Term, rules: &[Rule]) -> u32 {
        self.extract(term, rules).unwrap_or(u32::MAX)
    }

    fn extract(&self, term: &Term, rules: &[Rule]) -> Option<u32> {
        let Pricer { options, grammar } = self.pricer;
        let shader = self.shader(term);
        let given: Vec<Facts> = self.expression.inputs.iter().map(|known| known.facts()).collect();
        let terms =
            egraph::saturate_given(&shader, &given, rules, options.core.rounding(), SATURATION).ok()?;
        let selector = Selector {
            terms: &terms,
            grammar,
            target: &self.target,
            reach: Reach::Folds,
            passes: Passes::ALL,
        };
        let (candidates, price) = (Candidates::new(&shader, selector), options.objective.price());
        let choices = Extraction::new(&candidates, price).ok()?.into_choices();
        let tiles =
            choices.iter().zip(&candidates.tiles).filter_map(|(choice, tiles)| Some(&tiles[(*choice)?]));
        Some(tiles.map(|tile| tile.cost.at(price)).sum())
    }

    /// A loop whose parameters are the variables, and whose body passes on the result or branches on it.
    fn shader(&self, term: &Term) -> Shader {
        let (mut shader, mut body) = (Shader::new("term", Stage::Compute), Region::default());
        let parameters = self.expression.inputs.iter().map(|_| shader.new_value(Width::Word)).collect();
        let result = define(term, &mut shader, &mut body);
        if self.expression.is_condition {
            let branch = If { condition: result, arms: Default::default(), results: Vec::new(), line: 0 };
            body.statements.push(Statement::If(branch));
        } else {
            body.passes.push(result);
        }
        let repeat = Loop { parameters, initial: Vec::new(), body, results: Vec::new(), line: 0 };
        shader.body.statements.push(Statement::Loop(repeat));
        shader
    }
}

fn define(term: &Term, shader: &mut Shader, body: &mut Region) -> Value {
    let (kind, args) = match term {
        Term::Variable(number) => return Value(*number as u32),
        Term::Const(bits) => (Kind::Const(*bits), Vec::new()),
        Term::Apply(op, operands) => {
            (Kind::Pure(*op), operands.iter().map(|operand| define(operand, shader, body)).collect())
        }
    };
    let result = shader.new_value(Width::Word);
    body.statements.push(Statement::Inst(Inst { kind, args, results: vec![result], line: 0 }));
    result
}
