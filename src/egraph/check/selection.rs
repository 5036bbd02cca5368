//! Checks selection rules. Each form that they allow becomes an equation between its left side and what the simulator
//! makes of its code, and that is judged like any rewrite.

use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use rustc_hash::FxHashMap;

use super::execution::{Execution, executions};
use super::forms::{Form, Forms};
use super::lemma::lemmas;
use super::{Checker, Proof};
use crate::egraph::selection::{Grammar, Purpose, SelectionRule, SelectionRules, Takes};
use crate::egraph::{Guard, Rule, Term};
use crate::error::{Error, Result};
use crate::numerics::{Op, Relation, TestType, Width};

type Equation = (Vec<Width>, Term, Term, Vec<Guard>);

/// Judges each equation once.
struct Judge<'a> {
    checker: &'a Checker<'a>,
    rules: &'a [SelectionRule],
    verdicts: Mutex<FxHashMap<Equation, Arc<OnceLock<Result<Proof>>>>>,
}

/// The verdict on one form, and the rules that it is made of.
struct Finding {
    rules: Vec<usize>,
    /// `None` if no group holds the form.
    proof: Option<Proof>,
}

impl Checker<'_> {
    /// The verdicts on the rules from the number `first` on. The earlier ones are trusted in the forms that they have
    /// among themselves, without the last `new_classes` class forms.
    pub(super) fn judge_selection(
        &self,
        selection: &SelectionRules,
        first: usize,
        new_classes: usize,
    ) -> Result<Vec<Proof>> {
        let grammar = Grammar::new(selection)?;
        let judge = Judge { checker: self, rules: grammar.rules, verdicts: Mutex::default() };
        // A new member for an old class may be an old rule, or a register. Then any form may be new.
        let (old, new) = selection.classes.split_at(selection.classes.len() - new_classes);
        let widens = new.iter().any(|form| {
            (form.has_register || !form.includes.is_empty())
                && old.iter().any(|known| known.name.text == form.name.text)
        });
        let is_new = |form: &Form| widens || form.rules.iter().any(|&rule| rule >= first);
        let findings_of = |number: usize| -> Result<Vec<Finding>> {
            let rule = &grammar.rules[number];
            let mut findings = Vec::new();
            // Rewrites alone, or selection rules that join no class, leave the old rules as they were.
            if matches!(rule.purpose, Purpose::Value | Purpose::P0(_)) && (number >= first || new_classes > 0)
            {
                let all = Forms::of(&grammar, number)?;
                let forms = (0..all.count).into_par_iter().map(|index| all.get(index)).filter(is_new);
                findings = forms.map(|form| judge.form(form)).collect::<Result<_>>()?;
            }
            if number >= first {
                if let Some(claim) = claim_about_bits(rule) {
                    findings.push(Finding { rules: vec![number], proof: Some(judge.equation(&claim)?) });
                }
                (self.progress)();
            }
            Ok(findings)
        };
        let findings =
            (0..grammar.rules.len()).into_par_iter().map(findings_of).collect::<Result<Vec<_>>>()?;
        verdicts(grammar.rules, first, findings.into_iter().flatten().collect())
    }
}

/// A wrong form is blamed on the one of its rules that has the highest share of wrong forms.
fn verdicts(rules: &[SelectionRule], first: usize, mut findings: Vec<Finding>) -> Result<Vec<Proof>> {
    let (mut all, mut wrong) = (vec![0_u64; rules.len()], vec![0_u64; rules.len()]);
    let mut proofs = vec![Proof::Proved; rules.len()];
    for Finding { rules, proof } in &findings {
        for &rule in rules {
            all[rule] += u64::from(proof.is_some());
            wrong[rule] += u64::from(matches!(proof, Some(Proof::Refuted(_))));
            if *proof == Some(Proof::Unknown) {
                proofs[rule] = Proof::Unknown;
            }
        }
    }
    findings.sort_by_key(|finding| finding.rules.len());
    for finding in findings {
        let Some(Proof::Refuted(error)) = finding.proof else { continue };
        let suspects = finding.rules.iter().copied().filter(|&rule| rule >= first);
        let culprit = suspects.rev().max_by(|&a, &b| (wrong[a] * all[b]).cmp(&(wrong[b] * all[a])));
        let Some(culprit) = culprit else {
            return Err(blame(rules, finding.rules[0], &finding.rules, error));
        };
        if !matches!(proofs[culprit], Proof::Refuted(_)) {
            proofs[culprit] = Proof::Refuted(blame(rules, culprit, &finding.rules, error));
        }
    }
    for (at, rule) in rules.iter().enumerate().filter(|&(at, _)| all[at] == 0) {
        let error = rule.name.error(format!("rule `{}` gives no code", rule.name.text));
        proofs[at] =
            Proof::Refuted(error.help("no `emit` rule takes its class, or no group holds any of its forms"));
    }
    Ok(proofs.split_off(first))
}

