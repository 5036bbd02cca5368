//! The options of every command that compiles.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::reading::{Reading, shared_register, spill_register};
use super::{Diagnostic, choice_parser};
use crate::attribute::HOIST;
use crate::choice::Choice;
use crate::compile::{self, Level, Objective};
use crate::egraph::RuleSet;
use crate::error::Result;
use crate::hoist::{Hoist, Limits};
use crate::isa::{Form, Forms};
use crate::pass::{Pass, Passes};
use crate::read::Entry;
use crate::report::Settings;

#[derive(clap::Args)]
pub struct Tuning {
    #[command(flatten)]
    pub optimization: Optimization,
    /// Allow spills, to the area that this shared register and the next two describe
    #[arg(long, help_heading = "Optimization", value_name = "shN", value_parser = spill_register)]
    spill_info: Option<u16>,
    /// The first shared register that the driver leaves free for --hoist [default: an estimate]
    #[arg(long, help_heading = "Optimization", value_name = "shN", value_parser = shared_register)]
    #[arg(requires = "hoist")]
    free_shared: Option<u16>,
    #[command(flatten)]
    pub reading: Reading,
}

// `run` takes these alone, since its driver says the rest.
#[derive(clap::Args)]
#[command(next_help_heading = "Optimization")]
pub struct Optimization {
    /// 0 lowers naively, 1 is greedy, 2 tries alternatives, 3 adds an exact search
    #[arg(short = 'O', default_value_t = 2, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(["0", "1", "2", "3"]).try_map(|digit| digit.parse::<u8>()))]
    level: u8,
    /// Whether cycles or bytes come first
    #[arg(long, default_value_t, value_parser = choice_parser::<Objective>())]
    objective: Objective,
    /// Multiplies the budget of the exact search
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    effort: u32,
    /// `documented`, `attested` or `mesa`, and then any forms to add or drop: `attested,no-short-header`
    #[arg(long, default_value = "documented", value_name = "SET")]
    pub forms: Option<Forms>,
    /// Do uniform work once: `loads` uploads buffers' words and literals, `all` adds a preamble [default: none]
    #[arg(long, value_name = "LEVEL", value_parser = choice_parser::<Hoist>(), hide_possible_values = true)]
    pub hoist: Option<Hoist>,
    /// Use at most this many temporary registers [default: all that the core has]
    #[arg(long, value_name = "N")]
    max_temps: Option<u32>,
    /// Add the rules in this folder, after testing them, and proving them if cvc5 or z3 is installed
    #[arg(long, value_name = "DIR")]
    pub rules: Option<PathBuf>,
    /// Turn off these passes, forms, rules or files of rules, such as `cse,free-move,fold-abs,bytes.rules`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    without: Vec<String>,
    /// Of the rewrites, use only those without which some op has no lowering
    #[arg(long, conflicts_with = "rules")]
    required_rules_only: bool,
    /// Do not put independent ops in one group
    #[arg(long)]
    no_co_issue: bool,
    /// Do not simulate the result against the input
    #[arg(long)]
    no_verify: bool,
}

impl Tuning {
    pub fn options(&self) -> Result<compile::Options> {
        Ok(compile::Options {
            core: self.reading.core(),
            spill_info: self.spill_info,
            shared: Limits { free_shared: self.free_shared, ..Limits::default() },
            ..self.optimization.options()?
        })
    }

    /// The settings under which these shaders are compiled. Requests may bring several cores.
    pub fn settings<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Settings {
        let mut cores: BTreeSet<_> =
            entries.into_iter().map(|entry| self.reading.core_of(entry).name()).collect();
        if cores.is_empty() {
            cores.insert(self.reading.core().name());
        }
        let mut settings = self.optimization.settings();
        settings.insert("core".to_owned(), Vec::from_iter(cores).join(","));
        settings.extend(self.spill_info.map(|number| ("spill-info".to_owned(), format!("sh{number}"))));
        settings.extend(self.free_shared.map(|number| ("free-shared".to_owned(), format!("sh{number}"))));
        settings
    }
}

/// The names that `--without` was given, by kind.
struct Without {
    /// Those that are left.
    passes: Passes,
    forms: Forms,
    rules: Vec<String>,
}

impl Without {
    fn new(names: &[String]) -> Self {
        let is_rule = |name: &&String| {
            Pass::from_name(name).is_none() && Form::from_name(name).is_none() && *name != HOIST
        };
        Self {
            passes: names.iter().filter_map(|name| Pass::from_name(name)).fold(Passes::ALL, Passes::without),
            forms: names.iter().filter_map(|name| Form::from_name(name)).collect(),
            rules: names.iter().filter(is_rule).cloned().collect(),
        }
    }
}

/// The rules that `--rules` and `--without` ask for. It warns of those that are not proved.
pub fn rules(added: Option<&Path>, without: &[String]) -> Result<Arc<RuleSet>> {
    added.iter().for_each(|path| super::files::record_inputs(path, "rules"));
    let (rules, warnings) = RuleSet::configured(added, without)?;
    warnings.into_iter().for_each(|warning| Diagnostic::from(warning).print_warning());
    Ok(rules)
}

impl Optimization {
    fn hoisting(&self) -> Hoist {
        self.hoist.filter(|_| self.without.iter().all(|name| name != HOIST)).unwrap_or_default()
    }

    pub fn options(&self) -> Result<compile::Options> {
        let Without { passes, forms, rules: unwanted } = Without::new(&self.without);
        let rules = rules(self.rules.as_deref(), &unwanted)?;
        Ok(compile::Options {
            level: Level::ALL[usize::from(self.level)],
            objective: self.objective,
            forms: self.forms.unwrap_or_else(Forms::documented) - forms,
            hoist: self.hoisting(),
            max_temps: self.max_temps,
            verify: !self.no_verify,
            effort: self.effort,
            rules,
            passes: if self.no_co_issue { passes.without(Pass::CoIssue) } else { passes },
            optional_rules: !self.required_rules_only,
            ..compile::Options::default()
        })
    }

    pub fn settings(&self) -> Settings {
        let flag = |given: bool| given.then(|| "true".to_owned());
        let settings = [
            ("level", Some(self.level.to_string())),
            ("objective", Some(self.objective.to_string())),
            ("effort", Some(self.effort.to_string())),
            ("forms", self.forms.map(|forms| forms.to_string())),
            (
                "hoist",
                Some(self.hoisting()).filter(|&hoist| hoist != Hoist::None).map(|hoist| hoist.to_string()),
            ),
            ("max-temps", self.max_temps.map(|temps| temps.to_string())),
            ("rules", self.rules.as_ref().map(|path| path.display().to_string())),
            ("without", (!self.without.is_empty()).then(|| self.without.join(","))),
            ("required-rules-only", flag(self.required_rules_only)),
            ("no-co-issue", flag(self.no_co_issue)),
        ];
        settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    /// The command line that gives another process the same options.
    pub fn arguments(&self) -> Vec<OsString> {
        let argument = |(name, value): (String, String)| match (&*name, &*value, &self.rules) {
            ("level", ..) => format!("-O{value}").into(),
            ("rules", _, Some(path)) => ["--rules=".as_ref(), path.as_os_str()].into_iter().collect(),
            (_, "true", _) => format!("--{name}").into(),
            _ => format!("--{name}={value}").into(),
        };
        self.settings()
            .into_iter()
            .map(argument)
            .chain(self.no_verify.then(|| "--no-verify".into()))
            .collect()
    }
}
