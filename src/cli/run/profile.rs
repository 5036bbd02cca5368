//! Which forms `run` uses and how much it hoists, when `--forms` and `--hoist` do not say.

use super::Args;
use crate::cli::Diagnostic;
use crate::driver::Home;
use crate::error::{Error, Result};
use crate::selftest::{Permit, Profile, Subject};

impl Args {
    pub(super) fn follow_profile(&mut self) -> Result<()> {
        if self.optimization.forms.is_some() && self.optimization.hoist.is_some() {
            return Ok(());
        }
        let (device, home) = (self.device()?, Home::find()?);
        let subject = || Subject::identify(&device, &home, self.icd.as_deref());
        let Permit { forms, hoist, keeps_mesa, warning } =
            Permit::read(&Profile::path(&home, &device), subject);
        self.optimization.hoist.get_or_insert(hoist);
        if self.optimization.forms.is_some() {
            return Ok(());
        }
        let wrong = keeps_mesa.then(|| {
            Error::new("rogueopt's code has failed the self-test on this device, so all shaders keep Mesa's")
                .help("`--forms SET` uses it all the same")
        });
        if !self.mesa {
            warning.into_iter().chain(wrong).for_each(|warning| Diagnostic::from(warning).print_warning());
        }
        self.optimization.forms = Some(forms);
        self.mesa |= keeps_mesa;
        Ok(())
    }
}