/// The error of a form, which bears the name of its outermost rule, as that of the culprit.
fn blame(rules: &[SelectionRule], culprit: usize, parts: &[usize], error: Error) -> Error {
    let quoted = |rule: usize| format!("`{}`", rules[rule].name.text);
    let mut others: Vec<String> =
        parts.iter().filter(|&&rule| rule != culprit).map(|&rule| quoted(rule)).collect();
    others.dedup();
    let with =
        if others.is_empty() { String::new() } else { format!(", together with {}", others.join(", ")) };
    let message = error.message.replacen(&quoted(parts[0]), &quoted(culprit), 1) + &with;
    Error { help: error.help, ..rules[culprit].name.error(message) }
}

/// That an `agree` rule holds, or that the other bits of the variables that name their bits do not matter.
fn claim_about_bits(rule: &SelectionRule) -> Option<Rule> {
    let mut variables = rule.variables.clone();
    let sides = if let Purpose::Agree { variable, bits } = &rule.purpose {
        [rule.left.clone(), Term::Variable(*variable)]
            .map(|side| Term::Apply(Op::AND, vec![side, bits.clone()]))
    } else {
        let disturbed = |(number, takes): (usize, &Takes<_>)| {
            let Takes::Bits(bits) = *takes else { return Term::Variable(number) };
            variables.push((format!("{}'", rule.variables[number].0), Width::Word));
            Term::Apply(
                Op::Merge,
                vec![Term::Const(bits), Term::Variable(number), Term::Variable(variables.len() - 1)],
            )
        };
        [
            rule.left.clone(),
            rule.left.substituted(&rule.operands.iter().enumerate().map(disturbed).collect::<Vec<_>>()),
        ]
    };
    (sides[0] != sides[1] || matches!(rule.purpose, Purpose::Agree { .. }))
        .then(|| rule.equation(variables, sides, rule.guards.clone()))
}

impl Judge<'_> {
    fn form(&self, form: Form) -> Result<Finding> {
        let rule = &self.rules[form.rules[0]];
        let describe = |form: &Form| {
            format!("{} becomes {}", form.left.text(&form.variables), form.code.text(&form.variables))
        };
        let executions = match executions(&form, rule.purpose != Purpose::Value) {
            Ok(executions) => executions,
            Err(reason) => {
                let error = Error::new(format!("rule `{}` is wrong", rule.name.text));
                let error = error.help(format!("{}, but {reason}", describe(&form)));
                return Ok(Finding { rules: form.rules, proof: Some(Proof::Refuted(error)) });
            }
        };
        let mut proof = None;
        for Execution { form: case, groups, value } in executions {
            let zero_test = |relation| {
                Term::Apply(Op::compare(relation, TestType::U32), vec![case.left.clone(), Term::Const(0)])
            };
            let left = match (&rule.purpose, &case.left) {
                (Purpose::P0(false), _) => zero_test(Relation::Eq),
                (Purpose::P0(true), Term::Apply(Op::Compare(_), _)) | (Purpose::Value, _) => {
                    case.left.clone()
                }
                _ => zero_test(Relation::Ne),
            };
            match self.equation(&rule.equation(case.variables.clone(), [left, value], case.guards.clone()))? {
                Proof::Proved => _ = proof.get_or_insert(Proof::Proved),
                Proof::Unknown => proof = Some(Proof::Unknown),
                Proof::Refuted(error) => {
                    let code: Vec<String> = groups.iter().map(ToString::to_string).collect();
                    let help = format!(
                        "{} runs as `{}`;\n{}",
                        case.left.text(&case.variables),
                        code.join("`, `"),
                        error.help.as_deref().unwrap_or_default()
                    );
                    proof = Some(Proof::Refuted(error.help(help)));
                    break;
                }
            }
        }
        Ok(Finding { rules: form.rules, proof })
    }

    /// The verdict on the first of the equation's lemmas that is not refuted, or else on itself.
    fn equation(&self, claim: &Rule) -> Result<Proof> {
        if claim.left == claim.right {
            return Ok(Proof::Proved);
        }
        for lemma in lemmas(claim) {
            let widths = lemma.variables.iter().map(|(_, width)| *width).collect();
            let key = (widths, lemma.left.clone(), lemma.right.clone(), lemma.guards.clone());
            let verdict =
                Arc::clone(self.verdicts.lock().expect("no thread panics here").entry(key).or_default());
            match verdict.get_or_init(|| self.checker.judge_lemma(&lemma)) {
                Ok(Proof::Refuted(_)) => {}
                verdict => return verdict.clone(),
            }
        }
        self.checker.judge(claim)
    }
}
