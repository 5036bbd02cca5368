//! `rogueopt asm`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::input::Input;
use super::{Outcome, output};
use crate::choice::Choice;
use crate::error::Error;
use crate::isa::{self, Assembly, Form, Forms};

const EXAMPLES: &str = "\
Examples:
  rogueopt asm shader.s -o shader.bin
  rogueopt asm edited.s --align -o edited.bin && rogueopt verify shader.log edited.bin";

/// One mistake in a pattern of edits can make thousands.
const MAX_WARNINGS: usize = 20;

/// Assemble the text that disasm prints
///
/// A group that has an encoding but breaks a rule of the hardware is assembled, with a warning. So is one
/// with a form that gave wrong results on a board.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The assembly text, or - for standard input
    text: PathBuf,
    /// Where the machine code goes, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Pad the last two groups as the hardware needs, whatever padding the text gives them
    #[arg(long)]
    align: bool,
    /// Name each form outside this set: `documented`, `attested`, or a list as for compile
    #[arg(long, default_value = "documented", value_name = "SET")]
    forms: Forms,
}

impl Args {
    pub fn run(self) -> Outcome {
        let input = Input::read(&self.text)?;
        output::check(&self.output)?;
        crate::read::refuse_utf16(&input.bytes).map_err(|error| input.locate(error))?;
        if !input.is_text() {
            let error = Error::new("this is a binary file, not assembly text");
            return Err(input.locate(error.help("`rogueopt disasm` lists machine code")));
        }
        let assembly = isa::assemble(&input.text(), self.align).map_err(|error| input.locate(error))?;
        let mut warnings = self.warnings(&assembly);
        warnings.by_ref().take(MAX_WARNINGS).for_each(|warning| input.locate(warning).print_warning());
        if let more @ 1.. = warnings.count() {
            input.locate(Error::new(format!("{more} more warnings are not shown"))).print_warning();
        }
        output::write_binary(&self.output, &isa::encode(&assembly.groups)?)?;
        Ok(ExitCode::SUCCESS)
    }

    fn warnings(&self, Assembly { groups, spans }: &Assembly) -> impl Iterator<Item = Error> {
        let any_form: Forms = Form::ALL.iter().copied().collect();
        let groups_and_forms = groups.iter().zip(isa::forms_by_group(groups)).zip(spans);
        let illegal = groups_and_forms.flat_map(move |((group, used), &span)| {
            let objections = (used - self.forms).iter().map(Form::objection);
            group.check(any_form).err().into_iter().chain(objections).map(move |why| Error::new(why).at(span))
        });
        let misaligned = spans.last().filter(|_| !isa::is_end_aligned(groups)).map(|&span| {
            let error = Error::new("the last group's offset and size must be multiples of 8").at(span);
            error.help("--align pads it and the one before")
        });
        illegal.chain(misaligned)
    }
}
