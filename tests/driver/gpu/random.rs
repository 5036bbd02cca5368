//! Random shaders on lavapipe, on PCO's code and on ours.

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use rayon::prelude::*;
use serde_json::{Value, json};

use super::glsl::{INPUT_WORDS, MOST_LANES, WORDS_PER_LANE, generate};
use super::{
    COMPILERS, assert_none, compare, noise, on_lavapipe, on_virtual_gpu, same_bits, spirv, storage, submit,
};
use crate::support::{Desk, ROGUEOPT, succeed};

const WORKGROUPS: usize = 2;
/// How many shaders one process of the application runs.
const BATCH: usize = 20;

/// For this GPU, Mesa 26.1's NIR turns `findMSB(int(x))` of a negative float into that of `int(-x)`, which is one too
/// many at a power of two. PCO and rogueopt both start from that NIR.
const WRONG_IN_NIR: u64 = 182;

/// `ROGUEOPT_RANDOM_SHADERS` is a count, or a range of seeds such as `100..600`.
fn seeds() -> Range<u64> {
    let given = env::var("ROGUEOPT_RANDOM_SHADERS").unwrap_or("60".into());
    let (first, end) = given.split_once("..").unwrap_or(("0", &given));
    first.parse().unwrap()..end.parse().unwrap()
}

/// Runs a shader with the bindings that [`generate`] declares.
fn job(glsl: &str, seed: u64) -> Value {
    let mut inputs = noise(seed, INPUT_WORDS);
    let edges = [0, 1, 0x7fff_ffff, 0x8000_0000, u32::MAX, 31, 0xffff];
    inputs.iter_mut().step_by(5).zip(edges.iter().cycle()).for_each(|(word, &edge)| *word = edge);
    let outputs = vec![7; 4 + WORKGROUPS * MOST_LANES * WORDS_PER_LANE];
    json!({
        "shaders": [spirv(glsl)],
        "buffers": [inputs, noise(!seed, 16), outputs],
        "commands": [{ "dispatch": {
            "shader": 0,
            "bindings": [storage(0), { "kind": "uniform", "buffer": 1 }, storage(2)],
            "push_constants": noise(seed + 1, 2),
            "workgroups": { "count": [WORKGROUPS, 1, 1] },
        } }],
    })
}

/// The names are those of files that hold the shaders, for whoever has to look into a difference.
fn random_jobs(seeds: &[u64]) -> (Vec<String>, Vec<Value>) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random");
    fs::create_dir_all(&folder).unwrap();
    let named_job = |&seed: &u64| {
        let (path, glsl) = (folder.join(format!("{seed}.comp")), generate(seed));
        fs::write(&path, &glsl).unwrap();
        (path.display().to_string(), job(&glsl, seed))
    };
    seeds.par_iter().map(named_job).unzip()
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn random_shaders_agree_with_lavapipe() {
    let seeds: Vec<_> = seeds().filter(|&seed| seed != WRONG_IN_NIR).collect();
    let mut all = Vec::new();
    for batch in seeds.chunks(BATCH) {
        let (names, jobs) = random_jobs(batch);
        let differences = compare(&names, &jobs, &COMPILERS, same_bits);
        println!("seeds {} to {}: {} differences", batch[0], batch[batch.len() - 1], differences.len());
        differences.iter().for_each(|difference| println!("{difference}"));
        all.extend(differences);
    }
    assert!(all.is_empty(), "{} differences in {} shaders", all.len(), seeds.len());
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn where_nir_is_wrong_our_code_still_agrees_with_pcos() {
    let (names, jobs) = random_jobs(&[WRONG_IN_NIR]);
    let [pcos, ours] = ["--mesa", "--keep-worse"].map(|options| on_virtual_gpu(options, &jobs));
    let differences = pcos.differences(&names, &on_lavapipe(&jobs), same_bits);
    assert!(differences.concat().contains("is 0x6, and on lavapipe 0x5"), "{differences:?}");
    assert!(ours.is_as_asked("--keep-worse") && ours.outcomes == pcos.outcomes);
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn a_wrong_rule_is_caught_with_our_own_check_off() {
    // A user's wrong rule would be refused, so this changes a shipped one, in a copy of the executable.
    // The rules are there as postcard. `(imad ?a ?b ?c)` ends with its count of operands, and each variable's number.
    let (name, right, wrong) = (b"\x0cmultiply-add", [3, 0, 0, 0, 1, 0, 2], [3, 0, 0, 0, 2, 0, 1]);
    let mut executable = fs::read(ROGUEOPT).unwrap();
    let rule = executable.windows(name.len()).position(|bytes| bytes == name).unwrap();
    let at = rule + executable[rule..].windows(right.len()).position(|bytes| bytes == right).unwrap();
    executable[at..at + wrong.len()].copy_from_slice(&wrong);
    let desk = Desk::with_driver();
    fs::write(desk.path("draft"), executable).unwrap();
    succeed(&mut desk.command("install".as_ref(), "draft wrong"));

    let (names, jobs) = random_jobs(&Vec::from_iter(0..4));
    let expected = on_lavapipe(&jobs);
    let differences = |program: &Path| {
        let options = "run --virtual --timeout 300 --cache-size 0 -O1 --no-verify --keep-worse --";
        let run = submit(&desk, desk.command(program, options).args([ROGUEOPT, "submit"]), &jobs);
        run.differences(&names, &expected, same_bits)
    };
    assert_none(&differences(ROGUEOPT.as_ref()));
    let caught = differences(&desk.path("wrong"));
    assert!(
        caught.iter().any(|line| line.contains("on lavapipe") || line.contains("DEVICE_LOST")),
        "{caught:?}"
    );
}
