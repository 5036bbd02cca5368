//! `rogueopt disasm`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::input::Input;
use super::{Outcome, output, paint};
use crate::isa::{self, Forms};

const EXAMPLES: &str = "\
Examples:
  rogueopt disasm shader.bin --bytes
  rogueopt disasm shader.bin -o shader.s && rogueopt asm shader.s -o same.bin";

/// List a binary as assembly text
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The machine code, or - for standard input
    binary: PathBuf,
    /// Where the text goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Give each group's offset and bytes in a comment
    #[arg(long)]
    bytes: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let input = Input::read(&self.binary)?;
        output::check(&self.output)?;
        let groups = input.groups()?;
        let offsets = isa::offsets(&groups);
        let bytes = |at: usize| {
            let bytes = input.bytes[offsets[at]..offsets[at + 1]].iter();
            bytes.fold(format!("{:5}:", offsets[at]), |text, byte| format!("{text} {byte:02x}"))
        };
        let comment = |at: usize| {
            let illegal = groups[at].check(Forms::documented()).err().map(|why| format!("illegal: {why}"));
            self.bytes.then(|| bytes(at)).into_iter().chain(illegal).reduce(|a, b| format!("{a}, {b}"))
        };
        output::write_text(&self.output, &paint::listing(&groups, comment))?;
        Ok(ExitCode::SUCCESS)
    }
}
