//! The forms of a rule file: s-expressions that know their place, with `for` families expanded.

use std::rc::Rc;

use symbolic_expressions::Sexp;
use symbolic_expressions::parser::parse_str;

use crate::error::{Error, Result, Span};

const MAX_DEPTH: usize = 32;
const MAX_ATOM_BYTES: usize = 200;
/// Atoms and lists in a file, counting each copy that a family makes.
const MAX_NODES: usize = 500_000;

#[derive(Clone, Debug)]
pub struct Node {
    pub shape: Shape,
    /// The atom, or the list's opening parenthesis.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Atom(Rc<str>),
    List(Vec<Node>),
}

impl Node {
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.span)
    }

    pub fn atom(&self, expected: &str) -> Result<&str> {
        match &self.shape {
            Shape::Atom(atom) => Ok(atom),
            Shape::List(_) => Err(self.error(format!("expected {expected}, found a list"))),
        }
    }

    pub fn list(&self, expected: &str) -> Result<&[Self]> {
        match &self.shape {
            Shape::List(items) => Ok(items),
            Shape::Atom(atom) => Err(self.error(format!("expected {expected}, found `{atom}`"))),
        }
    }

    pub fn is(&self, word: &str) -> bool {
        matches!(&self.shape, Shape::Atom(atom) if **atom == *word)
    }
}

/// Reports the top-level forms of a file, each family replaced by its members.
pub fn for_each_form(text: &str, mut found: impl FnMut(&Node) -> Result<()>) -> Result<()> {
    let mut expansion = Expansion::default();
    for form in cut(text)? {
        let sexp = parse_str(&form.text).map_err(|error| Error::new(error.to_string()).at(form.spans[0]))?;
        expansion.expand(&locate(sexp, &mut form.spans.into_iter()))?;
        expansion.forms.drain(..).try_for_each(|form| found(&form))?;
    }
    Ok(())
}

/// One form without its comments, and where each of its atoms and lists starts.
#[derive(Default)]
struct Cut {
    text: String,
    spans: Vec<Span>,
}

/// The s-expression parser knows no comments or positions and reads a single form, so this comes first.
fn cut(text: &str) -> Result<Vec<Cut>> {
    let (mut forms, mut form, mut open) = (Vec::new(), Cut::default(), Vec::new());
    for (token, span) in tokens(text) {
        let refuse = |message: String| Err(Error::new(message).at(span));
        match token {
            "(" if open.len() == MAX_DEPTH => {
                return refuse(format!("lists nest more than {MAX_DEPTH} deep"));
            }
            "(" => open.push(span),
            ")" if open.pop().is_none() => return refuse("this `)` closes nothing".into()),
            _ if token.len() > MAX_ATOM_BYTES => return Err(too_long(span)),
            ")" => {}
            _ if token.contains(char::is_control) => {
                return refuse("expected the text of a rule, found a control character".into());
            }
            _ if token.contains('"') && token != r#""""# => {
                return refuse(r#"the only quoted text in a rule file is the empty `""`"#.into());
            }
            _ => {}
        }
        form.text.push_str(token);
        form.text.push(' ');
        if token != ")" {
            form.spans.push(span);
        }
        if open.is_empty() {
            forms.push(std::mem::take(&mut form));
        }
    }
    open.first().map_or(Ok(forms), |&span| Err(Error::new("this `(` is never closed").at(span)))
}

fn tokens(text: &str) -> impl Iterator<Item = (&str, Span)> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines()).flat_map(|(line, text)| {
        let (mut rest, mut column) = (text.split_once(';').map_or(text, |(code, _)| code), 1);
        std::iter::from_fn(move || {
            let (blank, code) = rest.split_at(rest.len() - rest.trim_start().len());
            let end = code.find(|c: char| c.is_whitespace() || c == '(' || c == ')');
            let token;
            (token, rest) = code.split_at_checked(end.unwrap_or(code.len()).max(1))?;
            let count = |text: &str| text.chars().count() as u32;
            let length = count(token);
            column += count(blank) + length;
            Some((token, Span { line, column: column - length, length }))
        })
    })
}

