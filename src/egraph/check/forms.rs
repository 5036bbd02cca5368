//! Lists the forms that a selection rule allows: the rule, with one member of its class in each variable's place.

use crate::egraph::machine::Code;
use crate::egraph::selection::{Goal, Grammar, SelectionRule, Takes};
use crate::egraph::{Guard, Term};
use crate::error::Result;
use crate::numerics::Width;

/// The forms of one rule. The built-in `fold-condition` has the most, about a twentieth of this.
const MAX_FORMS: usize = 250_000;

/// A selection rule without classes. Each leaf of its code is a term.
#[derive(Clone)]
pub struct Form {
    /// The rules that it is made of, outermost first.
    pub rules: Vec<usize>,
    pub variables: Vec<(String, Width)>,
    pub left: Term,
    pub code: Code,
    pub guards: Vec<Guard>,
}

impl Form {
    fn register(name: &str, width: Width) -> Self {
        let (left, code) = (Term::Variable(0), Code::Register(Term::Variable(0)));
        Self { rules: Vec::new(), variables: vec![(name.into(), width)], left, code, guards: Vec::new() }
    }

    /// The form with a term in each variable's place.
    pub fn substituted(&self, terms: &[Term]) -> Self {
        Self {
            rules: self.rules.clone(),
            variables: self.variables.clone(),
            left: self.left.substituted(terms),
            code: substituted(&self.code, terms, &[]),
            guards: self.guards.iter().map(|guard| guard.map(|term| term.substituted(terms))).collect(),
        }
    }
}

fn substituted(code: &Code, terms: &[Term], codes: &[Code]) -> Code {
    code.map_leaves(&|leaf| match leaf {
        Code::Variable(number) => codes[*number].clone(),
        Code::Register(term) => Code::Register(term.substituted(terms)),
        Code::Immediate(term) => Code::Immediate(term.substituted(terms)),
        _ => leaf.clone(),
    })
}

/// The forms of a rule, each of which is made when it is asked for.
pub struct Forms<'a> {
    number: usize,
    rule: &'a SelectionRule,
    /// By variable.
    choices: Vec<Vec<Form>>,
    pub count: usize,
}

impl<'a> Forms<'a> {
    pub fn of(grammar: &Grammar<'a>, number: usize) -> Result<Self> {
        let rule = &grammar.rules[number];
        let within_limit = |count: usize| {
            let message = || format!("rule `{}` has more than {MAX_FORMS} forms", rule.name.text);
            let help = "each must be checked, so its variables need smaller classes";
            if count <= MAX_FORMS { Ok(count) } else { Err(rule.name.error(message()).help(help)) }
        };
        let (mut choices, mut count) = (Vec::new(), 1);
        for ((name, width), &takes) in rule.variables.iter().zip(&grammar.operands[number]) {
            let (has_register, rules) = match takes {
                Takes::Class(class) => (grammar.has_register(class), grammar.rules_for(Goal::Member(class))),
                _ => (true, Vec::new()),
            };
            let mut members = Vec::from_iter(has_register.then(|| Form::register(name, *width)));
            for member in rules {
                let forms = Self::of(grammar, member)?;
                if forms.rule.left.width(&forms.rule.variables) == *width {
                    within_limit(members.len() + forms.count)?;
                    members.extend((0..forms.count).map(|index| forms.get(index)));
                }
            }
            count = within_limit(members.len().saturating_mul(count))?;
            choices.push(members);
        }
        Ok(Self { number, rule, choices, count })
    }

    /// The first has a register wherever it can.
    pub fn get(&self, mut index: usize) -> Form {
        let (mut rules, mut variables, mut guards) = (vec![self.number], Vec::new(), Vec::new());
        let (mut terms, mut codes) = (Vec::new(), Vec::new());
        for members in &self.choices {
            let member = &members[index % members.len()];
            index /= members.len();
            let renumbered: Vec<Term> =
                member.variables.iter().map(|variable| add(&mut variables, variable)).collect();
            let member = member.substituted(&renumbered);
            rules.extend(member.rules);
            guards.extend(member.guards);
            terms.push(member.left);
            codes.push(member.code);
        }
        guards.extend(self.rule.guards.iter().map(|guard| guard.map(|term| term.substituted(&terms))));
        let (left, code) = (self.rule.left.substituted(&terms), substituted(&self.rule.code, &terms, &codes));
        Form { rules, variables, left, code, guards }
    }
}

/// Adds a variable, with primes on its name if that is taken.
fn add(variables: &mut Vec<(String, Width)>, (name, width): &(String, Width)) -> Term {
    let mut name = name.clone();
    while variables.iter().any(|(taken, _)| *taken == name) {
        name.push('\'');
    }
    variables.push((name, *width));
    Term::Variable(variables.len() - 1)
}
