//! The suite itself, and a made-up board for the tests of verdicts and profiles.

mod lavapipe;
mod profiles;
mod verdicts;

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::child::{Binary, Code, Run, Runner};
use super::data::LANES;
use super::suite::{TESTS, all_shaders};
use super::{Report, Selftest, Subject};
use crate::choice::Choice;
use crate::error::Result;
use crate::hoist::Hoist;
use crate::ir::Stage;
use crate::isa::{Core, Form, Forms};
use crate::vulkan::{Job, Outcome};

/// Gives the expected results, from code that has every allowed form. Then the function does its harm, knowing the
/// shader's name and the code that was asked for.
struct Board<F>(F);

impl<F: Fn(&str, Code, &mut Run)> Runner for Board<F> {
    fn run(&self, jobs: &[Job], stage: Stage, code: Code) -> Result<Run> {
        let spirv = &jobs[0].shaders[usize::from(stage == Stage::Fragment)];
        let spirv: Vec<u8> = spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
        let shader = all_shaders().into_iter().find(|shader| shader.spirv == spirv);
        let mut results = shader.map_or(Vec::new(), |shader| shader.expected_results());
        results.resize(4 * LANES, 1);
        let outcome = Outcome { buffers: vec![Vec::new(), results], seconds: 0.001 };
        let (forms, hoist) =
            if let Code::Ours(forms, hoist) = code { (forms, hoist) } else { (Forms::NONE, Hoist::None) };
        let mut run = Run {
            device: Some("made up".to_owned()),
            binary: Ok(Binary { core: Core::default(), groups: 10, forms, hoist }),
            outcomes: Ok(vec![outcome; jobs.len()]),
        };
        self.0(shader.map_or("probes.comp", |shader| shader.name), code, &mut run);
        Ok(run)
    }
}

fn board() -> Subject {
    Subject { is_virtual: false, device: "a board".to_owned(), driver: "a driver".to_owned() }
}

fn selftest(subject: &Subject, forms: Forms, harm: impl Fn(&str, Code, &mut Run)) -> Report {
    Selftest::new(&Board(harm), subject).run(forms, Hoist::All, &|_| ()).unwrap()
}

fn allows(code: Code, form: Form) -> bool {
    matches!(code, Code::Ours(forms, _) if forms.contains(form))
}

/// Flips one bit, in the last lane of the last job.
fn spoil(run: &mut Run) {
    run.outcomes.as_mut().unwrap().last_mut().unwrap().buffers[1][4 * LANES - 1] ^= 1;
}

#[test]
fn each_emitted_form_has_one_test_after_those_that_it_needs() {
    let mut tested = Forms::NONE;
    for test in TESTS {
        assert!(!tested.contains(test.form) && !test.shaders.is_empty(), "{}", test.form);
        assert_eq!(test.needs() - tested, Forms::NONE, "{}", test.form);
        tested = tested | test.form;
    }
    assert_eq!(tested, Form::ALL.iter().copied().filter(|form| form.row().is_emitted).collect());
}

#[test]
fn the_spirv_is_that_of_the_glsl() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/selftest/shaders");
    let sums = fs::read_to_string(folder.join("spirv/sums")).unwrap();
    assert!(all_shaders().iter().all(|shader| sums.contains(&format!("  spirv/{}.spv\n", shader.name))));
    for (sum, name) in sums.lines().map(|line| line.split_once("  ").unwrap()) {
        let found = format!("{:x}", Sha256::digest(fs::read(folder.join(name)).unwrap()));
        assert_eq!(found, sum, "{name} has changed; src/selftest/shaders/build compiles it");
    }
}
