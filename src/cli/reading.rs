//! The options of every command that reads shaders.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::Diagnostic;
use super::input::Input;
use crate::choice::Choice;
use crate::error::Error;
use crate::isa::{self, Bank, Core, Reg};
use crate::read::{self, Entry, Reference};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Reading {
    /// The GPU, which a log does not name. Its BVNC or its chip, such as am62, will do too [default: bxs-4-64]
    #[arg(long, ignore_case = true, value_parser = core_parser())]
    core: Option<Core>,
    /// Take only these of the input's shaders
    #[arg(long = "shader", value_name = "NAME", value_delimiter = ',')]
    pub shaders: Vec<String>,
    /// Accept a log without NIR, with its floats as printed, to six decimals
    #[arg(long)]
    rounded_floats: bool,
}

impl Reading {
    /// The core of a shader whose input does not name one.
    pub fn core(&self) -> Core {
        self.core.unwrap_or_default()
    }

    pub fn core_of(&self, entry: &Entry) -> Core {
        entry.context.as_ref().map_or(self.core(), |context| context.core)
    }

    pub fn picks(&self, entry: &Entry) -> bool {
        self.shaders.is_empty() || self.shaders.contains(&entry.name)
    }

    /// Fails if `--shader` names one that is not among the entries of all the inputs.
    pub fn require_picked<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> Result<(), Error> {
        let names: Vec<&String> = entries.map(|entry| &entry.name).collect();
        let absent = self.shaders.iter().find(|name| !names.contains(name));
        absent.map_or(Ok(()), |absent| Err(Error::new(format!("no input has a shader `{absent}`"))))
    }

    pub fn all_entries(&self, input: &Input) -> Result<Vec<Entry>, Diagnostic> {
        let options = read::Options { core: self.core(), rounded_floats: self.rounded_floats };
        let entries = read::text(&input.bytes).and_then(|text| read::read(&text, options));
        let mut entries = entries.map_err(|error| input.locate(error))?;
        entries
            .iter_mut()
            .zip(&input.requests)
            .for_each(|(entry, request)| entry.name.clone_from(&request.name));
        let mut cores = entries.iter().map(|entry| self.core_of(entry));
        if let Some((given, own)) = self.core.zip(cores.find(|&core| core != self.core())) {
            let error = Error::new(format!("this request is for {own}, not for {given}"));
            return Err(input.locate(error.help("a request names its core, so leave out --core")));
        }
        if let [Entry { mesa, listed_groups: Some(groups), .. }] = entries.as_mut_slice() {
            *mesa = binary_beside(input, *groups);
        }
        Ok(entries)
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

/// Mesa's older compiler prints no binary, so NAME.bin may lie beside NAME.log. That is also a likely name for
/// our own result, so it counts as Mesa's only if it has the groups that the log lists.
fn binary_beside(log: &Input, listed_groups: u32) -> Option<Reference> {
    let binary = Input::read_unprotected(&log.path.as_ref()?.with_extension("bin")).ok()?;
    let groups = binary.groups().ok()?.len() as u32;
    (groups == listed_groups).then_some(Reference {
        binary: binary.bytes,
        groups: Some(groups),
        ..Reference::default()
    })
}

/// Parses a core's name, its BVNC or a chip's name. Help lists only the first kind.
pub fn core_parser() -> impl TypedValueParser<Value = Core> {
    let names = Core::ALL.iter().map(|core| PossibleValue::new(core.name()).aliases(core.aliases()));
    PossibleValuesParser::new(names).try_map(|name| Core::find(&name).ok_or("unknown core"))
}

pub fn shared_register(name: &str) -> Result<u16, String> {
    let register = Reg::from_name(name).filter(|reg| reg.bank == Bank::Shared);
    Ok(register.ok_or("expected a shared register, such as sh200")?.number)
}

/// Parses the first of the three shared registers that describe the spill area.
pub fn spill_register(name: &str) -> Result<u16, String> {
    let first = shared_register(name)?;
    isa::check_spill_info(first).map(|()| first)
}
