//! The options of every command that compiles.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::reading::{Reading, spill_register};
use super::{Diagnostic, choice_parser};
use crate::compile::{self, Level, Objective};
use crate::egraph::RuleSet;
use crate::error::Result;
use crate::isa::Forms;
use crate::report::Settings;

#[derive(clap::Args)]
#[command(next_help_heading = "Optimization")]
pub struct Tuning {
    /// 0 lowers naively, 1 is greedy, 2 tries alternatives, 3 adds an exact search
    #[arg(short = 'O', default_value_t = 2, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(["0", "1", "2", "3"]).try_map(|digit| digit.parse::<u8>()))]
    level: u8,
    /// Whether cycles or bytes come first
    #[arg(long, default_value_t, value_parser = choice_parser::<Objective>())]
    objective: Objective,
    /// Multiplies the budget of the exact search
    #[arg(long, value_name = "N", default_value_t = compile::Options::default().effort)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    effort: u32,
    /// `documented`, `attested` or `mesa`, and then any forms to add or drop: `attested,no-short-header`
    #[arg(long, default_value = "documented", value_name = "SET")]
    forms: Forms,
    /// Use at most this many temporary registers [default: all that the core has]
    #[arg(long, value_name = "N")]
    max_temps: Option<u32>,
    /// Allow spills, to the area that this shared register and the next two describe
    #[arg(long, value_name = "shN", value_parser = spill_register)]
    spill_info: Option<u16>,
    /// Add the rules in this folder, after testing them, and proving them if cvc5 or z3 is installed
    #[arg(long, value_name = "DIR")]
    rules: Option<PathBuf>,
    /// Use only the rules without which some op has no lowering
    #[arg(long, conflicts_with = "rules")]
    required_rules_only: bool,
    /// Do not put independent ops in one group
    #[arg(long)]
    no_co_issue: bool,
    /// Do not simulate the result against the input
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    pub reading: Reading,
}

impl Tuning {
    pub fn options(&self) -> Result<compile::Options> {
        self.rules.iter().for_each(|path| super::files::record_inputs(path, "rules"));
        let (rules, warnings) = match &self.rules {
            Some(path) => RuleSet::shipped_with(path)?,
            None => (RuleSet::shipped(), Vec::new()),
        };
        warnings.into_iter().for_each(|warning| Diagnostic::from(warning).print_warning());
        Ok(compile::Options {
            level: Level::ALL[usize::from(self.level)],
            core: self.reading.core,
            objective: self.objective,
            forms: self.forms,
            max_temps: self.max_temps,
            spill_info: self.spill_info,
            verify: !self.no_verify,
            effort: self.effort,
            rules,
            co_issue: !self.no_co_issue,
            optional_rules: !self.required_rules_only,
            ..compile::Options::default()
        })
    }

    pub fn settings(&self) -> Settings {
        let flag = |given: bool| given.then(|| "true".to_owned());
        let settings = [
            ("core", Some(self.reading.core.to_string())),
            ("level", Some(self.level.to_string())),
            ("objective", Some(self.objective.to_string())),
            ("effort", Some(self.effort.to_string())),
            ("forms", Some(self.forms.to_string())),
            ("max-temps", self.max_temps.map(|temps| temps.to_string())),
            ("spill-info", self.spill_info.map(|number| format!("sh{number}"))),
            ("rules", self.rules.as_ref().map(|path| path.display().to_string())),
            ("required-rules-only", flag(self.required_rules_only)),
            ("no-co-issue", flag(self.no_co_issue)),
        ];
        settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }
}
