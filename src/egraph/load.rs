//! Reads rule files into [`Rule`]s, and checks their names, arities and widths.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::syntax::{self, Node, Shape};
use super::{Fact, Guard, Rule, Term};
use crate::choice::Choice;
use crate::error::{Error, Result, Span};
use crate::numerics::{Op, Width};

macro_rules! shipped {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("rules/", $name, ".rules"), include_str!(concat!("../../rules/", $name, ".rules")))),*]
    };
}

/// The name and text of each file in `rules/`.
pub const SHIPPED: &[(&str, &str)] =
    shipped!["lower", "float", "integer", "address", "bitwise", "select", "bytes"];

const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_RULES: usize = 10_000;
/// Ops, variables and literals in a rule, its guards included.
const MAX_RULE_SIZE: usize = 256;
/// The matcher keeps a bit for each, and random tests lose their force long before that runs out.
const MAX_VARIABLES: usize = 16;

/// Rewrite rules, each with a name of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuleSet {
    pub(crate) rules: Vec<Rule>,
}

impl RuleSet {
    /// The rules that are built into the compiler.
    pub fn shipped() -> Arc<Self> {
        static RULES: LazyLock<Arc<RuleSet>> = LazyLock::new(|| {
            let mut set = RuleSet::default();
            for (file, text) in SHIPPED {
                let added = RuleSet::parse(file, text).and_then(|more| set.extend(more));
                added.unwrap_or_else(|error| panic!("{file} does not load: {error}"));
            }
            Arc::new(set)
        });
        Arc::clone(&RULES)
    }

    /// Reads the text of a rule file. `file` is the name that reports give it.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let mut set = Self::default();
        let rules = parse_rules(file, text).map_err(|error| error.in_file(file))?;
        set.extend(Self { rules })?;
        Ok(set)
    }

    /// Reads every `.rules` file in a directory, in the order of their names, or a single file.
    pub fn load(path: &Path) -> Result<Self> {
        let unreadable = |path: &Path, error| Error::new(format!("cannot read {}: {error}", path.display()));
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            files = fs::read_dir(path)
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .map_err(|error| unreadable(path, error))?;
            files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
            files.sort();
        }
        let mut set = Self::default();
        for file in &files {
            let mut bytes = Vec::new();
            File::open(file)
                .and_then(|opened| opened.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
                .map_err(|error| unreadable(file, error))?;
            set.extend(Self::parse(&file.display().to_string(), &String::from_utf8_lossy(&bytes))?)?;
        }
        if set.rules.is_empty() {
            let error = Error::new(format!("found no rule in {}", path.display()));
            return Err(error.help("rules go in files whose names end in `.rules`"));
        }
        Ok(set)
    }

    /// Adds rules, unless one has a name that is taken.
    pub fn extend(&mut self, more: Self) -> Result<()> {
        let mut named = FxHashMap::default();
        for rule in self.rules.iter().chain(&more.rules) {
            let message = match named.insert(&rule.name, rule) {
                Some(first) => {
                    format!("the rule at {}:{} is named `{}` too", first.file, first.span.line, rule.name)
                }
                None if named.len() > MAX_RULES => format!("there are more than {MAX_RULES} rules"),
                None => continue,
            };
            return Err(rule.error(message));
        }
        self.rules.extend(more.rules);
        Ok(())
    }
}

fn parse_rules(file: &str, text: &str) -> Result<Vec<Rule>> {
    if text.len() > MAX_FILE_BYTES {
        let error = Error::new(format!("a rule file may hold {MAX_FILE_BYTES} bytes at most"));
        return Err(error.at(Span { line: 1, column: 1, length: 1 }));
    }
    syntax::forms(text)?.iter().map(|form| parse_rule(file, form)).collect()
}

fn parse_rule(file: &str, form: &Node) -> Result<Rule> {
    const SHAPE: &str = "`(rule NAME LEFT RIGHT GUARD...)`";
    let (keyword, name, left, right, guards) = match form.list(SHAPE)? {
        [keyword, ..] if !keyword.is("rule") && !keyword.is("lower") => {
            return Err(keyword.error("expected `rule`, `lower` or `for`"));
        }
        [keyword, name, left, right, guards @ ..] => (keyword, name, left, right, guards),
        _ => return Err(form.error(format!("expected {SHAPE}"))),
    };
    if name.atom("the rule's name")?.is_empty() {
        return Err(name.error("expected the rule's name"));
    }
    let width = application(left, left.list("an op with its operands on the left side")?)?.0.result();
    let mut scope = Scope::default();
    let left = scope.term(left, width)?;
    scope.closed = true;
    Ok(Rule {
        name: name.atom("the rule's name")?.into(),
        file: file.into(),
        span: name.span,
        required: keyword.is("lower"),
        left,
        right: scope.term(right, width)?,
        guards: guards.iter().map(|guard| scope.guard(guard)).collect::<Result<_>>()?,
        variables: scope.variables,
    })
}

