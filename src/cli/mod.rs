//! The command line. Each command is a file with its `Args` and their `run`.

mod asm;
mod batch;
mod check_rules;
mod compare;
mod compile;
mod completions;
#[cfg(target_os = "linux")]
mod create_pipeline;
mod diagnostic;
mod disasm;
mod discover;
#[cfg(target_os = "linux")]
mod driver;
mod explain;
mod files;
mod front;
mod fuzz;
mod input;
mod output;
mod paint;
mod reading;
mod results;
#[cfg(target_os = "linux")]
mod run;
#[cfg(target_os = "linux")]
mod selftest;
mod sources;
mod submit;
mod tuning;
mod verify;

use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use crate::choice::Choice;
use diagnostic::Diagnostic;

const EXAMPLES: &str = "\
Examples:
  rogueopt driver setup                       Build the Vulkan driver, once
  rogueopt run -- ./app                       Run an application on optimized shaders
  rogueopt explain shader.frag                Show what each line of a shader costs
  rogueopt compile shader.log                 Compare the optimized size with the naive one and Mesa's
  rogueopt compile shader.log -o shader.bin   Write the machine code
  rogueopt disasm shader.bin                  List it
  rogueopt compare logs/ --html report.html   Measure many shaders

The exit status is 0 for success, 1 for bad input or a failed check, and 2 for bad usage.";

/// A superoptimizing backend for PowerVR Rogue GPUs
#[derive(Parser)]
#[command(name = "rogueopt", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[cfg(target_os = "linux")]
    Run(run::Args),
    #[cfg(target_os = "linux")]
    Driver(driver::Args),
    #[cfg(target_os = "linux")]
    Selftest(selftest::Args),
    Compile(compile::Args),
    Compare(compare::Args),
    Explain(explain::Args),
    Verify(verify::Args),
    Disasm(disasm::Args),
    Asm(asm::Args),
    CheckRules(check_rules::Args),
    Discover(discover::Args),
    Fuzz(fuzz::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    Submit(submit::Args),
    #[cfg(target_os = "linux")]
    #[command(hide = true, name = crate::frontend::mesa::COMMAND)]
    CreatePipeline(create_pipeline::Args),
}

/// Only `compile`. A build runs it once for each shader, and setting up the other commands' options takes time.
#[derive(Parser)]
enum CompileAlone {
    Compile(compile::Args),
}

/// A command that has reported its failures itself ends with `Ok(ExitCode::FAILURE)`.
type Outcome = Result<ExitCode, Diagnostic>;

/// Runs the `rogueopt` command with the arguments of this process.
pub fn run() -> ExitCode {
    // glibc would grow a thread's heap a page at a time, and those calls take a tenth of a short compilation.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets a parameter of the allocator.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 4 << 20);
    }
    crate::stack::with_room(run_command)
}

fn run_command() -> ExitCode {
    let command = match CompileAlone::try_parse() {
        Ok(CompileAlone::Compile(args)) => Command::Compile(args),
        Err(_) => Cli::parse().command,
    };
    // `compile` mostly has one shader, and no use for more threads.
    if !matches!(&command, Command::Compile(args) if !args.checks_rules()) {
        crate::stack::start_pool();
    }
    let outcome = match command {
        #[cfg(target_os = "linux")]
        Command::Run(args) => args.run(),
        #[cfg(target_os = "linux")]
        Command::Driver(args) => args.run(),
        #[cfg(target_os = "linux")]
        Command::Selftest(args) => args.run(),
        Command::Compile(args) => args.run(),
        Command::Compare(args) => args.run(),
        Command::Explain(args) => args.run(),
        Command::Verify(args) => args.run(),
        Command::Disasm(args) => args.run(),
        Command::Asm(args) => args.run(),
        Command::CheckRules(args) => args.run(),
        Command::Discover(args) => args.run(),
        Command::Fuzz(args) => args.run(),
        Command::Completions(args) => args.run(),
        Command::Submit(args) => args.run(),
        #[cfg(target_os = "linux")]
        Command::CreatePipeline(args) => args.run(),
    };
    outcome.unwrap_or_else(|diagnostic| {
        diagnostic.print_error();
        ExitCode::FAILURE
    })
}

/// Exits as clap does, for a clash of options that depends on their values.
fn refuse_usage(message: &str) -> ! {
    clap::Error::raw(ErrorKind::ArgumentConflict, format!("{message}\n")).exit()
}

fn status(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Parses an option's value by the names of a [`Choice`].
fn choice_parser<C: Choice + Send + Sync>() -> impl TypedValueParser<Value = C> {
    let names = C::ALL.iter().map(|choice| choice.name());
    PossibleValuesParser::new(names).try_map(|name| C::from_name(&name).ok_or("unknown name"))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 to 86400")
}