fn too_long(span: Span) -> Error {
    Error::new(format!("a word is longer than {MAX_ATOM_BYTES} bytes")).at(span)
}

fn locate(sexp: Sexp, spans: &mut impl Iterator<Item = Span>) -> Node {
    let span = spans.next().expect("the cut has a span for each atom and list");
    let shape = match sexp {
        Sexp::String(atom) => Shape::Atom(atom.into()),
        Sexp::List(items) => Shape::List(items.into_iter().map(|item| locate(item, spans)).collect()),
        Sexp::Empty => Shape::List(Vec::new()),
    };
    Node { shape, span }
}

#[derive(Default)]
struct Expansion {
    /// The names of the enclosing families with their values, innermost last.
    bindings: Vec<(Rc<str>, Rc<str>)>,
    nodes: usize,
    forms: Vec<Node>,
}

impl Expansion {
    fn expand(&mut self, form: &Node) -> Result<()> {
        match &form.shape {
            Shape::List(items) if items.first().is_some_and(|head| head.is("for")) => match &items[1..] {
                [names, rows, body @ ..] if !body.is_empty() => self.expand_family(names, rows, body),
                _ => Err(form.error("expected `(for NAME (VALUE...) FORM...)`")),
            },
            // A class may have families among its members.
            Shape::List(items) if items.first().is_some_and(|head| head.is("class")) => {
                let first = self.forms.len();
                items.iter().try_for_each(|item| self.expand(item))?;
                let shape = Shape::List(self.forms.split_off(first));
                self.forms.push(Node { shape, span: form.span });
                Ok(())
            }
            _ => self.substitute(form).map(|form| self.forms.push(form)),
        }
    }

    fn expand_family(&mut self, names: &Node, rows: &Node, body: &[Node]) -> Result<()> {
        const MAX_NAMES: usize = 16;
        let names = row(names);
        if !(1..=MAX_NAMES).contains(&names.len()) {
            return Err(rows.error(format!("expected 1 to {MAX_NAMES} names before these values")));
        }
        let rows = self.substitute(rows)?;
        let values = rows.list("a list of values")?;
        if values.is_empty() {
            return Err(rows.error("expected at least one value"));
        }
        let outer = self.bindings.len();
        for values in values {
            if row(values).len() != names.len() {
                return Err(values.error(format!("expected a value for each name, {} in all", names.len())));
            }
            for (name, value) in names.iter().zip(row(values)) {
                self.bindings.push((name.atom("a name")?.into(), value.atom("a word")?.into()));
            }
            body.iter().try_for_each(|form| self.expand(form))?;
            self.bindings.truncate(outer);
        }
        Ok(())
    }

    fn substitute(&mut self, node: &Node) -> Result<Node> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(node.error(format!("the file expands to more than {MAX_NODES} words and lists")));
        }
        let shape = match &node.shape {
            Shape::Atom(atom) if atom.contains('{') => Shape::Atom(self.fill_in(atom, node)?),
            Shape::Atom(atom) => Shape::Atom(Rc::clone(atom)),
            Shape::List(items) => {
                Shape::List(items.iter().map(|item| self.substitute(item)).collect::<Result<_>>()?)
            }
        };
        Ok(Node { shape, span: node.span })
    }

    fn fill_in(&self, mut atom: &str, node: &Node) -> Result<Rc<str>> {
        let mut word = String::new();
        while let Some((before, rest)) = atom.split_once('{') {
            let (name, after) = rest.split_once('}').ok_or_else(|| node.error("expected `}` after `{`"))?;
            let binding = self.bindings.iter().rfind(|(bound, _)| **bound == *name);
            let (_, value) =
                binding.ok_or_else(|| node.error(format!("no enclosing `for` names `{name}`")))?;
            word.extend([before, value]);
            atom = after;
        }
        word.push_str(atom);
        if word.len() > MAX_ATOM_BYTES { Err(too_long(node.span)) } else { Ok(word.into()) }
    }
}

/// A list's items, or an atom alone.
fn row(node: &Node) -> &[Node] {
    match &node.shape {
        Shape::List(items) => items,
        Shape::Atom(_) => std::slice::from_ref(node),
    }
}
