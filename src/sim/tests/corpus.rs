//! Binaries that other compilers made, which show that the interpreter and the simulator are right.

use crate::sim::{Options, verify};
use crate::testing::{self, Sample};

/// Verifies the binaries of the logs, and gives the mean share of their groups that the inputs reached.
fn accept_all(samples: impl IntoIterator<Item = Sample>) -> f64 {
    let (mut shares, mut failures) = (Vec::new(), Vec::new());
    for Sample { name, core, shader, mesa } in samples {
        match verify(&shader, &mesa.unwrap().binary, &Options { core, ..Options::default() }) {
            Ok(verdict) if verdict.conclusive => {
                shares.push(verdict.reached as f64 / verdict.groups as f64);
            }
            Ok(_) => failures.push(format!("{name}: inconclusive")),
            Err(error) => failures.push(format!("{name}: {error}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    let mean = shares.iter().sum::<f64>() / shares.len() as f64;
    println!("{} binaries accepted, with {:.1}% of their groups reached", shares.len(), 100.0 * mean);
    mean
}

#[test]
#[ignore = "needs the corpus"]
fn mesas_straight_binaries_are_accepted() {
    assert!(accept_all(testing::corpus(&["bxs-4-64/straight"])) >= 0.99);
}

#[test]
#[ignore = "needs the corpus"]
fn mesas_branching_binaries_are_accepted_and_nearly_all_reached() {
    assert!(accept_all(testing::corpus(&["bxs-4-64/branching"])) >= 0.95);
}

#[test]
#[ignore = "needs the corpus"]
fn mesas_binaries_for_a_core_that_rounds_toward_zero_are_accepted() {
    accept_all(testing::corpus(&["axe-1-16m"]));
}

#[test]
#[ignore = "needs the corpus"]
fn the_drivers_internal_binaries_are_accepted() {
    let logs = testing::corpus_files(&["raw-logs"], "log");
    accept_all(testing::samples(logs.iter().find(|path| path.ends_with("with-internal.log")).unwrap()));
}
