//! The shaders of `bench/shaders` and `tests/shaders`, which hold the ops that the corpus lacks.

use crate::sim::{Options, verify};
use crate::testing::{self, Sample};

fn bundled() -> impl Iterator<Item = Sample> {
    let logs = ["bench/shaders", "tests/shaders"].map(|folder| testing::bundled_files(folder, "log"));
    logs.into_iter().flatten().flat_map(|log| testing::samples(&log))
}

/// Why a binary does not pass, if it does not.
fn objection(sample: &Sample, binary: &[u8]) -> Option<String> {
    let options = Options { core: sample.core, ..Options::default() };
    let reason = match verify(&sample.shader, binary, &options) {
        Ok(verdict) if verdict.conclusive => return None,
        Ok(_) => "inconclusive".to_owned(),
        Err(error) => error.to_string(),
    };
    Some(format!("{} on {}: {reason}", sample.name, sample.core))
}

/// Mesa encodes a fine derivative that has no modifier as a coarse one, and verification must notice.
#[test]
fn mesas_binaries_are_accepted_but_for_its_fine_derivatives() {
    let objections: Vec<_> =
        bundled().filter_map(|sample| objection(&sample, &sample.mesa.as_ref().unwrap().binary)).collect();
    let [only] = &objections[..] else { panic!("{objections:#?}") };
    assert!(only.starts_with("fine-derivatives.frag") && only.contains("a write to po0"), "{only}");
}
