//! Parts a shader that has a `func PREAMBLE`, which newer versions of Mesa can make, into two shaders.
//!
//! The preamble writes shared registers and the entry point reads them, so each is whole by itself. Each gets a copy
//! of the text in which the other's lines are blank, so that errors keep their places.

use super::entry::{Entry, Reference};
use super::source::{Line, Section, first_word, offset};
use crate::ir::{Shader, Stage};
use crate::isa;

/// In the order in which Mesa prints and encodes them.
#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Preamble,
    Entry,
}

impl Function {
    /// The functions of some IR, if it has just these two.
    pub fn both_in(ir: Section<'_>) -> Option<[Self; 2]> {
        ir.contains("PREAMBLE").then_some(())?;
        let kinds: Vec<&str> = ir.split(kind_in_ir).into_iter().map(|(kind, _)| kind).collect();
        (kinds == ["PREAMBLE", "ENTRY"]).then_some([Self::Preamble, Self::Entry])
    }

    /// The IR with this function as its only one.
    pub fn ir(self, ir: Section<'_>) -> String {
        let is_other = |kind: &str| (kind == "PREAMBLE") != (self == Self::Preamble);
        let parts = ir.split(kind_in_ir).into_iter().filter(|(kind, _)| is_other(kind));
        // The names are equally wide.
        without(ir, parts.map(|(_, part)| part)).replacen("func PREAMBLE", "func ENTRY   ", 1)
    }

    /// Likewise for its NIR, unless that lacks the function.
    pub fn nir(self, nir: Section<'_>) -> Option<String> {
        let is_own = |line: Line<'_>| {
            let (word, rest) = first_word(line.code());
            (word == "decl_function").then(|| rest.contains("(entrypoint)") == (self == Self::Entry))
        };
        let (own, others): (Vec<_>, Vec<_>) = nir.split(is_own).into_iter().partition(|&(is_own, _)| is_own);
        (own.len() == 1).then(|| without(nir, others.into_iter().map(|(_, part)| part)))
    }

    /// Makes what was read of this function's text a shader of its own. `mesa` is Mesa's result for both.
    pub fn entry(self, read: Entry, mesa: Option<&Reference>) -> Entry {
        let mesa = mesa.and_then(|both| self.part_of(both));
        if self == Self::Entry {
            return Entry { mesa, ..read };
        }
        // Whatever its stage, a preamble runs once, has no inputs of a lane, and ends with a plain end flag.
        let alone = |shader: Shader| {
            let shader =
                Shader { stage: Stage::Compute, workgroup_size: Some(1), vertex_inputs: 0, ..shader };
            shader.validate().map(|()| shader)
        };
        Entry { name: format!("{}-preamble", read.name), shader: read.shader.and_then(alone), mesa, ..read }
    }

    /// The statistics give only the entry point's temps.
    fn part_of(self, both: &Reference) -> Option<Reference> {
        let (preamble, entry) = both.binary.split_at(isa::decode_to_end(&both.binary).ok()?.1);
        let (binary, temps) = if self == Self::Entry { (entry, both.temps) } else { (preamble, None) };
        (!entry.is_empty()).then(|| Reference { binary: binary.to_vec(), temps, groups: None, ..*both })
    }
}

fn kind_in_ir(line: Line<'_>) -> Option<&str> {
    let (word, rest) = first_word(line.code());
    (word == "func").then(|| first_word(rest).0)
}

/// The text with only the line ends of these parts, which are in order.
fn without<'a>(whole: Section<'a>, parts: impl Iterator<Item = Section<'a>>) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for part in parts {
        let start = offset(whole.text, part.text);
        kept.push_str(&whole.text[from..start]);
        kept.extend(part.text.matches('\n'));
        from = start + part.text.len();
    }
    kept + &whole.text[from..]
}
