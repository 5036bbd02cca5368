//! Finds the shader whose new code makes an application go wrong.

use crate::error::{Error, Result};

#[derive(Debug, PartialEq, Eq)]
pub struct Culprit {
    pub name: String,
    /// Whether replacing it alone is enough. If not, it goes wrong together with some shader before it.
    pub acts_alone: bool,
}

/// `is_right` runs the application with just the given shaders replaced. It is known to go wrong with all of them.
///
/// The search is for the shortest start of the list that goes wrong. Unlike trying each half alone, that also
/// ends at a guilty shader if the fault takes two.
pub fn bisect(names: &[String], mut is_right: impl FnMut(&[String]) -> Result<bool>) -> Result<Culprit> {
    if names.is_empty() || !is_right(&[])? {
        return Err(Error::new("the application goes wrong with Mesa's code too, so no shader is to blame"));
    }
    let (mut right, mut wrong) = (0, names.len());
    while wrong - right > 1 {
        let middle = right.midpoint(wrong);
        if is_right(&names[..middle])? { right = middle } else { wrong = middle }
    }
    Ok(Culprit { name: names[right].clone(), acts_alone: right == 0 || !is_right(&names[right..wrong])? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_ends_at_a_guilty_shader_in_few_runs() {
        let names: Vec<String> = (0..13).map(|number| number.to_string()).collect();
        for last in 0..names.len() {
            for first in 0..=last {
                let mut runs = 0;
                let culprit = bisect(&names, |replaced| {
                    runs += 1;
                    Ok(!replaced.contains(&names[first]) || !replaced.contains(&names[last]))
                });
                assert_eq!(culprit, Ok(Culprit { name: names[last].clone(), acts_alone: first == last }));
                assert!(runs <= 6);
            }
        }
    }

    #[test]
    fn a_fault_that_mesa_has_too_blames_no_shader() {
        assert!(bisect(&["a".into()], |_| Ok(false)).unwrap_err().message.contains("with Mesa's code too"));
    }
}