#[derive(Default)]
struct Scope {
    variables: Vec<(String, Width)>,
    /// Past the left side, which alone brings in variables.
    closed: bool,
    size: usize,
}

impl Scope {
    fn term(&mut self, node: &Node, width: Width) -> Result<Term> {
        self.size += 1;
        if self.size > MAX_RULE_SIZE {
            return Err(node.error(format!("a rule may hold {MAX_RULE_SIZE} ops and operands at most")));
        }
        let (term, found) = match &node.shape {
            Shape::Atom(name) if name.starts_with('?') => self.variable(node, name, width)?,
            Shape::Atom(text) => (Term::Const(literal(node, text)?), Width::Word),
            Shape::List(items) => {
                let (op, operands) = application(node, items)?;
                let operands =
                    operands.iter().zip(op.operands()).map(|(node, &width)| self.term(node, width));
                (Term::Apply(op, operands.collect::<Result<_>>()?), op.result())
            }
        };
        match (width, found) {
            (Width::Word, Width::Wide) => {
                Err(node.error("expected a word, found a wide value").help("`low` and `high` give its words"))
            }
            (Width::Wide, Width::Word) => {
                Err(node.error("expected a wide value, found a word").help("`(pair LOW HIGH)` makes one"))
            }
            _ => Ok(term),
        }
    }

    fn variable(&mut self, node: &Node, name: &str, width: Width) -> Result<(Term, Width)> {
        let index = match self.variables.iter().position(|(known, _)| known == name) {
            Some(index) => index,
            None if name == "?" => return Err(node.error("expected a variable's name after `?`")),
            None if self.closed => return Err(node.error(format!("`{name}` is not on the left side"))),
            None if self.variables.len() == MAX_VARIABLES => {
                return Err(node.error(format!("a rule may have {MAX_VARIABLES} variables at most")));
            }
            None => {
                self.variables.push((name.into(), width));
                self.variables.len() - 1
            }
        };
        Ok((Term::Variable(index), self.variables[index].1))
    }

    fn guard(&mut self, node: &Node) -> Result<Guard> {
        const SHAPE: &str = "a guard, `(if TERM)` or `(is FACT TERM)`";
        match node.list(SHAPE)? {
            [keyword, term] if keyword.is("if") => Ok(Guard::If(self.term(term, Width::Word)?)),
            [keyword, fact, term] if keyword.is("is") => {
                let name = fact.atom("a fact")?;
                let known = Fact::from_name(name).ok_or_else(|| {
                    let names: Vec<_> = Fact::ALL.iter().map(|fact| fact.name()).collect();
                    fact.error(format!("unknown fact `{name}`"))
                        .help(format!("the facts are {}", names.join(", ")))
                })?;
                Ok(Guard::Is(known, self.term(term, Width::Word)?))
            }
            _ => Err(node.error(format!("expected {SHAPE}"))),
        }
    }
}

fn application<'a>(node: &Node, items: &'a [Node]) -> Result<(Op, &'a [Node])> {
    let (head, operands) = items.split_first().ok_or_else(|| node.error("expected an op after `(`"))?;
    let name = head.atom("an op")?;
    let op = Op::from_name(name).ok_or_else(|| unknown_op(head, name))?;
    match op.operands().len() {
        wanted if wanted == operands.len() => Ok((op, operands)),
        1 => Err(head.error(format!("`{op}` takes 1 operand, not {}", operands.len()))),
        wanted => Err(head.error(format!("`{op}` takes {wanted} operands, not {}", operands.len()))),
    }
}

fn unknown_op(node: &Node, name: &str) -> Error {
    let family = |name: &str| name.split('.').find(|part| !part.is_empty()).map(str::to_owned);
    let names = Op::all().into_iter().map(|op| op.to_string());
    let similar: Vec<_> = names.filter(|known| family(known) == family(name)).take(6).collect();
    node.error(format!("unknown op `{name}`")).help(if similar.is_empty() {
        "rules/README.md lists the ops".into()
    } else {
        format!("ops of that family include {}", similar.join(", "))
    })
}

fn literal(node: &Node, text: &str) -> Result<u32> {
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    if radix == 10
        && (digits == "inf" || digits.starts_with(|c: char| c.is_ascii_digit()) && digits.contains('.'))
    {
        let float = text.parse::<f32>().ok().filter(|float| float.is_finite() || digits == "inf");
        return float.map(f32::to_bits).ok_or_else(|| node.error(format!("`{text}` is no 32-bit float")));
    }
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(node.error(format!("expected `?variable`, a number or `(OP ...)`, found `{text}`")));
    }
    match u32::from_str_radix(digits, radix) {
        Ok(magnitude) if !negative => Ok(magnitude),
        Ok(magnitude) if magnitude <= 1 << 31 => Ok(magnitude.wrapping_neg()),
        _ => Err(node.error(format!("`{text}` does not fit 32 bits"))),
    }
}

#[cfg(test)]
mod tests;
