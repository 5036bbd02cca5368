//! A form that is broken on purpose, to show that a test of the forms would notice.

use std::str::FromStr;

use crate::choice::{Choice, choice};
use crate::isa::Form;

choice! {
    /// What a group with the form does.
    pub enum Symptom {
        /// Each word that it computes, loads or stores is a little off, and the p0 that it sets is the opposite.
        Wrong = 0 "wrong",
        /// The job never ends, and no watchdog steps in.
        Hang = 1 "hang",
        Lost = 2 "lost",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Defect {
    pub form: Form,
    pub symptom: Symptom,
}

/// Reads `FORM` or `FORM:SYMPTOM`.
impl FromStr for Defect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (form, symptom) = text.split_once(':').unwrap_or((text, Symptom::Wrong.name()));
        Ok(Self { form: one_of(form)?, symptom: one_of(symptom)? })
    }
}

fn one_of<C: Choice>(name: &str) -> Result<C, String> {
    let names = || C::ALL.iter().map(|choice| choice.name()).collect::<Vec<_>>().join(", ");
    C::from_name(name).ok_or_else(|| format!("`{name}` is not one of {}", names()))
}

/// Two such errors do not cancel, and an address stays that of a whole word.
pub fn falsify(word: u32) -> u32 {
    word.wrapping_add(0x104)
}
