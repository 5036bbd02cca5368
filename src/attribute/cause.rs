//! What can be turned on or off by name, and the order in which attribution turns it on.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::surplus::Surplus;
use crate::choice::Choice;
use crate::compile::{Insight, Options};
use crate::egraph::RuleSet;
use crate::hoist::Hoist;
use crate::isa::Form;
use crate::pass::Pass;

/// What PCO does too. These are on from the start, since they save nothing against it.
pub const MESA_HAS: [&str; 14] = [
    "fold-abs",
    "fold-neg",
    "fold-floor",
    "fold-abs-floor",
    "fold-neg-floor",
    "fold-sat",
    "fold-pair",
    "bits.msk",
    "bits.lsl",
    "logical-merge",
    "merge-with-zero",
    "copy",
    "repeats",
    "merge-ending",
];

const ENCODINGS: [Form; 2] = [Form::ShortHeader, Form::ShortImmediate];

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Form(Form),
    Pass(Pass),
    Rule { name: String, text: String },
    Hoist,
}

impl Cause {
    /// Those that the options have on. All that works on single ops comes before packing, so that its figure is
    /// what a backend with one op a group, such as Mesa's, would gain from it.
    pub fn in_order(options: &Options) -> Vec<Self> {
        let RuleSet { rules, selection } = &*options.rules;
        let passes = Pass::ALL.iter().copied().filter(|&pass| options.passes.has(pass));
        let passes = |range: std::ops::RangeInclusive<Pass>| {
            passes.clone().filter(move |pass| range.contains(pass)).map(Self::Pass)
        };
        let (encodings, forms): (Vec<_>, Vec<_>) =
            options.forms.iter().partition(|form| ENCODINGS.contains(form));
        let selection = selection
            .rules
            .iter()
            .map(|rule| Self::Rule { name: rule.name.text.clone(), text: rule.to_string() });
        let rewrites = rules.iter().filter(|rule| !rule.required);
        let mut causes: Vec<Self> = encodings.into_iter().map(Self::Form).collect();
        causes.extend(selection);
        causes.extend(passes(Pass::EGraph..=Pass::TestChains));
        causes.extend(rewrites.map(|rule| Self::Rule { name: rule.name.clone(), text: rule.to_string() }));
        causes.extend(passes(Pass::Pack..=Pass::CoIssue));
        causes.extend(forms.into_iter().map(Self::Form));
        causes.extend(passes(Pass::HideLatency..=Pass::ExactSearch));
        causes.extend((options.hoist != Hoist::None).then_some(Self::Hoist));
        causes.retain(|cause| !MESA_HAS.contains(&cause.name()));
        // These are on from the start, so they go first.
        causes.sort_by_key(|cause| !cause.is_counted());
        causes
    }

    /// Whether it is credited by its [`Surplus`].
    pub fn is_counted(&self) -> bool {
        Surplus::ALL.iter().any(|surplus| surplus.cause() == self.name())
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Form(form) => form.name(),
            Self::Pass(pass) => pass.name(),
            Self::Rule { name, .. } => name,
            Self::Hoist => HOIST,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Form(form) if ENCODINGS.contains(form) => "encoding",
            Self::Form(_) => "form",
            Self::Pass(_) | Self::Hoist => "pass",
            Self::Rule { .. } => "rule",
        }
    }

    pub fn what(&self) -> &str {
        match self {
            Self::Form(form) => form.row().what,
            Self::Pass(pass) => pass.what(),
            Self::Rule { text, .. } => text,
            Self::Hoist => "uniform work is done once; its preambles and literals are not counted here",
        }
    }
}

/// The name of [`Cause::Hoist`].
pub const HOIST: &str = "hoist";

/// The names of the rules without which a shader has no code: the lowerings, and what its naive lowering selects by.
pub fn needed_rules<'a>(rules: &'a RuleSet, naive: &Insight) -> FxHashSet<&'a str> {
    let selection = rules.selection.rules.iter().zip(naive.selection_matches());
    let plain = selection.filter(|(_, matches)| **matches > 0).map(|(rule, _)| &*rule.name.text);
    rules.rules.iter().filter(|rule| rule.required).map(|rule| &*rule.name).chain(plain).collect()
}

/// The options with these causes off, except for the rules that are needed.
pub fn without(options: &Options, causes: &[Cause], needed: &FxHashSet<&str>) -> Options {
    let (mut options, mut unwanted) = (options.clone(), FxHashSet::default());
    for cause in causes {
        match cause {
            Cause::Form(form) => options.forms = options.forms - *form,
            Cause::Pass(pass) => options.passes = options.passes.without(*pass),
            Cause::Rule { name, .. } => _ = unwanted.insert(&**name),
            Cause::Hoist => options.hoist = Hoist::None,
        }
    }
    if !unwanted.is_empty() {
        Arc::make_mut(&mut options.rules)
            .retain(|name| needed.contains(&*name.text) || !unwanted.contains(&*name.text));
    }
    options
}
