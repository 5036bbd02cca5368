//! `rogueopt fuzz`.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish};
use rayon::prelude::{IntoParallelIterator, ParallelIterator};

use super::reading::core_parser;
use super::{Diagnostic, Outcome, output};
use crate::choice::Choice;
use crate::compile::{Level, Options};
use crate::egraph::RuleSet;
use crate::error::{Error, Result};
use crate::fuzz::{self, Failure, Tally};
use crate::isa::Core;
use crate::pass::Pass;

const EXAMPLES: &str = "\
Examples:
  rogueopt fuzz                           Try 1,000 programs
  rogueopt fuzz --count 100000 --once
  rogueopt fuzz -O2 --core gx6250 > failure.ir";

/// Seeds that run side by side. A run stops after the batch with its first failure.
const BATCH: u64 = 64;

/// Compile random programs, and simulate each binary against its IR
///
/// Each program is compiled at every level for every core. Its seed also picks the objective, the
/// forms, the level of hoisting, and now and then passes to leave out, or a limit on registers that forces
/// spills. The first program that fails is shrunk and printed as IR, and the exit status is then 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// How many programs
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The seed of the first program. The others count up from it
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u32,
    /// Only these levels [default: all]
    #[arg(short = 'O', value_name = "LEVEL", value_delimiter = ',', value_parser = clap::value_parser!(u8).range(0..=3))]
    levels: Vec<u8>,
    /// Only these cores [default: all]
    #[arg(long = "core", value_name = "CORE", value_delimiter = ',', ignore_case = true, value_parser = core_parser())]
    cores: Vec<Core>,
    /// Add the rules in this folder, and put their left sides into the programs often
    #[arg(long, value_name = "DIR")]
    rules: Option<PathBuf>,
    /// Turn off these rules, or these files of rules
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    without: Vec<String>,
    /// Compile each program once, taking the levels and cores in turn
    #[arg(long)]
    once: bool,
    /// Report every failure, not only the first
    #[arg(long)]
    keep_going: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let cores = if self.cores.is_empty() { Core::ALL } else { &self.cores };
        let is_picked = |level: &Level| self.levels.is_empty() || self.levels.contains(&(*level as u8));
        let levels: Vec<_> = Level::ALL.iter().copied().filter(is_picked).collect();
        let (rules, warnings) = RuleSet::configured(self.rules.as_deref(), &self.without)?;
        warnings.into_iter().for_each(|warning| Diagnostic::from(warning).print_warning());
        let trial = |seed: u64| {
            let (core, level) = (seed as usize % cores.len(), seed as usize / cores.len() % levels.len());
            if self.once {
                fuzz::trial(seed, &[cores[core]], &[levels[level]], &rules)
            } else {
                fuzz::trial(seed, cores, &levels, &rules)
            }
        };
        // A panic is reported as a failure, once, and not at each step of shrinking.
        std::panic::set_hook(Box::new(|_| {}));

        let progress = ProgressBar::new(self.count.into()).with_finish(ProgressFinish::AndClear);
        let end = u64::from(self.seed) + u64::from(self.count);
        let (mut tally, mut programs, mut failed) = (Tally::default(), 0, 0);
        for first in (u64::from(self.seed)..end).step_by(BATCH as usize) {
            let seeds = (first..end.min(first + BATCH)).into_par_iter();
            let trials = seeds.map(trial).inspect(|_| progress.inc(1));
            for trial in trials.collect::<Vec<_>>() {
                programs += 1;
                match trial {
                    Ok(more) => tally += more,
                    Err(failure) => {
                        failed += 1;
                        progress.suspend(|| report(&failure, &self.rule_flags()))?;
                        if !self.keep_going {
                            return Ok(ExitCode::FAILURE);
                        }
                    }
                }
            }
        }
        drop(progress);
        let Tally { compilations, spills, inconclusive } = tally;
        let summary = format!(
            "programs: {programs}, failed: {failed}\n\
             binaries: {compilations}, with spills: {spills}, inconclusive: {inconclusive}\n"
        );
        // After a failure, standard output holds IR alone.
        if failed == 0 {
            output::print(&summary)?
        } else {
            output::note(summary.trim_end())
        }
        Ok(super::status(failed == 0))
    }

    /// The flags that give another command the same rules, as a shell reads them.
    fn rule_flags(&self) -> String {
        let flag = |name: &str, value: &str| format!(" --{name} '{}'", value.replace('\'', r"'\''"));
        let added = self.rules.iter().map(|path| flag("rules", &path.display().to_string()));
        added.chain(self.without.iter().map(|name| flag("without", name))).collect()
    }
}

fn report(Failure { seed, shader, options, error }: &Failure, rule_flags: &str) -> Result<()> {
    output::print(&shader.to_string())?;
    let Options { level, core, objective, forms, max_temps, spill_info, hoist, shared, passes, .. } = options;
    let target = format!("-O{} --core {core}{rule_flags}", *level as u8);
    let temps = max_temps.map(|temps| format!(" --max-temps {temps}")).unwrap_or_default();
    let spill = spill_info.map(|number| format!(" --spill-info sh{number}")).unwrap_or_default();
    let free = shared.free_shared.map(|number| format!(" --free-shared sh{number}")).unwrap_or_default();
    let off = Pass::ALL.iter().filter(|&&pass| !passes.has(pass));
    let without: String = off.map(|pass| format!(" --without {pass}")).collect();
    let help = format!(
        "the shrunk program is on standard output. To see it fail again:\n\
         rogueopt fuzz --seed {seed} --count 1 {target} > failure.ir\n\
         rogueopt compile failure.ir {target} --objective {objective} --forms {forms}{temps}{spill} --hoist {hoist}{free}{without}"
    );
    Diagnostic::from(Error::new(format!("seed {seed} fails: {}", error.message)).help(help)).print_error();
    Ok(())
}
