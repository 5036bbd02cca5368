//! The compute shaders of `bench/shaders`, `tests/shaders` and `tests/obligations`.

use std::fs;

use serde_json::{Value, json};

use super::{COMPILERS, assert_none, compare, noise, spirv, storage};
use crate::support::REPOSITORY;

/// Each shader by name, except those with images, and those with subgroup ops, which Mesa 26.1 lacks on this GPU.
fn sources() -> Vec<(String, String)> {
    let folders = ["bench/shaders", "tests/shaders", "tests/obligations"]
        .map(|folder| fs::read_dir(format!("{REPOSITORY}/{folder}")).unwrap());
    let source = |entry: fs::DirEntry| {
        let name = entry.file_name().to_str()?.strip_suffix(".comp")?.to_owned();
        let glsl = fs::read_to_string(entry.path()).unwrap();
        (!["sampler2D", "image2D", "GL_KHR_shader_subgroup"].iter().any(|word| glsl.contains(word)))
            .then_some((name, glsl))
    };
    let mut sources: Vec<_> = folders.into_iter().flatten().flatten().filter_map(source).collect();
    sources.sort();
    sources
}

/// Floats from -2 to 2.
fn floats(count: usize) -> Vec<u32> {
    noise(5, count).into_iter().map(|word| (word as i32 as f32 / (1 << 30) as f32).to_bits()).collect()
}

/// The start of a shader's buffer, where just any words would not do, and its push constants.
fn inputs(name: &str) -> (Vec<u32>, Vec<u32>) {
    match name {
        "addresses" => (vec![], noise(2, 16)),
        "arrays" => (vec![6], vec![]),
        // The first operand is a zero that the compiler cannot see.
        "atomics" => (vec![0], vec![]),
        "loops" => (Vec::from_iter(0..32), vec![]),
        "packing" => (floats(128), vec![]),
        "particles" => {
            (floats(64 * 8), [&floats(3)[..], &[0.1_f32.to_bits(), 60, 7, 0.2_f32.to_bits()]].concat())
        }
        "rounding" => (
            [[3, 5, 1.5_f32.to_bits(), 0x3c00_0000], [0xff00_0000, 1 << 31, 0.1_f32.to_bits(), 0xc248_0000]]
                .repeat(2)
                .concat(),
            vec![],
        ),
        _ => (vec![], vec![]),
    }
}

fn job(name: &str, glsl: &str) -> Value {
    let (start, push_constants) = inputs(name);
    let mut words = noise(3, 2048);
    words[..start.len()].copy_from_slice(&start);
    let workgroups = json!({ "count": [1, 1, 1] });
    let dispatch = json!({ "shader": 0, "bindings": [storage(0)], "push_constants": push_constants, "workgroups": workgroups });
    json!({ "shaders": [spirv(glsl)], "buffers": [words], "commands": [{ "dispatch": dispatch }] })
}

/// Whether Vulkan allows both words at this place.
fn agree(name: &str, at: usize, expected: u32, seen: u32) -> bool {
    let distance = (f32::from_bits(expected) - f32::from_bits(seen)).abs();
    // The particles' floats are not `precise`, and come from sines and a square root. Each eighth word is a colour.
    expected == seen || name == "particles" && at % 8 != 7 && distance < 1e-5
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn bundled_shaders_agree_with_lavapipe() {
    let (names, jobs): (Vec<_>, Vec<_>) =
        sources().iter().map(|(name, glsl)| (name.clone(), job(name, glsl))).unzip();
    assert!(names.len() >= 10, "{names:?}");
    assert_none(&compare(&names, &jobs, &COMPILERS, |job, at, expected, seen| {
        agree(&names[job], at, expected, seen)
    }));
}
