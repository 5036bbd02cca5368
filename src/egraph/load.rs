//! Reads rule files into rewrites and selection rules.

mod scope;
mod selection;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Rule;
use super::rule::Name;
use super::selection::SelectionRules;
use super::syntax::{self, Node};
use crate::error::{Error, Result, Span};
use scope::{Scope, application};

/// The files that are built in. Of two rules that do equally well, the earlier wins.
pub const SHIPPED: &[&str] = &[
    "rules/lower.rules",
    "rules/float.rules",
    "rules/integer.rules",
    "rules/address.rules",
    "rules/bitwise.rules",
    "rules/select.rules",
    "rules/bytes.rules",
    "rules/emit-moves.rules",
    "rules/emit-float.rules",
    "rules/emit-integer.rules",
    "rules/emit-packs.rules",
    "rules/emit-bitwise.rules",
    "rules/emit-tests.rules",
];

pub const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_RULES: usize = 10_000;

/// Rewrites and selection rules. Within each kind, every rule has a name of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RuleSet {
    pub(crate) rules: Vec<Rule>,
    pub(crate) selection: SelectionRules,
}

impl RuleSet {
    /// Reads the text of a rule file. `file` is the name that reports give it.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let mut set = Self::default();
        set.read(file, text).map_err(|error| error.in_file(file))?;
        set.check_names().map(|()| set)
    }

    /// Adds rules, and fails if one has a name that is taken.
    pub fn extend(&mut self, more: Self) -> Result<()> {
        self.append(more);
        self.check_names()
    }

    pub(super) fn append(&mut self, more: Self) {
        self.rules.extend(more.rules);
        self.selection.rules.extend(more.selection.rules);
        self.selection.classes.extend(more.selection.classes);
    }

    /// The names of the rewrites, and then those of the selection rules.
    pub fn names(&self) -> Vec<Name> {
        let selection = self.selection.rules.iter().map(|rule| rule.name.clone());
        self.rules.iter().map(Rule::name).chain(selection).collect()
    }

    /// Drops the rules that have one of these names, or are in a file of that name. Their classes stay.
    pub(super) fn remove(&mut self, unwanted: &[String]) -> Result<()> {
        let is_meant = |word: &str, name: &Name| name.text == word || Path::new(&*name.file).ends_with(word);
        let names = self.names();
        let is_known = |word: &&String| !word.is_empty() && names.iter().any(|name| is_meant(word, name));
        if let Some(word) = unwanted.iter().find(|word| !is_known(word)) {
            let help = "`explain` names the rules that a shader uses, and `compare --attribute` the passes and forms \
                        too; a file is named as in `bytes.rules`";
            return Err(Error::new(format!("no rule or file of rules is named `{word}`")).help(help));
        }
        self.retain(|name| !unwanted.iter().any(|word| is_meant(word, name)));
        Ok(())
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Name) -> bool) {
        self.rules.retain(|rule| is_kept(&rule.name()));
        self.selection.rules.retain(|rule| is_kept(&rule.name));
    }

    pub(super) fn check_names(&self) -> Result<()> {
        let (names, mut named) = (self.names(), FxHashMap::default());
        for (at, name) in names.iter().enumerate() {
            let message = match named.insert((at < self.rules.len(), &name.text), name) {
                Some(first) => {
                    format!("the rule at {}:{} is named `{}` too", first.file, first.span.line, name.text)
                }
                None if named.len() > MAX_RULES => format!("there are more than {MAX_RULES} rules"),
                None => continue,
            };
            return Err(name.error(message));
        }
        Ok(())
    }

    fn read(&mut self, file: &str, text: &str) -> Result<()> {
        if text.len() > MAX_FILE_BYTES {
            let error = Error::new(format!("a rule file may hold {MAX_FILE_BYTES} bytes at most"));
            return Err(error.at(Span { line: 1, column: 1, length: 1 }));
        }
        let file = Arc::from(file);
        syntax::for_each_form(text, |form| {
            match form.list(SHAPE)?.first() {
                Some(keyword) if keyword.is("class") => selection::class(&file, form, &mut self.selection)?,
                Some(keyword) if ["emit", "fold", "agree"].iter().any(|word| keyword.is(word)) => {
                    self.selection.rules.push(selection::rule(&file, form, None)?);
                }
                _ => self.rules.push(parse_rule(&file, form)?),
            }
            Ok(())
        })
    }
}

const SHAPE: &str = "`(rule NAME LEFT RIGHT GUARD...)`";

fn parse_rule(file: &Arc<str>, form: &Node) -> Result<Rule> {
    let (keyword, name, left, right, guards) = match form.list(SHAPE)? {
        [keyword, ..] if !keyword.is("rule") && !keyword.is("lower") => {
            return Err(keyword.error("expected `rule`, `lower`, `emit`, `class`, `agree` or `for`"));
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
    scope.close();
    Ok(Rule {
        name: name.atom("the rule's name")?.into(),
        file: Arc::clone(file),
        span: name.span,
        required: keyword.is("lower"),
        left,
        right: scope.term(right, width)?,
        guards: guards.iter().map(|guard| scope.guard(guard)).collect::<Result<_>>()?,
        variables: scope.variables,
    })
}

#[cfg(test)]
mod tests;
