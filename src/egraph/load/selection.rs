//! Reads the forms that are about machine code: `class`, `emit`, `fold` and `agree`.

use std::sync::Arc;

use super::scope::{Scope, application, literal};
use crate::choice::Choice;
use crate::egraph::Term;
use crate::egraph::machine::{Code, Connective};
use crate::egraph::rule::Name;
use crate::egraph::selection::{ClassForm, Purpose, SelectionRule, SelectionRules};
use crate::egraph::syntax::{Node, Shape};
use crate::error::Result;
use crate::isa::{Opcode, Phase, constant_register, parse_mnemonic};
use crate::numerics::Width;

fn name(file: &Arc<str>, node: &Node, expected: &str) -> Result<Name> {
    match node.atom(expected)? {
        "" => Err(node.error(format!("expected {expected}"))),
        text => Ok(Name { text: text.into(), file: Arc::clone(file), span: node.span }),
    }
}

/// Adds a `(class NAME MEMBER...)`, and the rules in it.
pub fn class(file: &Arc<str>, form: &Node, selection: &mut SelectionRules) -> Result<()> {
    let [_, head, members @ ..] = form.list("a class")? else {
        return Err(form.error("expected `(class NAME MEMBER...)`"));
    };
    let mut class =
        ClassForm { name: name(file, head, "the class's name")?, has_register: false, includes: Vec::new() };
    if head.is("register") || class.name.text.starts_with(|first: char| first.is_ascii_digit()) {
        return Err(head.error("a class cannot be named `register`, or start with a digit"));
    }
    let shared_name: Arc<str> = class.name.text.as_str().into();
    for member in members {
        match member.shape {
            Shape::List(_) => selection.rules.push(rule(file, member, Some(&shared_name))?),
            _ if member.is("register") => class.has_register = true,
            _ => class.includes.push(name(file, member, "a class's name")?),
        }
    }
    selection.classes.push(class);
    Ok(())
}

pub fn rule(file: &Arc<str>, form: &Node, class: Option<&Arc<str>>) -> Result<SelectionRule> {
    const SHAPE: &str = "`(emit NAME LEFT CODE GUARD...)`";
    let [keyword, head, left, code, rest @ ..] = form.list(SHAPE)? else {
        return Err(form.error(format!("expected {SHAPE}")));
    };
    let name = name(file, head, "the rule's name")?;
    let (sense, code) = match &code.shape {
        Shape::List(items) if items.len() == 2 && (items[0].is("p0") || items[0].is("!p0")) => {
            (Some(items[0].is("p0")), &items[1])
        }
        _ => (None, code),
    };
    let width = match &left.shape {
        Shape::List(items) if sense.is_none() && !keyword.is("agree") => application(left, items)?.0.result(),
        _ => Width::Word,
    };
    let mut scope = Scope::with_operands(file);
    let left = scope.term(left, width)?;
    scope.close();
    let code_node = code;
    let code = scope.code(code)?;
    let (purpose, guards) = match (keyword.atom("`emit`")?, class, sense, &code, rest) {
        ("emit", _, None, ..) => (Purpose::Value, rest),
        ("emit", None, Some(sense), ..) => (Purpose::P0(sense), rest),
        ("fold", Some(_), None, ..) => (Purpose::Fold, rest),
        ("agree", None, None, &Code::Variable(variable), [bits, guards @ ..]) if !scope.has_operands() => {
            (Purpose::Agree { variable, bits: scope.term(bits, Width::Word)? }, guards)
        }
        ("agree", None, ..) => {
            return Err(form.error("expected `(agree NAME LEFT ?VARIABLE BITS GUARD...)`, with no class"));
        }
        ("fold", None, ..) => return Err(keyword.error("a `fold` belongs in a `(class NAME …)`")),
        ("emit" | "fold", ..) => return Err(code_node.error("a member of a class cannot set p0")),
        _ => return Err(keyword.error("expected `fold`, `emit` or `for` in a class")),
    };
    if matches!(purpose, Purpose::Agree { variable, .. } if scope.variables[variable].1 == Width::Wide) {
        return Err(code_node.error("expected a word, found a wide value"));
    }
    let guards = guards.iter().map(|guard| scope.guard(guard)).collect::<Result<_>>()?;
    let (variables, operands) = (scope.variables, scope.operands);
    Ok(SelectionRule { name, class: class.cloned(), variables, operands, left, code, guards, purpose })
}

impl Scope<'_> {
    fn code(&mut self, node: &Node) -> Result<Code> {
        self.count(node)?;
        let (head, operands) = match &node.shape {
            Shape::List(items) => {
                items.split_first().ok_or_else(|| node.error("expected an op after `(`"))?
            }
            Shape::Atom(name) if name.starts_with('?') => return self.known(node, name).map(Code::Variable),
            _ if node.is("result") => return Ok(Code::Result),
            Shape::Atom(text) => {
                let bits = literal(node, text)?;
                return constant_register(bits).map(|_| Code::Register(Term::Const(bits))).ok_or_else(|| {
                    node.error(format!("no constant register holds {text}"))
                        .help(format!("the bitwise ALU takes `(bits.imm {text})` as its mask"))
                });
            }
        };
        let name = head.atom("an op")?;
        match (name, operands) {
            ("const", [term]) => return self.term(term, Width::Word).map(Code::Register),
            ("bits.imm", [term]) => return self.term(term, Width::Word).map(Code::Immediate),
            ("const" | "bits.imm", _) => return Err(head.error(format!("`{name}` takes 1 operand"))),
            _ => {}
        }
        let mut operands = || operands.iter().map(|operand| self.code(operand)).collect::<Result<_>>();
        if let Some(connective) = Connective::from_name(name) {
            return Ok(Code::Connect(connective, operands()?));
        }
        let instr = parse_mnemonic(name, head.span).map_err(|mut error| {
            error
                .help
                .get_or_insert_with(|| "machine code has the ops of listings; see rules/README.md".into());
            error
        })?;
        let is_alu = !matches!(instr.op.info().phases, [Phase::Backend | Phase::Control]);
        if !is_alu || instr.op.is_derivative() || instr.op == Opcode::BitsImmediate {
            return Err(head.error(format!("`{name}` computes no pure value of its operands")));
        }
        Ok(Code::Op(instr, operands()?))
    }
}
