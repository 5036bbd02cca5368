//! Finds the lost `decl_var` lines of a NIR. Those of attributes say how many vertex inputs the driver fills, and
//! those of images say which are coherent.

use rustc_hash::FxHashSet;

use super::damaged;
use crate::error::Result;
use crate::read::nir::QUALIFIERS;
use crate::read::source::{Line, Section, digits, first_word};

const ATTRIBUTE: &str = "VERT_ATTRIB_GENERIC";

pub fn check(nir: Section<'_>) -> Result<()> {
    let is_whole_declaration =
        |line: &Line<'_>| first_word(line.code()).0 == "decl_var" && line.text.contains(')');
    let declarations: Vec<_> = nir.lines().filter(is_whole_declaration).collect();
    check_attributes(nir, &declarations)?;
    check_images(nir, &declarations)
}

fn of_mode<'a>(declarations: &[Line<'a>], mode: &str) -> impl Iterator<Item = Line<'a>> {
    declarations.iter().copied().filter(move |line| line.text.split_whitespace().any(|word| word == mode))
}

/// The number in the first `VERT_ATTRIB_GENERICn` that comes right after `before`.
fn attribute(line: Line<'_>, before: &str) -> Option<u32> {
    let (at, _) = line.text.match_indices(ATTRIBUTE).find(|&(at, _)| line.text[..at].ends_with(before))?;
    digits(line.text[at + ATTRIBUTE.len()..].split(|c: char| !c.is_ascii_digit()).next()?)
}

fn check_attributes(nir: Section<'_>, declarations: &[Line<'_>]) -> Result<()> {
    if !nir.contains(ATTRIBUTE) {
        return Ok(());
    }
    // An array or a matrix names only its first location. The driver splits those, as far as is known.
    let spans_locations =
        |word: &str| word.contains('[') || word.starts_with("mat") && word.ends_with(['2', '3', '4']);
    if of_mode(declarations, "shader_in").flat_map(|line| line.text.split_whitespace()).any(spans_locations) {
        return Ok(());
    }
    let declared: FxHashSet<u32> =
        of_mode(declarations, "shader_in").filter_map(|line| attribute(line, "(")).collect();
    for line in nir.lines().filter(|line| line.text.contains("= @load_input ")) {
        if let Some(lost) = attribute(line, "location=").filter(|number| !declared.contains(number)) {
            return Err(damaged(line, format!("the NIR has lost the `decl_var` of {ATTRIBUTE}{lost}")));
        }
    }
    Ok(())
}

/// The NIR's header counts the images, with each element of an array.
fn check_images(nir: Section<'_>, declarations: &[Line<'_>]) -> Result<()> {
    const HEADER: &str = "num_images:";
    let header = || nir.lines().find(|line| line.code().starts_with(HEADER));
    let Some(header) = nir.contains(HEADER).then(header).flatten() else { return Ok(()) };
    let has_access = |line: &Line<'_>| {
        let mut words = line.text.split_whitespace().skip_while(|word| !word.starts_with("INTERP_MODE_"));
        words.nth(1).is_some_and(|word| QUALIFIERS.contains(&word))
    };
    let elements = |line: Line<'_>| {
        let lengths = line.text.split('[').skip(1).filter_map(|rest| digits::<u32>(rest.split_once(']')?.0));
        lengths.fold(1, u32::saturating_mul)
    };
    let uniform_images = of_mode(declarations, "uniform").filter(|line| line.text.contains("image"));
    let images = of_mode(declarations, "image").filter(has_access).chain(uniform_images);
    let declared = images.map(elements).fold(0, u32::saturating_add);
    if digits(first_word(header.code()).1).is_some_and(|counted: u32| counted > declared) {
        return Err(damaged(header, "the NIR has lost the `decl_var` of an image"));
    }
    Ok(())
}
