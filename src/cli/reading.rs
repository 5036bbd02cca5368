//! The options of every command that reads shaders.

use super::input::Input;
use super::{Diagnostic, choice_parser};
use crate::error::Error;
use crate::isa::{Bank, Core, Reg};
use crate::read::{self, Entry};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Reading {
    /// The GPU, which a log does not name
    #[arg(long, default_value_t, value_parser = choice_parser::<Core>())]
    pub core: Core,
    /// Take only these of the input's shaders
    #[arg(long = "shader", value_name = "NAME", value_delimiter = ',')]
    pub shaders: Vec<String>,
    /// Accept a log without NIR, with its floats as printed, to six decimals
    #[arg(long)]
    rounded_floats: bool,
}

impl Reading {
    pub fn picks(&self, entry: &Entry) -> bool {
        self.shaders.is_empty() || self.shaders.contains(&entry.name)
    }

    pub fn all_entries(&self, input: &Input) -> Result<Vec<Entry>, Diagnostic> {
        let options = read::Options { core: self.core, rounded_floats: self.rounded_floats };
        let entries = read::text(&input.bytes).and_then(|text| read::read(&text, options));
        entries.map_err(|error| input.locate(error))
    }

    /// The shaders that `--shader` picks. Each name must be there.
    pub fn entries(&self, input: &Input) -> Result<Vec<Entry>, Diagnostic> {
        let mut entries = self.all_entries(input)?;
        let names: Vec<&str> = entries.iter().map(|entry| &*entry.name).collect();
        if let Some(absent) = self.shaders.iter().find(|name| !names.contains(&name.as_str())) {
            let error = Error::new(format!("there is no shader `{absent}`"));
            return Err(input.locate(error.help(format!("the shaders are {}", names.join(", ")))));
        }
        entries.retain(|entry| self.picks(entry));
        Ok(entries)
    }
}

/// Parses the first of the three shared registers that describe the spill area.
pub fn spill_register(name: &str) -> Result<u16, String> {
    const LAST: u16 = Reg::DIRECT_LIMIT - 3;
    let register = Reg::from_name(name).filter(|it| it.bank == Bank::Shared && it.number <= LAST);
    register.map(|it| it.number).ok_or(format!("expected a shared register, from sh0 to sh{LAST}"))
}
