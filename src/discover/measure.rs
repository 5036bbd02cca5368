//! Finds what each rule really saves, by compiling the shaders with and without it.
//!
//! All candidates start out in use, and leave one by one. That keeps two rules that only pay together, and drops
//! one that another makes needless.

use std::cmp::Reverse;
use std::sync::Arc;

use indicatif::ProgressBar;
use rustc_hash::FxHashSet;

use super::{Subject, each, start};
use crate::compile::{self, Options};
use crate::egraph::{Rule, RuleSet};
use crate::isa::Census;

/// Negative where the code grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Saving {
    pub groups: i64,
    pub bytes: i64,
    /// How many shaders get smaller.
    pub shaders: usize,
}

/// A shader's code under the rules in use.
#[derive(Clone)]
struct Code {
    /// `None` if the compiler failed.
    size: Option<Census>,
    /// The new rules that may have had a part in it.
    matched: FxHashSet<String>,
}

pub struct Trial<'a> {
    subjects: &'a [Subject<'a>],
    known: &'a RuleSet,
    /// The least promising come last.
    rules: Vec<Rule>,
    /// By subject.
    code: Vec<Code>,
    progress: &'a ProgressBar,
}

impl Saving {
    fn between(sizes: impl Iterator<Item = [Option<Census>; 2]>) -> Self {
        let mut sum = Self::default();
        for pair in sizes {
            // No saving makes up for a shader that no longer compiles.
            let figures =
                |size: Option<Census>| size.map_or((u32::MAX, u32::MAX), |size| (size.groups, size.bytes));
            let [before, after] = pair.map(figures);
            sum.groups += i64::from(before.0) - i64::from(after.0);
            sum.bytes += i64::from(before.1) - i64::from(after.1);
            sum.shaders += usize::from(after < before);
        }
        sum
    }

    fn is_gain(self) -> bool {
        self.groups >= 0 && self.bytes >= 0 && self.groups + self.bytes > 0
    }
}

impl<'a> Trial<'a> {
    pub fn new(
        subjects: &'a [Subject],
        known: &'a RuleSet,
        rules: Vec<Rule>,
        progress: &'a ProgressBar,
    ) -> Self {
        let mut trial = Self { subjects, known, rules: Vec::new(), code: Vec::new(), progress };
        trial.restart(rules);
        trial
    }

    fn restart(&mut self, rules: Vec<Rule>) {
        self.rules = rules;
        start(self.progress, "compiling", self.subjects.len());
        self.code = self.compile(&Vec::from_iter(0..self.subjects.len()), self.progress);
    }

    fn compile(&self, subjects: &[usize], progress: &ProgressBar) -> Vec<Code> {
        let mut all = self.known.clone();
        all.rules.extend_from_slice(&self.rules);
        let all = Arc::new(all);
        each(progress, subjects, |&number| {
            let Subject { shader, options, .. } = &self.subjects[number];
            let Ok((compiled, insight)) =
                compile::explain(shader, &Options { rules: Arc::clone(&all), ..options.clone() })
            else {
                return Code {
                    size: None,
                    matched: self.rules.iter().map(|rule| rule.name.clone()).collect(),
                };
            };
            let matched = insight.terms().matches.iter().filter(|(_, rule)| *rule >= self.known.rules.len());
            let matched = matched.map(|&(_, rule)| all.rules[rule].name.clone()).collect();
            Code { size: Some(Census::of(&compiled.groups)), matched }
        })
    }

    /// Tries to do without each rule once. Gives those that stay, with what each saved when its turn came.
    pub fn prune(&mut self) -> Vec<(Rule, Saving)> {
        start(self.progress, "measuring", self.rules.len());
        let mut kept = Vec::new();
        for at in (0..self.rules.len()).rev() {
            let rule = self.rules.remove(at);
            let affected =
                (0..self.code.len()).filter(|&number| self.code[number].matched.contains(&rule.name));
            let affected: Vec<usize> = affected.collect();
            let without = self.compile(&affected, &ProgressBar::hidden());
            let sizes =
                affected.iter().zip(&without).map(|(&number, code)| [code.size, self.code[number].size]);
            let saving = Saving::between(sizes);
            if saving.is_gain() {
                self.rules.insert(at, rule.clone());
                kept.insert(0, (rule, saving));
            } else {
                affected.into_iter().zip(without).for_each(|(number, code)| self.code[number] = code);
            }
            self.progress.inc(1);
        }
        kept
    }

    /// Prunes these rules until all stay, so that each saving is what the others alone would lose. The greatest
    /// comes first.
    pub fn settle(&mut self, rules: Vec<Rule>) -> Vec<(Rule, Saving)> {
        if rules != self.rules {
            self.restart(rules);
        }
        loop {
            let (before, mut kept) = (self.rules.len(), self.prune());
            if kept.len() == before {
                kept.sort_by_key(|(_, saving)| Reverse(*saving));
                // The order of the rules can tip a tie, so the total is taken in the order that they are written in.
                self.restart(kept.iter().map(|(rule, _)| rule.clone()).collect());
                return kept;
            }
        }
    }

    /// What the rules in use save together.
    pub fn saving(&self) -> Saving {
        let sizes = self.subjects.iter().zip(&self.code);
        Saving::between(sizes.map(|(subject, code)| [Some(subject.harvest.size), code.size]))
    }
}
